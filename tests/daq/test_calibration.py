import re
import subprocess
import sys
from functools import partial

import numpy as np
import pytest
from ni_stand_in import StandInNi, served_ni
from signals import CHANNELS, CURRENTS, add_signals, mains_angle, wave

from nilmlab.daq import Recording, load_rig, read_cycles, record
from nilmlab.daq.calibration import calibrate_like, calibrate_load, calibrate_zero, calibration_of
from nilmlab.daq.sources import copy_example_rig
from nilmlab.daq.wiring import check_wiring
from nilmlab.schemas import InputError

ANGLE = mains_angle(1.1)
LATE = 2 * np.pi * 50 * 100e-6
VOLTAGE = 1.02 * wave({1: (230, 0)}, ANGLE) + 1.5
"""From a probe that reads 2% high and 1.5 V off."""


def clamp(rms_a, lag=0.0):
    """From a reversed clamp that reads 5% low, 100 us late and 0.04 A off."""
    return -0.95 * wave({1: (rms_a, lag + LATE)}, ANGLE) + 0.04


@pytest.fixture
def bench(lab, tmp_path):
    """Returns a function that puts a current on the rig in bench.toml, and returns that file."""
    path = tmp_path / "bench.toml"
    path.write_text('# My bench\n[source]\nkind = "replay"  # for now\nspeed = 0\npath = "now.h5"\n')

    def carry(current):
        add_signals(lab, "made", [VOLTAGE, current]).replace(tmp_path / "now.h5")
        return path

    return carry


def test_two_steps_at_the_bench_make_a_motor_read_true_and_keep_the_files_comments(bench, cli):
    cli("calibrate", bench(clamp(0)), "--zero")
    for _ in range(2):  # Measuring again must find nothing more to correct.
        path = bench(clamp(8))
        saved = cli.json("calibrate", path, "--load", "--volts", 230, "--amperes", 8)["calibration"][str(path)]
        assert saved["V"] == pytest.approx({"gain": 1 / 1.02, "offset": 1.5, "delay_s": 0}, rel=1e-3)
        assert saved["I"] == pytest.approx({"gain": -1 / 0.95, "offset": 0.04, "delay_s": 100e-6}, rel=1e-3)
    (reading,) = check_wiring(bench(clamp(2, np.pi / 3))).readings
    assert (reading.active_w, reading.reactive_var) == pytest.approx((230, 398.4), rel=1e-3)
    assert path.read_text().startswith('# My bench\n[source]\nkind = "replay"  # for now\n')


def test_without_a_meter_only_direction_and_phase_change(bench):
    calibration = calibrate_load(bench(clamp(8)))
    assert (list(calibration), calibration["I"].gain) == (["I"], -1)


@pytest.mark.parametrize(
    ("step", "current", "meter", "words"),
    [
        (calibrate_zero, np.maximum(clamp(2), 0), {}, "switch every load off"),
        (calibrate_zero, np.maximum(clamp(0.1) - 0.04, 0), {}, "switch every load off"),
        (calibrate_zero, clamp(np.nan), {}, "lacks samples"),
        (calibrate_load, clamp(0), {}, "switch on a heater"),
        (calibrate_load, clamp(3, 0.6), {}, "not resistive"),
        (calibrate_load, 4 * wave(CURRENTS["laptop"] | {1: (0.25, 0)}, ANGLE), {}, "not resistive"),
        (calibrate_load, clamp(8) * (ANGLE > 100), {}, "is changing"),
        (calibrate_load, clamp(8), {"current_a": 80}, "too far apart"),
        (calibrate_load, clamp(8), {"voltage_v": 0}, "too far apart"),
    ],
)
def test_the_wrong_load_is_refused_and_nothing_is_saved(bench, step, current, meter, words):
    path = bench(current)
    with pytest.raises(InputError, match=words):
        step(path, **meter)
    assert not load_rig(path).calibration


def test_a_recording_is_corrected_from_its_own_spans_and_its_samples_stay(lab, cli):
    path = add_signals(lab, "day", [np.tile(VOLTAGE, 3), np.concatenate([clamp(0), clamp(8), clamp(2, np.pi / 3)])])
    before = path.read_bytes()
    cli("calibrate", path, "--zero")
    cli("calibrate", path, "--load", "--at-s", 1.1, "--volts", 230, "--amperes", 8)
    with Recording(path) as recording:
        assert read_cycles(recording, 2 * len(ANGLE)).active_w.mean() == pytest.approx(230, rel=1e-3)
    assert path.read_bytes() == before
    assert "it is 3.3 s long" in cli.refusal("calibrate", path, "--zero", "--at-s", 9)


def test_an_earlier_recording_takes_the_rigs_later_calibration_once(bench, lab, cli):
    rig = bench(clamp(8))
    cli("calibrate", rig, "--channel", "I", "--gain", 1.2, "--offset", -0.3, "--delay-us", 20)
    earlier = record(lab, rig).path
    cli("calibrate", bench(clamp(0)), "--zero")
    calibrate_load(bench(clamp(8)), voltage_v=230, current_a=8)
    calibrate_like(earlier, rig)
    cli("calibrate", earlier, "--like", rig)
    with Recording(earlier) as recording:
        cycles = read_cycles(recording)
    assert cycles.active_w.mean() == pytest.approx(1840, rel=1e-3)
    assert (cycles.reactive_var.mean(), cycles.current[:, 0, 0].mean()) == pytest.approx((0, 0), abs=0.05)


def test_a_reversed_clamp_is_turned_by_hand_in_many_recordings(lab, cli):
    paths = [add_signals(lab, "take", [VOLTAGE, clamp(8)]) for _ in range(2)]
    for _ in range(2):
        assert "-1.0000" in cli("calibrate", *paths, "--channel", "I", "--gain", -1).out
    assert [calibration_of(path)["I"].gain for path in paths] == [-1, -1]


def test_a_mistaken_command_changes_nothing(lab, cli, tmp_path):
    good, other = (
        add_signals(lab, "good", [VOLTAGE, clamp(8)]),
        add_signals(lab, "other", [VOLTAGE], channels=CHANNELS[:1]),
    )
    copy_example_rig("ni-usb", rig := tmp_path / "rig.toml")
    assert "its channels are V, I, I fridge" in cli.refusal("calibrate", rig, "--channel", "i", "--gain", 2)
    assert "gone.h5" in cli.refusal("calibrate", good, "gone.h5", "--channel", "I", "--gain", 2)
    assert "other.h5 has no channel 'I'" in cli.refusal("calibrate", good, other, "--channel", "I", "--gain", 2)
    assert "gain of 0" in cli.refusal("calibrate", good, "--channel", "I", "--gain", 0)
    assert "one at a time" in cli.refusal("calibrate", good, "--zero", "--load")
    assert "one file at a time" in cli.refusal("calibrate", good, other, "--load")
    assert "is a recording" in cli.refusal("calibrate", good, "--like", good)
    assert "factor of 1 on V, and the rig has 100" in cli.refusal("calibrate", good, "--like", rig)
    assert "give both" in cli.refusal("calibrate", good, "--gain", 2)
    assert "--example" in cli.refusal("calibrate", "ni-usb", "--zero")
    assert calibration_of(good) == calibration_of(rig) == {}


def test_a_missing_sample_does_not_spoil_the_zero(lab):
    current = clamp(0)
    current[500] = np.nan
    assert calibrate_zero(add_signals(lab, "day", [VOLTAGE, current]))["I"].offset == pytest.approx(0.04, abs=1e-6)


@pytest.fixture
def ni_rig(tmp_path):
    """A rig file for a stand-in device. Its clamp has a factor of 10."""
    with served_ni(StandInNi(), load_rig("ni-usb")) as rig:
        rig.save(path := tmp_path / "rig.toml")
        yield path


def set_factor(path, factor):
    """As a person does in the file."""
    path.write_text(re.sub(r"factor = 10\.0\b", f"factor = {factor}", path.read_text(), count=1))


def amperes_per_volt(lab, rig):
    with Recording(record(lab, rig, seconds=0.1).path) as recording:
        return recording.channels[1].factor * recording.channels[1].calibration.gain


@pytest.mark.slow
@pytest.mark.parametrize("gain", [10, -1])
def test_a_calibration_is_not_applied_on_top_of_a_corrected_factor(ni_rig, lab, cli, gain):
    cli("calibrate", ni_rig, "--channel", "V", "--gain", 1.01)
    cli("calibrate", ni_rig, "--channel", "I", "--gain", gain)
    earlier = record(lab, ni_rig, seconds=0.1).path
    set_factor(ni_rig, 10 * gain)
    for command in (("record", lab.root, "--seconds", 0.1), ("check", "--once")):
        assert f"factor of 10 and now has {10 * gain}" in cli.refusal(*command, "--rig", ni_rig)
    assert "was calibrated with" in cli.refusal("calibrate", earlier, "--like", ni_rig)
    rig = load_rig(ni_rig)
    assert list(rig.rewired(rig.source).calibration) == ["V"]  # As the app's form saves it.
    cli("calibrate", ni_rig, "--channel", "I", "--delay-us", 20)
    assert amperes_per_volt(lab, ni_rig) == 10 * gain
    assert calibration_of(ni_rig)["V"].gain == 1.01


@pytest.mark.slow
def test_a_calibration_that_names_no_factor_works_until_a_recording_shows_that_it_changed(ni_rig, lab):
    ni_rig.write_text(ni_rig.read_text().replace("[calibration]", "[calibration.I]\ngain = 1.1"))
    assert amperes_per_volt(lab, ni_rig) == amperes_per_volt(lab, ni_rig) == pytest.approx(11)
    set_factor(ni_rig, 11)
    with pytest.raises(InputError, match="factor of 10 and now has 11"):
        record(lab, ni_rig, seconds=0.1)


def test_a_replay_does_not_get_a_correction_that_its_recording_has_been_given_since(bench, lab, cli):
    rig = bench(clamp(8))
    cli("calibrate", rig, "--load", "--amperes", 8)
    cli("calibrate", rig.with_name("now.h5"), "--load", "--amperes", 8)
    assert "was calibrated with a factor of 1 " in cli.refusal("record", lab.root, "--rig", rig)
    cli("calibrate", rig, "--load", "--amperes", 8)
    assert check_wiring(rig).readings[0].current_a == pytest.approx(8, rel=1e-3)


@pytest.mark.slow
def test_a_replay_of_a_calibrated_recording_does_not_take_the_calibration_again(ni_rig, lab, cli):
    cli("calibrate", ni_rig, "--channel", "I", "--gain", 1.1)
    replay = record(lab, record(lab, ni_rig, seconds=0.1).path).path
    cli.refusal("calibrate", replay, "--like", ni_rig)
    assert calibration_of(replay) == {}


def test_no_recording_is_corrected_unless_all_can_be(ni_rig, lab, cli):
    first = record(lab, ni_rig, seconds=0.1).path
    cli("calibrate", ni_rig, "--channel", "I", "--gain", 1.1)
    other = add_signals(lab, "other", [VOLTAGE, clamp(8)])
    assert "other.h5 has a factor of 1" in cli.refusal("calibrate", first, other, "--like", ni_rig)
    assert calibration_of(first) == {}


@pytest.mark.skipif(sys.platform == "win32", reason="the test uses a POSIX limit")
def test_no_recording_is_corrected_if_one_finds_no_room(lab):
    import resource

    paths = [add_signals(lab, "take", [VOLTAGE, clamp(8)], notes="x" * length) for length in (0, 9000)]
    limit = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (5000, 5000))
    command = [sys.executable, "-B", "-m", "nilmlab", "calibrate", *paths, "--channel", "I", "--gain", "2"]
    assert subprocess.run(command, capture_output=True, preexec_fn=limit).returncode == 2
    assert [calibration_of(path) for path in paths] == [{}, {}]
