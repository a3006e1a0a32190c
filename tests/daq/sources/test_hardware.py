"""First contact with a real instrument: NILMLAB_TEST_RIG names its rig file, and a heater or a kettle is on."""

import os

import nidaqmx
import numpy as np
import pytest
from source_reading import next_samples, opened

from nilmlab.daq import load_rig, to_signals
from nilmlab.daq.wiring import check_wiring

pytestmark = pytest.mark.skipif("NILMLAB_TEST_RIG" not in os.environ, reason="no rig with a real instrument is named")


@pytest.fixture
def rig():
    return load_rig(os.environ["NILMLAB_TEST_RIG"]).replace(calibration={})


def test_hardware_sees_a_resistive_load_on_good_wiring(rig):
    report = check_wiring(rig)
    assert report.ok, report.findings
    assert max(report.readings, key=lambda reading: reading.active_w).power_factor > 0.98


def test_hardware_codes_scale_as_the_ni_driver_scales_them(rig):
    if rig.source.kind != "ni-daq" or rig.source.grpc_server:
        pytest.skip("the rig is no NI device on this PC")
    with opened(rig) as source:
        rate = source.header.sample_rate_hz
        ours = to_signals(np.hstack([next_samples(source).codes for _ in range(10)]), source.header.channels).std(1)
    with nidaqmx.Task() as task:
        for wired in rig.source.channels:
            add = getattr(task.ai_channels, f"add_ai_{'current' if wired.reads == 'amperes' else 'voltage'}_chan")
            terminals = nidaqmx.constants.TerminalConfiguration[wired.terminals.upper()]
            add(wired.port, terminal_config=terminals, min_val=-wired.range, max_val=wired.range)
        task.timing.cfg_samp_clk_timing(rate, samps_per_chan=round(rate))
        theirs = np.atleast_2d(task.read(round(rate))).std(1) * [abs(wired.factor) for wired in rig.source.channels]
    assert ours == pytest.approx(theirs, rel=0.02, abs=0.01)
