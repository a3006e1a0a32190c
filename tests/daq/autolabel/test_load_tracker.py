"""The books of a take, on switchings of stated power that the simulator's appliances do not make."""

import numpy as np
import pytest

from nilmlab.daq.autolabel.load_tracker import LoadChange, LoadTracker
from nilmlab.daq.dsp.event_detection import SwitchingEvent

RATE_HZ = 1000


def watts(power_w):
    return np.array([[power_w, 0, 0, 0, 0]], np.complex64)


def book(*entries, known=None):
    """Each entry is seconds, the power before and after, and what is asked for then: `+unit`, `-unit` or nothing."""
    tracker = LoadTracker(RATE_HZ, 5, known or {}, lambda unit, state: unit)
    for seconds, before_w, after_w, asked in entries:
        switching = SwitchingEvent(
            seconds * RATE_HZ, seconds * RATE_HZ, watts(before_w), watts(after_w - before_w), 0.1
        )
        tracker.enter(switching, LoadChange(asked[1:], "on" if asked[0] == "+" else None) if asked else None, None)
    return tracker


def spans_s(tracker):
    return {label.unit: (label.start / RATE_HZ, label.end / RATE_HZ) for label in tracker.labels(None)}


def test_a_load_may_start_in_stages_drift_and_wander_a_little():
    tracker = book((1, 0, 28, "+laptop"), (3, 28, 57, ""), (9, 57, 61, ""), (20, 25, 0, "-laptop"))
    assert (spans_s(tracker), tracker.problem, tracker.uncertain_spans) == ({"laptop": (1, 20)}, "", [])


def test_anothers_wandering_that_passed_for_an_event_is_not_reviewed():
    tracker = book((1, 0, 50, "+laptop"), (10, 50, 62, "+kettle"), (12, 62, 2062, ""))
    ((start, end),) = tracker.uncertain_spans
    assert start < 10 * RATE_HZ and end > 12 * RATE_HZ


def test_a_thermostat_that_comes_before_the_operator_is_not_taken_for_them():
    tracker = book((1, 0, 900, "+iron"), (8, 900, 1000, "+lamp"), (15, 1000, 100, "-lamp"), (16, 100, 0, "-lamp"))
    assert (spans_s(tracker), tracker.problem) == ({"iron": (1, 15), "lamp": (8, 16)}, "")
    assert [flag.start for flag in tracker.flags(20 * RATE_HZ)] == [15 * RATE_HZ]


@pytest.mark.parametrize(
    ("entries", "problem"),
    [
        ([(1, 0, 2000, "+a"), (8, 2000, 3990, "+b"), (15, 3990, 1995, "-a"), (17, 1995, 0, "")], "a similar unit"),
        ([(1, 0, 90, "+a"), (8, 90, 200, "+b"), (15, 200, 0, "-b")], "b added 110 W, but 200 W went off"),
        ([(1, 0, 90, "+a"), (9, 90, 130, "")], "+40 W without a prompt"),
    ],
    ids=["twins", "a thermostat hid in an event", "a stranger"],
)
def test_what_cannot_be_told_is_flagged(entries, problem):
    assert problem in book(*entries).problem


def test_the_wrong_appliance_is_noticed_from_an_earlier_take():
    tracker = book((1, 0, 40, "+kettle"), known={LoadChange("kettle", "on"): watts(2000)})
    assert tracker.problem == "kettle draws 40 W, but drew 2000 W last time"
