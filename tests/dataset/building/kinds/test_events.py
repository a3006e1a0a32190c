import numpy as np
import pytest
from built_sets import RATE, bench, built, record, store
from signals import CURRENTS, wave

CYCLE = np.arange(230) * 2 * np.pi / 230
EVENTS = {"kind": "events", "split": {"by": "none"}}


@pytest.mark.parametrize("cycles", [None, 3])
def test_on_and_off_give_the_loads_own_current_whatever_else_runs(lab, cycles):
    spans = [("kettle", 0, 3), ("fan", 1, 2), ("laptop", 4, 5)]
    store(lab, "a", bench(spans, 6)[1] + np.array([[0], [0.3]]), spans)
    samples = built(lab, cycles=cycles, **EVENTS)
    names = ["fan", "fan", "kettle", "laptop", "laptop"]
    assert samples.column("combination").tolist() == names
    _, current, targets = samples.read()
    assert current.shape == (5, 1, cycles or 1, 230)
    assert [samples.info.classes[number] for number in targets.argmax(1)] == names
    assert np.abs(current[:, 0] - [[wave(CURRENTS[name], CYCLE)] for name in names]).max() < 0.01


def test_the_steady_current_is_taken_after_an_inrush_or_a_late_start(lab):
    signals = bench([("fan", 1, 6), ("laptop", 9.5, 14)], 14)[1]
    signals[1, RATE : 6 * RATE] *= 1 + 4 * np.exp(-np.arange(5 * RATE) / RATE / 0.2)
    store(lab, "a", signals, [("fan", 1, 6), ("laptop", 8, 14)])
    rms_a = built(lab, **EVENTS).read().current.std((1, 2, 3))
    assert rms_a == pytest.approx([0.4, 0.4, 0.4], rel=0.15)


def test_a_change_of_state_is_what_the_higher_state_adds(lab):
    signals = bench([("fan", 0, 3), ("lamp", 1, 2)], 3)[1]
    store(lab, "a", signals, [("fan:low", 0, 1), ("fan:high", 1, 2), ("fan:low", 2, 3)])
    samples = built(lab, target="state", **EVENTS)
    assert samples.info.classes == ("fan:high",)
    assert np.abs(samples.read().current - wave(CURRENTS["lamp"], CYCLE)).max() < 0.01


def test_events_that_give_no_sample_are_counted(lab):
    record(lab, "good", [("fan", 1, 2)], 2)
    signals = bench([("kettle", 1, 4)], 4, seed=1)[1]
    signals[1] *= 1 + 0.8 * np.sin(2 * np.pi * 3 * np.arange(4 * RATE) / RATE)
    store(lab, "hunting", signals, [("kettle", 1, 4)])
    store(lab, "nothing", bench([], 2, seed=2)[1], [("lamp", 1, 2)])
    record(lab, "swap", [("fan", 0, 1), ("lamp", 1, 2)], 2, seed=3)
    record(lab, "unreviewed", [("fan", 1, 2)], 2, seed=4, reviewed=[(0, RATE)])
    record(lab, "late", [("fan", 1.99, 2)], 2, seed=5)
    assert {sample.recording: sample.reason for sample in built(lab, **EVENTS).dropped()} == {
        "hunting": "never settles",
        "nothing": "no change",
        "swap": "opposite changes",
        "unreviewed": "not reviewed",
        "late": "too short",
    }


def test_a_split_by_time_keeps_a_switch_on_with_its_switch_off(lab):
    spans = [
        (name, start + 2 * turn, start + 2 * turn + 1)
        for turn in range(8)
        for name, start in (("fan", 0.4), ("lamp", 0.9))
    ]
    record(lab, "a", spans, 17)
    samples = built(lab, kind="events")
    assert (samples.info.split_by, samples.info.splits["test"] > 0) == ("time", True)
    for name in ("fan", "lamp"):
        split = samples.column("split")[samples.column("combination") == name]
        assert split[::2].tolist() == split[1::2].tolist()
