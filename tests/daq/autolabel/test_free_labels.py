"""Labels from keys and sub-meters, and how they share a file with a person's edits."""

import numpy as np
import pytest
from signals import CHANNELS, CURRENTS, add_recording, add_signals, mains_angle, wave

from nilmlab.daq import Recording
from nilmlab.daq.autolabel.key_labels import KeyLabels
from nilmlab.daq.autolabel.label_writer import LabelWriter, rewrite
from nilmlab.daq.autolabel.submeters import Submeters, register_submeters
from nilmlab.schemas import Channel, Label, Labels, Load, NamedSpan, Span

RATE_HZ = 11_500


def grow_to(recording, seconds):
    recording.refresh()
    recording.samples = round(seconds * RATE_HZ)
    recording.segments = [recording.segments[0]._replace(end=recording.samples)]


def spans_s(notes):
    return np.array(sorted((label.start / RATE_HZ, label.end / RATE_HZ) for label in notes.labels))


def test_a_key_finds_the_event_that_it_means(lab):
    path = add_recording(lab, "free", [("kettle", 3.003, 9.507), ("fan", 8.2, 14.0)], 20, labelled=False)
    with Recording(path) as recording:
        marks = KeyLabels(recording, {})
        # The kettle's second key lies nearer to the fan's switching on than to its own switching off.
        for seconds, unit in [(3.9, "kettle"), (7.5, "fan"), (8.4, "kettle"), (14.6, "fan"), (17, "lamp")]:
            grow_to(recording, seconds)
            marks.toggle(unit, "on")
            assert len(marks.advance(final=False).on) == {3.9: 1, 7.5: 2, 8.4: 1, 14.6: 0, 17: 1}[seconds]
        grow_to(recording, 20)
        assert spans_s(marks.advance(final=True)) == pytest.approx(
            np.array([(3.003, 9.507), (8.2, 14), (17, 20)]), abs=0.02
        )


def test_a_key_for_another_state_ends_the_first(lab):
    with Recording(add_recording(lab, "free", [], 12, labelled=False)) as recording:
        marks = KeyLabels(recording, {})
        for seconds, state in [(1, "low"), (5, "high"), (9, "high")]:
            grow_to(recording, seconds)
            marks.toggle("fan", state)
        labels = sorted(marks.advance(final=True).labels, key=lambda label: label.start)
    assert [(label.state, label.end / RATE_HZ) for label in labels] == [("low", 5), ("high", 9)]


@pytest.mark.parametrize("states", [["on"], ["low", "high"]])
def test_labels_follow_a_submeter_whatever_else_runs(lab, states):
    angle = mains_angle(12)
    time_s = np.arange(len(angle)) / RATE_HZ
    is_on = (time_s < 2.004) | ((time_s > 6.013) & (time_s < 9.5)) | ((time_s > 11) & (time_s < 11.03))
    fan = wave(CURRENTS["fan"], angle) * is_on + wave({1: (0.005, 0)}, angle)
    kettle = wave(CURRENTS["kettle"], angle) * (time_s > 4)
    channels = (*CHANNELS, Channel(name="fan", quantity="current", submeter="fan#1"))
    lab.register(Load("fan", state=state) for state in states)
    with Recording(
        add_signals(lab, "sub", [wave({1: (220, 0)}, angle), fan + kettle, -fan], channels=channels)
    ) as file:
        register_submeters(lab, file.header)
        submeters = Submeters(file, lab.settings, ())
        for seconds in np.arange(0.3, 12, 0.3):
            grow_to(file, seconds)
            notes = submeters.advance(final=False)
    assert spans_s(notes) == pytest.approx(np.array([(0, 2.004), (6.013, 9.5)]), abs=0.02)
    assert len(notes.flags) == (2 if len(states) > 1 else 0)


def test_the_recorder_keeps_a_persons_edits():
    growing, theirs = Label("fan", "on", 0, 50, "scenario"), Label("kettle", "on", 90, 120)
    old = LabelWriter(labels=(growing,), flags=(NamedSpan("dealt with", 0, 5),))
    file = Labels(recording_id="r", labels=[growing, theirs], reviewed=[(300, 400)], notes="mine")
    grown, clashing = Label("fan", "on", 0, 80, "scenario"), Label("kettle", "on", 100, 150, "scenario")
    flags = (*old.flags, NamedSpan("odd", 10, 20))
    file = rewrite(file, old, LabelWriter(labels=(grown, clashing), reviewed=(Span(5, 200),), flags=flags))
    assert (file.labels, file.notes, file.flags) == ((grown, theirs), "mine", flags[1:])
    assert file.reviewed == ((5, 10), (20, 100), (150, 200), (300, 400))
