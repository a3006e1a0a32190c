"""Reviewing must not turn time that is in doubt into "nothing on"."""

import numpy as np
import pytest
from app_window import find_button, open_window, wait_for_jobs
from guided_bench import GuidedRun
from label_gestures import LEFT, Hands
from signals import add_recording

from nilmlab.daq import Recording
from nilmlab.daq.recorder.messages import Command
from nilmlab.dataset import SampleSet, build
from nilmlab.schemas import NamedSpan
from nilmlab.schemas.recipe import Recipe
from nilmlab.schemas.scenario import Campaign

RATE = 11_500
FLAGS = (NamedSpan("discarded", 2 * RATE, 6 * RATE), NamedSpan("unsure", 9 * RATE, 10 * RATE))

WAYS = {
    "key for all": lambda hands: hands.press("Ctrl+Shift+R"),
    "key for the view": lambda hands: hands.press("R"),
    "button": lambda hands: hands.qtbot.mouseClick(find_button(hands.page, "Review all"), LEFT),
    "drag": lambda hands: hands.drag(0.5, 11.5, "Review"),
}


def opened(qtbot, tmp_path, lab, **fields):
    add_recording(lab, "bench", [("kettle", 3, 5)], 12, labelled=False, **fields)
    return Hands(qtbot, open_window(qtbot, tmp_path, lab))


def reviewed_at(hands, *seconds):
    return [any(start <= time_s * RATE < end for start, end in hands.saved().reviewed) for time_s in seconds]


@pytest.mark.parametrize("way", WAYS)
def test_a_review_leaves_flags_and_their_time_and_says_so(qtbot, tmp_path, lab, way):
    hands = opened(qtbot, tmp_path, lab, flags=FLAGS)
    WAYS[way](hands)
    assert hands.saved().flags == FLAGS
    assert reviewed_at(hands, 1, 4, 7, 9.5, 11) == [True, False, True, False, True]
    assert "2 flags was not reviewed" in hands.problem()


def test_flags_are_cleared_one_by_one_and_come_back_with_undo(qtbot, tmp_path, lab):
    hands = opened(qtbot, tmp_path, lab, flags=FLAGS)
    hands.press("Shift+F")
    assert "No flag is selected" in hands.problem()
    hands.press("F", "F")
    assert hands.editor.timeline.advice.text() == "unsure"
    hands.press("Shift+F")
    assert (hands.saved().flags, hands.saved().reviewed) == (FLAGS[:1], ())
    hands.press("R")
    assert hands.saved().reviewed == ((9 * RATE, 10 * RATE),)
    hands.press("Ctrl+Z", "Ctrl+Z", "Home")
    hands.click(4, "Review")
    qtbot.mouseClick(find_button(hands.page, "Clear the flag"), LEFT)
    assert hands.saved().flags == FLAGS[1:]


def test_a_suggestion_keeps_its_time_unreviewed_until_it_is_answered(qtbot, tmp_path, lab):
    hands = opened(qtbot, tmp_path, lab)
    hands.press("G", "Ctrl+Shift+R")
    assert reviewed_at(hands, 4) == [False]  # Whether or not the suggestions have arrived.
    wait_for_jobs(qtbot, hands.window)
    hands.press("Ctrl+Shift+R")
    wait_for_jobs(qtbot, hands.window)
    assert (reviewed_at(hands, 1, 4, 7), len(hands.editor.queue.waiting)) == ([True, False, True], 1)
    assert "1 suggestion was not reviewed" in hands.problem()
    hands.press("Del", "Ctrl+Shift+R")
    assert hands.saved().reviewed == ((0, 12 * RATE),)


@pytest.mark.slow
@pytest.mark.parametrize("action", ["redo", "skip"])
def test_a_discarded_take_gives_no_sample_after_review_all(qtbot, tmp_path, lab, action):
    pressed = []

    def press(session, bench):
        if not pressed and any(run.end - run.start > 3 * RATE for run in bench.truth()):
            pressed.append(session.handle_command(Command(action=action)))

    steps = ["hair_dryer:high", "kettle"]
    listed = Campaign(hold_s=5, scenarios=[{"name": step, "steps": [step]} for step in steps])
    run = GuidedRun(lab.root, listed, press, thermostat_speed=0)
    Hands(qtbot, open_window(qtbot, tmp_path, lab)).press("Ctrl+Shift+R")
    with Recording(run.status.path) as recording:
        assert not any(
            start < run.truth[0].end and run.truth[0].start < end for start, end in recording.labels.reviewed
        )
    build(lab, tmp_path / "set.h5", Recipe(denoise=False, points_per_cycle=32))
    with SampleSet(tmp_path / "set.h5") as samples:
        voltage, current, targets = samples.read()
    assert np.abs((voltage * current).mean((1, 2, 3))[~targets.any(1)]).max() < 5
