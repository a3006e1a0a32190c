import numpy as np
import pytest
from built_sets import RATE, bench, built, groups_by_split, record, store
from signals import CHANNELS, mains_angle, wave

from nilmlab.schemas.labels import NamedSpan

KETTLE = [("kettle", 0, 4)]
EVERYTHING = {"by": "none"}
FAULT = slice(2 * RATE + 1000, 2 * RATE + 1600)


def missing(signals):
    signals[1, FAULT.start] = np.nan
    return signals


def overflowed(signals):
    signals[0, FAULT.start] = 9.9e37
    return signals


def clipped(signals):
    signals[1, FAULT] = np.clip(3 * signals[1, FAULT], -15, 15)
    return signals


def frozen_current(signals):
    signals[1, FAULT.start : FAULT.start + 40] = 0
    return signals


def zeroed_samples(signals):
    signals[:, FAULT.start + 180 : FAULT.start + 183] = 0
    return signals


def lost_samples(signals):
    return np.delete(signals, np.s_[FAULT.start : FAULT.start + 60], axis=1)


def dead_line(signals):
    signals[:, FAULT] *= 0.001
    return signals


@pytest.mark.parametrize(
    ("damage", "reason"),
    [
        (missing, "missing values"),
        (overflowed, "missing values"),
        (clipped, "clipping"),
        (frozen_current, "dropout"),
        (zeroed_samples, "dropout"),
        (lost_samples, "dropout"),
        (dead_line, "lost voltage"),
    ],
)
def test_a_fault_takes_out_its_window_and_no_other(lab, damage, reason):
    store(lab, "a", damage(bench(KETTLE, 4)[1]), KETTLE)
    samples = built(lab, split=EVERYTHING)
    [dropped] = samples.dropped()
    assert samples.info.dropped == {reason: 1}
    assert (dropped.recording, dropped.reason) == ("a", reason)
    assert dropped.start <= FAULT.start < dropped.end
    assert np.abs(samples.read().current).max() == pytest.approx(8 * np.sqrt(2), rel=0.01)


def test_one_sample_at_the_converters_limit_is_clipping_unless_that_rule_is_off(lab):
    signals = bench(KETTLE, 4)[1]
    signals[1, FAULT.start] = 20
    store(lab, "a", signals, KETTLE, channels=(CHANNELS[0], CHANNELS[1].replace(code_range=(-20, 20))))
    assert built(lab, split=EVERYTHING).info.dropped == {"clipping": 1}
    assert built(lab, "all.h5", split=EVERYTHING, cleaning={"clipping": False}).info.dropped == {}


@pytest.mark.parametrize("step_a", [0.08, 1e-6], ids=["coarse", "fine"])
def test_coarse_and_noiseless_signals_are_no_fault(lab, step_a):
    angle = mains_angle(2)
    pulses = np.where(np.abs(np.sin(angle)) > 0.95, np.sign(np.sin(angle)), 0)
    currents = {"lamp": wave({1: (0.2, 0)}, angle), "dryer": np.maximum(np.sin(angle), 0), "charger": pulses}
    for name, current in currents.items():
        voltage = np.round(wave({1: (220, 0)}, angle) / (50 * step_a)) * 50 * step_a
        store(lab, name, [voltage, np.round(current / step_a) * step_a], [(name, 0, 2)])
    assert built(lab, split=EVERYTHING).info.dropped == {}


def test_an_inrush_and_a_late_start_are_transients(lab):
    signals = bench([("fan", 2, 8), ("laptop", 10.9, 16)], 16)[1]
    signals[1, 2 * RATE : 8 * RATE] *= 1 + 4 * np.exp(-np.arange(6 * RATE) / RATE / 0.2)
    store(lab, "a", signals, [("fan", 2, 8), ("laptop", 10, 16)])
    samples = built(lab, split=EVERYTHING)
    assert set(samples.info.dropped) == {"transient"}
    assert samples.info.dropped["transient"] < 10
    rms_a = samples.read().current.std(-1)
    assert rms_a[samples.column("combination") == "fan"].max() < 0.4 * 1.25
    assert rms_a[samples.column("combination") == "laptop"].min() > 0.35


@pytest.mark.parametrize("scale", [1, 1e-3], ids=["amperes", "unscaled"])
def test_a_label_that_draws_nothing_is_dropped_but_three_watts_stay(lab, scale):
    angle, signals = bench([], 9, noise_a=0.015)
    signals[1] += wave({1: (0.5, 0.4)}, angle)
    signals[1, 6 * RATE :] += wave({1: (3 / 220, 0)}, angle[6 * RATE :])
    store(lab, "a", signals * scale, [("fridge", 2, 4), ("headphones", 6, 9)])
    samples = built(lab, split=EVERYTHING, cleaning={"scales": scale == 1})
    assert samples.info.classes == ("headphones",)
    assert samples.info.dropped == {"same as idle": 9}
    assert "No sample is left of: fridge." in samples.info.notes


def test_flagged_spans_are_left_out(lab):
    record(lab, "a", KETTLE, 4, flags=[NamedSpan("no switching seen", FAULT.start, FAULT.stop)])
    assert built(lab, split=EVERYTHING).info.dropped == {"flagged": 1}


@pytest.mark.slow
@pytest.mark.parametrize("cut", [0, 1000], ids=["whole", "shifted"])
def test_a_copy_is_dropped_or_stays_on_its_originals_side(lab, cut):
    for number in range(5):
        signals = bench(KETTLE, 4, seed=number)[1]
        store(lab, f"take{number}", signals, KETTLE)
        store(lab, f"take{number}_copy", signals[:, cut:], KETTLE)
    cleaned = built(lab)
    assert set(cleaned.column("recording")) == {f"take{number}" for number in range(5)}
    assert set(cleaned.info.dropped) <= {"duplicate"}
    kept = built(lab, "kept.h5", cleaning={"duplicates": False}, split={"by": "recording", "validation": 0}, seed=1)
    sides = {side: {name[:5] for name in names} for side, names in groups_by_split(kept, "recording").items()}
    assert sides["test"]
    assert not sides["test"] & sides["train"]
