from types import SimpleNamespace

import numpy as np
import pytest
from signals import CHANNELS, add_signals, mains_angle, wave

from nilmlab.daq import Mains, Recording, Segment, cycle_edges, measure_cycles, read_cycles
from nilmlab.daq.dsp.cycles import gap_free_spans
from nilmlab.daq.dsp.polarity import clamp_directions, span_signs
from nilmlab.schemas import Calibration

MAINS = Mains((0,), (1,))


def measure(voltage, current, rate=11_500.0, channels=CHANNELS):
    return measure_cycles(np.array([voltage, current], np.float32), channels, MAINS, rate)


@pytest.mark.parametrize(
    ("frequency", "rate", "seconds"),
    [(50, 11_500, 1), (49.7, 6400, 3), (60.1, 15_360, 0.1), (50.1, 250e3, 0.04)],
)
def test_edges_follow_the_fundamental_despite_offset_harmonics_and_noise(frequency, rate, seconds):
    angle = mains_angle(seconds, rate, frequency, phase=1.0)
    noise = np.random.default_rng(0).normal(0, 1, len(angle))
    voltage = wave({1: (220, 0), 3: (8, 1), 5: (6, 2)}, angle) + 15 + noise
    turns = np.arange(1, angle[-1] // (2 * np.pi) + 1)
    expected_s = (turns - 1 / (2 * np.pi)) / frequency
    assert cycle_edges(voltage.astype(np.float32), rate) / rate == pytest.approx(expected_s, abs=1e-5)


@pytest.mark.parametrize(
    "signal",
    [
        np.zeros(5000),
        np.full(5000, 3.3),
        np.full(5000, np.nan),
        np.random.default_rng(0).normal(size=5000),
        np.sin(mains_angle(1, frequency=400)),
        np.sin(mains_angle(0.01)),
    ],
)
def test_what_is_not_mains_has_no_cycles(signal):
    assert len(cycle_edges(signal.astype(np.float32), 11_500)) == 0


def test_cycles_run_on_through_lost_voltage():
    voltage = wave({1: (220, 0)}, mains_angle(2))
    voltage[4600:6900] = 0
    voltage[12_000:12_100] = np.nan
    assert np.diff(cycle_edges(voltage.astype(np.float32), 11_500)) == pytest.approx(230, abs=0.1)


@pytest.mark.parametrize("rate", [11_500, 250_000])
def test_power_and_harmonics_match_the_formulas(rate):
    angle = mains_angle(1, rate, frequency=49.9)
    cycles = measure(wave({1: (220, 0)}, angle) + 5, wave({1: (2, 0.6), 3: (0.5, 1)}, angle) + 0.3, rate)
    assert cycles.active_w == pytest.approx(440 * np.cos(0.6), rel=1e-3)
    assert cycles.reactive_var == pytest.approx(440 * np.sin(0.6), rel=1e-3)
    assert cycles.voltage_rms_v == pytest.approx(220, rel=1e-3)
    assert cycles.current_rms_a == pytest.approx(np.hypot(2, 0.5), rel=1e-3)
    assert cycles.current[:, 0, 3] == pytest.approx(0.5 * np.exp(-1j), abs=1e-3)
    assert cycles.current[:, 0, 0] == pytest.approx(0.3, abs=1e-3)


def test_a_delayed_channel_is_corrected():
    angle = mains_angle(1)
    late = (CHANNELS[0], CHANNELS[1].replace(calibration=Calibration(delay_s=2e-4)))
    cycles = measure(wave({1: (220, 0)}, angle), wave({1: (5, 2 * np.pi * 50 * 2e-4)}, angle), channels=late)
    assert cycles.reactive_var == pytest.approx(0, abs=0.5)


@pytest.mark.parametrize(("lag", "direction"), [(0.3, 1), (np.pi + 0.3, -1), (-np.pi / 2 - 0.05, 0)])
def test_only_a_high_power_factor_decides_the_clamp(lag, direction):
    angle = mains_angle(0.2)
    assert clamp_directions(measure(wave({1: (220, 0)}, angle), wave({1: (3, lag)}, angle))) == [direction]


def test_a_stated_polarity_comes_first_then_the_power_then_the_earlier_sign():
    angle = mains_angle(0.2)
    reversed_heater, capacitor = (measure(wave({1: (220, 0)}, angle), wave({1: (3, lag)}, angle)) for lag in (3, -1.6))
    assert span_signs(reversed_heater, "normal", (-1,)) == (1,)
    assert span_signs(reversed_heater, "auto", (1,)) == (-1,)
    assert span_signs(capacitor, "auto", (-1,)) == (-1,)
    assert span_signs(capacitor, "auto") == (1,)


def test_a_long_recording_gives_each_cycle_once(lab):
    angle = mains_angle(45, rate=3000, frequency=50.02)
    path = add_signals(lab, "long", [wave({1: (220, 0)}, angle), wave({1: (1, 0)}, angle)], rate=3000)
    with Recording(path) as recording:
        cycles = read_cycles(recording)
    assert len(cycles) == angle[-1] // (2 * np.pi) - 1
    assert np.array_equal(cycles.start[1:], cycles.end[:-1])


def test_a_capacitors_inrush_does_not_invert_a_good_clamp():
    angle = mains_angle(0.3)
    voltage = wave({1: (220, 0)}, angle)
    current = wave({1: (1, -np.pi / 2)}, angle) - 0.05 * voltage * (abs(angle - 15 * np.pi) < np.pi)
    assert clamp_directions(measure(voltage, current)) == [0]


def test_a_span_is_cut_at_each_gap():
    segments = [Segment(start, start + 100, 0) for start in range(0, 500, 100)]
    recording = SimpleNamespace(samples=500, segments=segments)
    assert gap_free_spans(recording, 100, 350) == [(100, 200), (200, 300), (300, 350)]
    assert gap_free_spans(recording, 450) == [(450, 500)]
    assert gap_free_spans(recording, 200, 200) == gap_free_spans(recording, 500, 900) == []
