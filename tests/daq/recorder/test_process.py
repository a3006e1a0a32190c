"""The real recorder process: killed, orphaned, interrupted and frozen out."""

import os
import random
import signal
import subprocess
import sys
from functools import partial

import h5py
import numpy as np
import psutil
import pytest
from signals import add_recording
from waiting import wait_until

from nilmlab.daq import Recorder, Recording, record, recover
from nilmlab.daq.selftest import crash_recorder
from nilmlab.daq.storage.recovery import state_of
from nilmlab.schemas import InputError, Lab, NilmlabError, Rig

pytestmark = pytest.mark.slow

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="the test uses POSIX signals and limits")


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """A recording to replay, which starts faster than the simulator."""
    return add_recording(Lab(tmp_path_factory.mktemp("original"), create=True), "long", [("fan", 1, 200)], 240)


def assert_is_start_of(path, original):
    with h5py.File(path) as copy, h5py.File(original) as whole:
        assert len(copy["samples"])
        assert np.array_equal(copy["samples"], whole["samples"][: len(copy["samples"])])


def samples_of(path):
    with Recording(path) as recording:
        return recording.samples


def start_command(lab, original, **options):
    command = [sys.executable, "-m", "nilmlab", "record", lab, "--rig", original, "--name", "run"]
    process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)
    wait_until(lambda: state_of(lab.recording_path("run")) == "live")
    return process, lab.recording_path("run")


@pytest.mark.parametrize("seed", [1, 2])
def test_a_kill_leaves_every_sample_right_and_the_labels(lab, seed):
    crash = crash_recorder(lab, random.Random(seed).uniform(0.6, 1.2), seed)
    assert crash.was_locked and crash.live_reads_right
    assert crash.samples_right and crash.recovered_right and crash.label_survived


def test_an_interrupted_recording_is_reported_listed_and_recovered(lab, original, cli):
    with Recorder(lab, original, "run") as recorder:
        wait_until(lambda: recorder.status.duration_s > 0.3)
        assert cli.json("info", lab.root)["recordings"][0]["samples"] > 0
        recorder.kill()
    with pytest.raises(NilmlabError, match=r"ended unexpectedly.*run\.h5 keeps.*nilmlab recover"):
        recorder.finish()
    path = recorder.status.path
    assert state_of(path) == "interrupted"
    samples = cli.json("info", lab.root)["recordings"][0]["samples"]
    assert samples >= recorder.status.samples
    with pytest.raises(OSError, match="open for write"):
        h5py.File(path)
    assert cli.json("recover", lab.root)["recovered"][0]["samples"] == samples
    assert_is_start_of(path, original)
    assert "no interrupted recording" in cli("recover", lab.root).out


def test_several_readers_in_one_process_follow_a_live_file_that_recover_leaves_alone(lab, original):
    with Recorder(lab, original) as recorder, Recording(wait_until(lambda: recorder.status.path)) as first:
        with Recording(first.path) as second:
            before = second.samples
            assert recover(lab).live == (first.name,)
            wait_until(lambda: second.refresh() or second.samples > before)
        status = recorder.finish()
        first.refresh()
        assert first.samples == samples_of(first.path) == status.samples
        with Recording(original) as whole:
            assert np.array_equal(first.read_codes(), whole.read_codes(0, status.samples))


def test_a_frozen_parent_costs_nothing_and_a_dead_one_leaves_no_recorder(lab, original):
    process, path = start_command(lab, original)
    with process:
        parent = psutil.Process(process.pid)
        recorder = parent.children(recursive=True)[-1]
        parent.suspend()
        frozen_at = samples_of(path)
        wait_until(lambda: samples_of(path) > frozen_at + 11_500)
        process.kill()
    wait_until(lambda: state_of(path) == "closed")
    wait_until(lambda: recorder.pid not in psutil.pids() or not recorder.is_running() or recorder.status() == "zombie")
    assert_is_start_of(path, original)


@posix_only
def test_ctrl_c_closes_the_file_and_says_so(lab, original):
    restore = partial(signal.signal, signal.SIGINT, signal.default_int_handler)
    process, path = start_command(lab, original, start_new_session=True, preexec_fn=restore)
    os.killpg(process.pid, signal.SIGINT)
    printed, _ = process.communicate()
    assert (process.returncode, printed.startswith("Recorded ")) == (0, True)
    assert_is_start_of(path, original)


@posix_only
def test_a_refused_write_is_a_sentence_and_keeps_what_was_committed(lab, original, tmp_path):
    import resource

    Rig(source={"kind": "replay", "path": str(original), "speed": 30}).save(tmp_path / "rig.toml")
    limit = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (2_500_000, 2_500_000))
    command = [sys.executable, "-m", "nilmlab", "record", lab, "--rig", tmp_path / "rig.toml"]
    ended = subprocess.run(command, capture_output=True, text=True, preexec_fn=limit)
    assert ended.returncode == 2
    assert "run nilmlab recover" in ended.stderr.splitlines()[-1]
    assert len(recover(lab).recovered) == 1
    assert_is_start_of(lab.recording_paths()[0], original)


def test_an_unguarded_script_records_beside_a_module_that_hides_a_library(lab, original, tmp_path):
    (tmp_path / "wakepy.py").write_text("raise SystemExit('the folder was imported from')")
    script = f"from nilmlab.daq import record\nprint(record({str(lab.root)!r}, {str(original)!r}, seconds=0.2).samples)"
    (tmp_path / "mine.py").write_text(script)
    assert subprocess.check_output([sys.executable, "mine.py"], cwd=tmp_path, text=True).split() == ["2300"]


def test_an_error_in_the_process_is_raised_as_its_own_kind(tmp_path):
    with pytest.raises(InputError, match=r"gone\.h5 is not a file"):
        record(tmp_path / "lab", Rig(source={"kind": "replay", "path": str(tmp_path / "gone.h5")}))
    assert not (tmp_path / "lab").exists()


def test_two_simulated_recordings_of_one_lab_differ(lab):
    first, second = (record(lab, Rig(source={"kind": "simulated", "speed": 0}), seconds=0.2).path for _ in range(2))
    with Recording(first) as one, Recording(second) as other:
        assert not np.array_equal(one.read_codes(), other.read_codes())
