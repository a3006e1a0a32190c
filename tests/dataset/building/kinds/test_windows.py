import numpy as np
import pytest
from built_sets import RATE, bench, built, record, store
from signals import CHANNELS, CURRENTS, mains_angle, wave

from nilmlab.daq import Recording
from nilmlab.daq.dsp.polarity import clamp_signs, recording_signs
from nilmlab.dataset.streaming import WindowStream, iter_windows
from nilmlab.schemas import Calibration, Channel

CYCLE = np.arange(230) * 2 * np.pi / 230
FAN_AND_LAPTOP = [("fan", 1, 4), ("laptop", 2.5, 6)]


def current_of(samples, combination):
    return samples.read(np.flatnonzero(samples.column("combination") == combination)).current


def test_samples_are_the_aligned_currents_of_what_is_labelled(lab):
    record(lab, "a", FAN_AND_LAPTOP, 6)
    samples = built(lab)
    voltage, current, targets = samples.read()
    assert samples.info.classes == ("fan", "laptop")
    assert voltage.shape == current.shape == (len(samples), 1, 10, 230)
    assert {tuple(row) for row in targets} == {(0, 0), (1, 0), (1, 1), (0, 1)}
    expected = targets @ np.array([wave(CURRENTS[name], CYCLE) for name in samples.info.classes])
    assert np.abs(current - expected[:, None, None]).max() < 0.015
    assert np.abs(voltage - wave({1: (220, 0)}, CYCLE)).max() < 1
    for event in np.array([1, 2.5, 4]) * RATE:
        assert not ((samples.column("start") < event) & (samples.column("end") > event)).any()


def test_a_correction_made_after_recording_reaches_the_samples(lab):
    path = record(lab, "a", [("kettle", 0, 2)], 2)
    before = built(lab, denoise=False).read().current
    with Recording(path) as recording:
        corrections = {recording.channels[1].name: Calibration(gain=2)}
        recording.labels_file.update(lambda labels: labels.replace(corrections=corrections))
    assert built(lab, "after.h5", denoise=False).read().current == pytest.approx(2 * before, abs=1e-4)


def test_three_phases_at_60_hz_with_a_late_channel_and_one_reversed_clamp(lab):
    angle, lags = mains_angle(1.5, 15_360, 60.2), np.array([0, 2, 4]) * np.pi / 3
    voltage = [wave({1: (120, lag)}, angle) for lag in lags]
    late = 2 * np.pi * 60.2 * 3e-4
    current = [wave({1: (2, lags[0] + late)}, angle), -wave({1: (2, lags[1])}, angle), wave({1: (2, lags[2])}, angle)]
    channels = [
        Channel(name=f"{kind}{n}", quantity=kind, phase=n) for kind in ("voltage", "current") for n in (1, 2, 3)
    ]
    channels[3] = channels[3].replace(calibration=Calibration(delay_s=3e-4))
    store(lab, "motor", voltage + current, [("motor", 0, 1.5)], 15_360, channels)
    samples = built(lab)
    assert samples.info.frequency_hz == pytest.approx(60.2, abs=0.01)
    assert samples.info.sources[0].clamp_signs == (1, -1, 1)
    assert np.abs(samples.read().current - [[wave({1: (2, lag)}, CYCLE)] for lag in lags]).max() < 0.02


@pytest.mark.parametrize("on_s", [0, 1.5], ids=["without idle", "with idle"])
def test_the_offset_goes_and_a_half_wave_keeps_its_dc(lab, on_s):
    angle, signals = bench([], 3)
    signals[1, round(on_s * RATE) :] += np.maximum(6 * np.sin(angle[round(on_s * RATE) :]), 0)
    signals += [[7], [0.4]]
    store(lab, "dryer", signals, [("dryer", on_s, 3)])
    samples = built(lab)
    assert current_of(samples, "dryer").mean() == pytest.approx(6 / np.pi, rel=0.01)
    assert np.abs(current_of(samples, "none").mean((1, 2, 3))).max(initial=0) < 0.001
    assert samples.read().voltage.mean() == pytest.approx(0, abs=0.01)
    assert samples.control[:, :2].mean(0) == pytest.approx([0.4, 7], abs=0.02)


def test_even_harmonics_without_dc_get_none_from_a_recording_with_idle(lab):
    angle, signals = bench([], 3)
    signals[1, RATE:] += wave({1: (5, 0), 2: (1, np.pi / 2)}, angle[RATE:])
    store(lab, "oven", signals + np.array([[0], [0.4]]), [("oven", 1, 3)])
    assert current_of(built(lab), "oven").mean() == pytest.approx(0, abs=0.002)


def test_a_capacitor_follows_its_day_and_a_stated_polarity_wins(lab):
    for day, sign in (("monday", -1), ("tuesday", 1)):
        angle, signals = bench([("kettle", 0, 1)], 1, seed=sign + 1)
        store(lab, f"{day}_kettle", signals * [[1], [sign]], [("kettle", 0, 1)], day=day)
        capacitor = [signals[0], sign * wave({1: (2, -np.pi / 2 - 0.05)}, angle)]
        store(lab, f"{day}_capacitor", capacitor, [("capacitor", 0, 1)], day=day)
    store(lab, "solar", bench([("kettle", 0, 1)], 1, seed=5)[1] * [[1], [-1]], [("solar", 0, 1)], polarity="normal")
    expected = {"monday_capacitor": -1, "monday_kettle": -1, "solar": 1, "tuesday_capacitor": 1, "tuesday_kettle": 1}
    assert clamp_signs(lab) == {name: (sign,) for name, sign in expected.items()}
    samples = built(lab)
    assert np.abs(current_of(samples, "capacitor") - wave({1: (2, -np.pi / 2 - 0.05)}, CYCLE)).max() < 0.02
    assert any("reversed clamp was corrected in 2 of 5" in note for note in samples.info.notes)
    lab.recording_path("damaged").write_bytes(b"no recording")
    assert recording_signs(lab.recording_path("monday_capacitor")) == (-1,)


def test_short_captures_get_the_longest_window_that_fits(lab):
    for number in range(4):
        record(lab, f"capture{number}", [("fan", 0, 0.1)], 0.1, seed=number)
    info = built(lab).info
    assert (info.cycles, info.recipe.cycles, info.samples) == (4, 4, 4)
    assert any("a window has 4" in note for note in info.notes)


def test_only_reviewed_time_becomes_samples(lab):
    record(lab, "a", [("fan", 1, 6)], 6, reviewed=[(0, 4 * RATE)])
    samples = built(lab)
    assert samples.column("end").max() <= 4 * RATE
    assert samples.info.unreviewed_s == pytest.approx(2)


def test_targets_by_state_and_chosen_classes(lab):
    record(lab, "a", [("fan:low", 0, 2), ("fan:high", 2, 4), ("kettle", 3, 4)], 4)
    assert built(lab, target="state").info.classes == ("fan:low", "fan:high", "kettle")
    samples = built(lab, "kettle.h5", classes=["kettle"])
    assert samples.read().targets[:, 0].tolist() == ["kettle" in on for on in samples.column("combination")]
    assert any("background: fan" in note for note in samples.info.notes)


def test_a_cap_spreads_over_the_stretch(lab):
    record(lab, "a", [("fan", 0, 8)], 8)
    samples = built(lab, max_per_stretch=4)
    assert np.diff(samples.column("start")) / RATE == pytest.approx([2, 2, 2], abs=0.3)


def test_a_recording_longer_than_a_task_gives_each_window_once(lab):
    record(lab, "long", [("fan", 0, 100)], 100)
    samples = built(lab, denoise=False, split={"by": "shuffled"})
    assert 498 <= len(samples) <= 500
    assert (samples.column("start")[1:] >= samples.column("end")[:-1]).all()


def test_unlabelled_signal_streams_as_the_same_windows(lab):
    signals = bench([("laptop", 0, 30)], 30)[1]
    path = store(lab, "a", (signals + np.array([[3], [0.2]])) * [[1], [-1]], [("laptop", 0, 30)])
    samples = built(lab, split={"by": "none"})
    with Recording(path) as recording:
        blocks = list(iter_windows(recording, samples.info.recipe))
        live = WindowStream(recording, samples.info.recipe)
        trickled = [windows for end in range(0, 3 * RATE, 700) for windows in live.advance(end)]
    assert len(blocks) > 1
    assert np.concatenate([block.start for block in blocks]) == pytest.approx(samples.column("start"), abs=1)
    assert np.abs(np.concatenate([block.current for block in blocks]) - samples.read().current).max() < 0.01
    assert np.concatenate([block.start for block in trickled]) == pytest.approx(samples.column("start")[:14], abs=1)
    assert np.abs(np.concatenate([block.current for block in trickled]) - samples.read(range(14)).current).max() < 0.02


def test_recordings_with_other_channels_are_named(lab):
    record(lab, "good", [("fan", 0, 2)], 2)
    store(lab, "voltage_only", bench([], 1)[1][:1], [("fan", 0, 1)], channels=CHANNELS[:1])
    assert any("voltage_only" in note for note in built(lab).info.notes)


def test_mixed_grids_and_rates_give_the_same_waveform_and_are_named(lab):
    for rate, frequency in ((11_500, 50), (4_000, 60)):
        angle = mains_angle(1, rate, frequency)
        signals = [wave({1: (220, 0)}, angle), wave(CURRENTS["laptop"], angle)]
        store(lab, f"at{frequency}", signals, [("laptop", 0, 1)], rate)
    samples = built(lab, denoise=False)
    assert set(samples.column("recording")) == {"at50", "at60"}
    assert np.abs(samples.read().current - wave(CURRENTS["laptop"], CYCLE)).max() < 0.01
    assert "both 50 and 60 Hz" in (notes := " ".join(samples.info.notes))
    assert "from 4,000 to 11,500 Hz" in notes


def test_two_cycles_triggered_on_the_zero_crossing_give_a_sample(lab):
    angle = 2 * np.pi * 49.9 * np.arange(-5000, 5000) / 250e3
    store(lab, "scope", [wave({1: (220, 0)}, angle), wave(CURRENTS["fan"], angle)], [("fan", 0, 0.04)], 250e3)
    assert np.abs(built(lab).read().current - wave(CURRENTS["fan"], CYCLE)).max() < 0.002
