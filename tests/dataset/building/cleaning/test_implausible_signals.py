import numpy as np
import pytest
from built_sets import RATE, bench, built, record, store
from scipy.signal import lfilter
from signals import mains_angle, wave

from nilmlab.schemas import Channel, Grid, InputError

QUICK = {"denoise": False, "split": {"by": "none"}}
WRONG = {
    "swapped": lambda signals: signals[::-1],
    "milliamperes": lambda signals: signals * [[1], [1000]],
    "unscaled": lambda signals: signals / [[200], [10]],
    "millivolts": lambda signals: signals * [[1000], [1]],
    "a probe of 10:1": lambda signals: signals / [[10], [1]],
}


@pytest.mark.parametrize("kind", ["windows", "events"])
@pytest.mark.parametrize("fault", WRONG)
def test_recordings_of_a_wrong_scale_are_named_and_left_out_even_as_the_majority(lab, fault, kind):
    record(lab, "good", [("fan", 0.5, 2)], 2)
    for number, load in enumerate(["kettle", "fan", "lamp", "kettle", "fan"], 1):
        store(lab, f"wrong{number}", WRONG[fault](bench([(load, 0.5, 2)], 2, number)[1]), [(load, 0.5, 2)])
    samples = built(lab, kind=kind, **QUICK)
    assert set(samples.column("recording")) == {"good"}
    assert all(f"wrong{number}" in " ".join(samples.info.notes) for number in range(1, 6))


@pytest.mark.parametrize(("fault", "cause"), [("swapped", "no mains voltage"), ("milliamperes", "too large")])
def test_a_lab_of_wrong_scales_alone_is_refused_with_the_cause(lab, fault, cause):
    store(lab, "only", WRONG[fault](bench([("fan", 0, 1)], 1)[1]), [("fan", 0, 1)])
    with pytest.raises(InputError, match=f"{cause}.*only"):
        built(lab)


def test_a_small_load_in_milliamperes_is_told_by_its_other_take(lab):
    for seed, (name, scale) in enumerate((("good", 0.2), ("wrong", 200))):
        store(lab, name, bench([("lamp", 0, 1)], 1, seed)[1] * [[1], [scale]], [("lamp", 0, 1)])
    assert set(built(lab, **QUICK).column("recording")) == {"good"}


@pytest.mark.parametrize(
    ("load", "amperes", "is_kept"),
    [("kettle", 80, False), ("lamp", 20, False), ("led", 100, False), ("motor", 22, True), ("charger", 48, True)],
    ids=["ten times", "a hundred times", "a lone file in mA", "a heater beside its motor", "a car"],
)
def test_a_wrong_factor_under_the_limit_is_told_by_the_other_recordings(lab, load, amperes, is_kept):
    angle = mains_angle(1)
    for name, label, size in [("a", "kettle", 8), ("b", "lamp", 0.2), ("c", "motor", 2.2), ("odd", load, amperes)]:
        store(lab, name, [wave({1: (230, 0)}, angle), wave({1: (size, 0)}, angle)], [(label, 0, 1)])
    assert ("odd" in built(lab, **QUICK).column("recording")) == is_kept
    assert built(lab, "all.h5", cleaning={"max_current_a": 2000}, **QUICK).info.dropped == {}


def test_every_public_grid_and_a_large_house_stay(lab):
    angle = mains_angle(1)
    for volts, amperes in ((90, 15), (120, 150), (175, 0.05), (253, 63), (400, 8)):
        name = f"at{volts}"
        store(lab, name, [wave({1: (volts, 0)}, angle), wave({1: (amperes, 0)}, angle)], [(name, 0, 1)])
    assert built(lab, **QUICK).info.dropped == {}


def test_another_supply_can_be_stated(lab):
    angle = mains_angle(1)
    store(lab, "a", [wave({1: (24, 0)}, angle), wave({1: (400, 0)}, angle)], [("welder", 0, 1)])
    lab.settings_file.update(lambda settings: settings.replace(grid=Grid(voltage_v=24)))
    assert built(lab, cleaning={"max_current_a": 1000}, **QUICK).info.dropped == {}


def test_one_unscaled_phase_of_three_is_found(lab):
    angle, lags = mains_angle(1), np.array([0, 2, 4]) * np.pi / 3
    channels = [
        Channel(name=f"{kind}{n}", quantity=kind, phase=n) for kind in ("voltage", "current") for n in (1, 2, 3)
    ]
    for name, sizes in (("good", [230, 230, 230, 2, 2, 2]), ("wrong", [230, 230, 1.15, 3, 3, 3])):
        signals = [wave({1: (size, lag)}, angle) for size, lag in zip(sizes, [*lags, *lags], strict=True)]
        store(lab, name, signals, [("motor", 0, 1)], channels=channels)
    assert set(built(lab, **QUICK).column("recording")) == {"good"}


@pytest.mark.parametrize(("amperes", "samples"), [(1e6, 1), (-1e6, 1), (60, 1), (100, 3), (5000, 40)])
@pytest.mark.parametrize("place", [RATE + 1000, 11_695], ids=["inside a window", "at its edge"])
def test_a_spike_reaches_no_sample(lab, amperes, samples, place):
    signals = bench([("kettle", 0, 3)], 3)[1]
    signals[1, place : place + samples] = amperes + np.arange(samples)
    store(lab, "a", signals, [("kettle", 0, 3)])
    built_set = built(lab, **QUICK)
    assert built_set.info.dropped in ({"spike": 1}, {"spike": 2})
    assert np.abs(built_set.read().current).max() == pytest.approx(8 * np.sqrt(2), rel=0.01)


@pytest.mark.parametrize("value", [np.inf, -np.inf, np.nan, 9.9e37])
@pytest.mark.parametrize("channel", [0, 1], ids=["voltage", "current"])
def test_a_run_of_values_that_are_no_readings_counts_as_missing(lab, value, channel):
    signals = bench([("kettle", 0, 3)], 3)[1]
    signals[channel, RATE + 700 : RATE + 1200] = value
    store(lab, "a", signals, [("kettle", 0, 3)])
    assert built(lab, **QUICK).info.dropped == {"missing values": 1}


@pytest.mark.parametrize("rate", [2_000, 11_500])
def test_an_inrush_and_a_rectifiers_peaks_are_no_spikes(lab, rate):
    angle, time_s = mains_angle(2, rate, 50.03), np.arange(2 * rate) / rate
    since_s, sine = np.maximum(time_s - 1.003, 0), np.sin(angle)
    currents = {
        "motor": np.where(since_s > 0, 2 + 30 * np.exp(-since_s / 0.03), 2) * sine,
        "charger": 0.3 * sine + np.where(since_s > 0, 80 * np.exp(-since_s / 0.0005), 0),
        "computer": np.where(np.abs(sine) > 0.985, 12 * np.sign(sine), 0),
    }
    for name, current in currents.items():
        store(lab, name, [wave({1: (220, 0)}, angle), current], [(name, 0, 2)], rate)
    assert built(lab, **QUICK).info.dropped == {}


@pytest.mark.parametrize(
    ("noise_a", "smoothing", "hum_a"),
    [(0.003, 0, 0), (0.2, 0, 0), (0.02, 0.9, 0), (0.02, 0, 0.004), (0.002, 0, 0.015)],
    ids=["quiet", "loud", "filtered", "with hum", "mostly hum"],
)
@pytest.mark.parametrize("off_s", [0, 2], ids=["throughout", "falls off"])
def test_a_disconnected_clamps_noise_is_no_appliance(lab, noise_a, smoothing, hum_a, off_s):
    record(lab, "good", [("kettle", 0, 2)], 2, seed=1)
    angle, signals = bench([], 4, noise_a=noise_a)
    signals[1] = lfilter([1 - smoothing], [1, -smoothing], signals[1]) + wave({1: (hum_a, 1)}, angle) + 0.05
    signals[1, : off_s * RATE] += wave({1: (8, 0)}, angle[: off_s * RATE])
    store(lab, "loose", signals, [("kettle", 0, 4)])
    samples = built(lab, **QUICK)
    assert samples.read().current.std((1, 2, 3)).min() > 1
    assert any("no current" in note and "loose" in note for note in samples.info.notes)


def test_a_lab_of_noise_alone_is_refused_but_three_watts_in_that_noise_stay(lab):
    angle, signals = bench([], 2, noise_a=0.03)
    store(lab, "loose", signals, [("kettle", 0, 2)])
    with pytest.raises(InputError, match="clamp was connected"):
        built(lab, **QUICK)
    signals = bench([], 2, seed=1, noise_a=0.03)[1]
    signals[1] += wave({1: (3 / 220, 0)}, angle)
    store(lab, "small", signals, [("headphones", 0, 2)])
    assert built(lab, **QUICK).column("recording").tolist() == ["small"] * 9
