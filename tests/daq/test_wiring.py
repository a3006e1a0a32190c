from contextlib import closing

import numpy as np
import pytest
from signals import CHANNELS, CURRENTS, add_signals, mains_angle, wave

from nilmlab.daq import load_rig, new_recording
from nilmlab.daq.snapshots import Snapshot, snapshot_of_rig, watch_rig
from nilmlab.daq.sources import claim_device
from nilmlab.daq.wiring import check_wiring, inspect
from nilmlab.dataset import import_files
from nilmlab.schemas import Channel, ConflictError, Grid, RecordingHeader, Rig

ANGLE = mains_angle(0.3)
NOISE = np.random.default_rng(0).normal(0, 1, len(ANGLE))
MAINS = wave({1: (230, 0)}, ANGLE)
HEATER, LAPTOP = wave({1: (4, 0)}, ANGLE), wave(CURRENTS["laptop"], ANGLE)
# A 1:100 probe and a 100 mV/A clamp on a 16-bit converter of 5 V.
PROBES = tuple(
    channel.replace(polynomial=(0, 5 / 32768), factor=factor, code_range=(-32768, 32767))
    for channel, factor in zip(CHANNELS, (100, 10), strict=True)
)
THREE_PHASES = [c.replace(name=f"{c.name}{phase}", phase=phase) for c in CHANNELS for phase in (1, 2, 3)]
THIRD = 2 * np.pi / 3


def snapshot(signals, channels=CHANNELS, rate=11_500.0):
    return Snapshot(np.array(signals, np.float32), tuple(channels), rate)


def at_terminals(*volts):
    codes = np.clip(np.array(volts) * 32768 / 5 + 2 * NOISE, -32768, 32767).round()
    return Snapshot(codes.astype(np.int16), PROBES, 11_500.0)


def kinds(seen, grid=None):
    return [(finding.kind, finding.channel) for finding in inspect(seen, grid).findings]


@pytest.mark.parametrize(("rate", "frequency"), [(11_500, 49.8), (4_000, 60.1), (1e6, 50.0)])
def test_readings_are_those_of_the_formula(rate, frequency):
    angle = mains_angle(0.25, rate, frequency)
    voltage = wave({1: (230, 0), 5: (6.9, 0)}, angle) + 3
    current = wave({1: (4, np.pi / 3), 3: (3, 0)}, angle) - 0.1
    report = inspect(snapshot([voltage, current], rate=rate))
    (reading,) = report.readings
    assert report.ok
    assert (reading.voltage_v, reading.current_a) == pytest.approx((230.1, 5), rel=2e-3)
    assert (reading.active_w, reading.reactive_var) == pytest.approx((460, 796.7), rel=2e-3)
    assert (reading.power_factor, reading.voltage_thd, reading.current_thd) == pytest.approx(
        (0.4, 0.03, 0.75), rel=5e-3
    )
    assert reading.frequency_hz == pytest.approx(frequency, abs=0.01)


@pytest.mark.parametrize(
    ("volts", "expected"),
    [
        ((MAINS / 100, HEATER / 10), []),
        ((MAINS / 100, LAPTOP / 10), []),
        ((MAINS / 100, 5.75 * HEATER / 10), []),  # 23 A is 2.3 V at the terminals, just as the voltage is.
        ((MAINS / 100, wave({1: (1, -1.6)}, ANGLE) / 10), []),  # A capacitor that reads -7 W.
        ((MAINS / 100, 0 * HEATER), [("no_load", "I")]),
        ((0 * MAINS, 0 * HEATER), [("no_signal", "V")]),
        ((MAINS / 1e5, HEATER / 10), [("no_signal", "V")]),
        ((MAINS / 100, -HEATER / 10), [("reversed_clamp", "I")]),
        ((MAINS / 100, -LAPTOP / 10), [("reversed_clamp", "I")]),
        ((HEATER / 10, MAINS / 100), [("swapped_channels", "V")]),
        ((LAPTOP / 10, MAINS / 100), [("swapped_channels", "V")]),
        ((0 * HEATER, MAINS / 100), [("swapped_channels", "V")]),
        ((MAINS / 100, HEATER), [("clipping", "I")]),
        ((MAINS / 1000, HEATER / 10), [("implausible_voltage", "V")]),
        ((np.clip(MAINS / 100, -2.3, 2.3), LAPTOP / 10), [("distorted_voltage", "V")]),
    ],
)
def test_each_mistake_at_the_terminals_is_named_alone(volts, expected):
    assert kinds(at_terminals(*volts)) == expected


def test_a_wrong_probe_ratio_comes_with_the_right_factor():
    (finding,) = inspect(snapshot([MAINS / 200, LAPTOP]), Grid(voltage_v=230)).findings
    assert finding.text.endswith("its factor would be about 200.")


def test_the_labs_grid_is_compared_and_may_be_any():
    low = snapshot([MAINS * 24 / 230, HEATER])
    assert kinds(low) == [("implausible_voltage", "V")]
    assert kinds(low, Grid(voltage_v=24)) == []
    report = inspect(snapshot([MAINS / 2, HEATER]), Grid(voltage_v=230))
    assert report.ok
    assert "115 V at 50 Hz" in report.findings[0].text


@pytest.mark.parametrize(
    ("voltage_lags", "current_lags", "expected", "words"),
    [
        ((0, 1, 2), (0.2, 1.2, 2.2), [], ""),
        ((0, 2, 1), (0, 2, 1), [("phase_order", "V2")], "swap V2 with V3"),
        ((0, 1, 1), (0, 1, 2), [("phase_order", "V2")], "by 120 and 120 degrees"),
        ((0, 1, 2), (0, 2, 1), [("wrong_phase", "I2"), ("wrong_phase", "I3")], "I2 follows V3"),
        ((0, 1, 2), (0, 2.5, 2), [("reversed_clamp", "I2")], "turn it around"),
    ],
)
def test_three_phases(voltage_lags, current_lags, expected, words):
    voltages = [wave({1: (230, lag * THIRD)}, ANGLE) for lag in voltage_lags]
    seen = snapshot([*voltages, *(wave({1: (5, lag * THIRD)}, ANGLE) for lag in current_lags)], THREE_PHASES)
    assert kinds(seen) == expected
    assert words in " ".join(finding.text for finding in inspect(seen).findings)


@pytest.mark.parametrize(("share", "expected"), [(0.08, [("reversed_clamp", "I1")]), (0.02, [])])
def test_a_light_phase_is_judged_but_crosstalk_is_not(share, expected):
    voltages = [wave({1: (230, lag * THIRD)}, ANGLE) for lag in range(3)]
    currents = [voltage / 40 * factor for voltage, factor in zip(voltages, (-share, 1, 1), strict=True)]
    assert kinds(snapshot([*voltages, *currents], THREE_PHASES)) == expected


def test_a_submeter_has_a_reading_and_a_clamp_of_its_own():
    seen = snapshot([MAINS, HEATER, -HEATER / 2], [*CHANNELS, Channel(name="S", quantity="current", submeter="fan#1")])
    assert [reading.active_w for reading in inspect(seen).readings] == pytest.approx([920, -460], rel=1e-3)
    assert kinds(seen) == [("reversed_clamp", "S")]


def test_a_rig_that_cannot_show_power_says_why():
    assert kinds(snapshot([HEATER], CHANNELS[1:])) == [("missing_channel", "")]
    assert kinds(snapshot([[np.nan]], [Channel(name="aggregate", quantity="power")], 1 / 6)) == [
        ("missing_channel", "")
    ]
    assert kinds(snapshot([MAINS[:100], HEATER[:100]])) == [("short_capture", "")]


def test_the_drawn_cycles_start_at_a_rising_zero_and_keep_a_one_sample_spike():
    angle = mains_angle(0.25, 1e6)
    current = np.zeros(len(angle))
    current[200_001] = 7
    seconds, (voltage, current) = snapshot([wave({1: (230, 0)}, angle), current], rate=1e6).last_cycles()
    assert len(seconds) < 1100
    assert current.max() == 7
    assert seconds[-1] == pytest.approx(0.08, abs=5e-4)
    assert voltage == pytest.approx(325.3 * np.sin(2 * np.pi * 50 * seconds), abs=9)


def test_a_snapshot_never_spans_a_gap(lab):
    header = RecordingHeader(sample_rate_hz=1000, channels=CHANNELS, dtype="int16")
    with new_recording(lab, "captures", header) as writer:
        for number, samples in enumerate((40, 50, 60), 1):
            writer.append(np.full((2, samples), number, np.int16), number)
    assert [seen.codes[0].tolist() for seen in watch_rig(load_rig(writer.path), 1)] == [[1] * 40, [2] * 50, [3] * 60]


def test_the_check_keeps_off_an_instrument_that_is_recording(monkeypatch, tmp_path):
    monkeypatch.setattr(Rig, "device_key", str(tmp_path))
    with claim_device(Rig()), pytest.raises(ConflictError, match="in use"):
        snapshot_of_rig(Rig())


@pytest.mark.parametrize("fault", ["reversed_clamp", "swapped_channels"])
def test_the_simulators_faults_are_found_and_its_good_wiring_passes(fault):
    def found(faults):
        rig = Rig(source={"kind": "simulated", "speed": 0, "faults": faults, "switchings_per_minute": 60})
        with closing(watch_rig(rig, 0.3)) as snapshots:
            reports = [inspect(next(snapshots)) for _ in range(40)]
        return {finding.kind for report in reports for finding in report.findings if finding.is_fault}

    assert fault in found([fault])
    assert not found([])


@pytest.mark.slow
def test_the_command_prints_readings_and_ends_with_status_1_on_a_fault(cli, lab):
    good, bad = add_signals(lab, "good", [MAINS, HEATER]), add_signals(lab, "bad", [MAINS, -HEATER])
    assert cli.json("check", lab.root, "--rig", good)["readings"][0]["active_w"] == pytest.approx(920, rel=1e-3)
    assert check_wiring(good).ok
    printed = cli("check", "--rig", bad, status=1).out
    assert "230.0 V  4.000 A  -920.0 W  -1.000        50.00 Hz" in printed
    assert "Fault: I reads negative power" in printed


def test_the_command_checks_a_labs_own_rig(cli, lab):
    bad = add_signals(lab, "bad", [MAINS, -HEATER])
    Rig(source={"kind": "replay", "path": str(bad), "speed": 0}).save(lab.root / "rig.toml")
    assert "I reads negative power" in cli("check", lab.root, status=1).out


@pytest.mark.slow
@pytest.mark.parametrize(("folder", "expected"), [("three_phase", set()), ("aku_rli", {"reversed_clamp"})])
def test_real_benches_show_only_the_faults_that_they_had(real_data, lab, folder, expected):
    import_files(lab, [real_data / folder])
    reports = [
        check_wiring(Rig(source={"kind": "replay", "path": str(path), "speed": 0})) for path in lab.recording_paths()
    ]
    assert {finding.kind for report in reports for finding in report.findings if finding.is_fault} == expected
