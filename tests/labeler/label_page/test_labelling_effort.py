import os

import pytest
from app_window import open_window
from scripted_labeller import ScriptedLabeller

from nilmlab.daq import Recording, simulate

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("seed", range(int(os.environ.get("NILMLAB_HOURS", 1))))
def test_an_hour_of_overlapping_events_takes_under_one_action_for_five(qtbot, tmp_path, lab, seed):
    simulate(lab, "hour", seed=seed)
    with Recording(lab.recording_path("hour")) as recording:
        truth, samples = recording.labels.labels, recording.samples
        recording.labels_file.update(lambda labels: labels.replace(labels=(), reviewed=(), scenarios=()))
    events = len({edge for label in truth for edge in (label.start, label.end)} - {0, samples})
    labeller = ScriptedLabeller(qtbot, open_window(qtbot, tmp_path, lab), truth)

    labeller.accept_suggestions()
    print(f"\n{events} events. Suggestions: {labeller.actions} actions, {min(labeller.scores()):.1%} right.")
    labeller.correct_by_hand(goal=0.98)
    labeller.review_all()
    print(f"Corrected and reviewed: {labeller.actions} actions, {min(labeller.scores()):.1%} right.")

    assert labeller.hands.saved().reviewed == ((0, samples),)
    assert events >= 300
    assert labeller.actions <= events / 5
    assert min(labeller.scores()) >= 0.98
