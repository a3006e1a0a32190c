"""How much signal a killed recorder loses, counted in samples, so that a slow machine does not change it."""

import os
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest
from counting_source import BLOCK, RATE_HZ, counted

from nilmlab.daq import recover
from nilmlab.daq.recorder.messages import RecordingJob
from nilmlab.schemas import Lab, Rig

MOST_LOST_S = 0.5

# The recorder's own process, whose source gives so many blocks, no faster than real time, and then kills it.
RECORDER = """
import sys, time
from functools import partial

import psutil
from counting_source import BLOCK, RATE_HZ, CountingSource
from nilmlab.daq.recorder import __main__ as process

def wait_for_the_file():
    while session.status.state == "starting":
        time.sleep(0.01)

def start(job):
    global session
    session = Session(job, lambda rig: source)
    return session

pace = partial(time.sleep, BLOCK / RATE_HZ)
source = CountingSource(1, wait_for_the_file, *[pace, 1] * (int(sys.argv[1]) - 1), psutil.Process().kill)
Session, process.RecordingSession = process.RecordingSession, start
process.main()
"""


def lost_s(lab, blocks):
    paths = [str(Path(__file__).parents[2] / "support"), *filter(None, [os.environ.get("PYTHONPATH")])]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL}
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(paths)}
    with subprocess.Popen([sys.executable, "-P", "-c", RECORDER, str(blocks)], env=environment, **pipes) as process:
        process.stdin.write(RecordingJob(lab=lab.root, rig=Rig(), name="run").model_dump_json().encode() + b"\n")
        process.stdin.flush()
        process.wait()
    assert len(recover(lab).recovered) == 1
    with h5py.File(lab.recording_path("run")) as file:
        kept = file["samples"][:].T
    assert np.array_equal(kept, counted(0, kept.shape[1]))
    return (blocks * BLOCK - kept.shape[1]) / RATE_HZ


@pytest.mark.slow
@pytest.mark.parametrize("blocks", [8, 20])
def test_a_kill_loses_at_most_half_a_second(tmp_path, blocks):
    """A busy disk can delay one flush, so the best of some kills counts. A longer interval would fail them all."""
    losses = (lost_s(Lab(tmp_path / str(attempt), create=True), blocks) for attempt in range(5))
    assert any(loss <= MOST_LOST_S for loss in losses)
