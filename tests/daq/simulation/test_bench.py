import subprocess
import sys
from itertools import islice

import numpy as np
import pytest
from bench_readings import bench_running, cycles_of, signals_of
from hypothesis import given
from hypothesis import strategies as st

from nilmlab.daq.simulation import Bench, TrueActivation
from nilmlab.daq.simulation.household import random_commands
from nilmlab.daq.sources import simulated
from nilmlab.daq.sources.simulated import SimulatedSource
from nilmlab.schemas import Grid, InputError, Load
from nilmlab.schemas.simulator import SimulatedSettings

RATE = 11_500
KETTLE = Load("kettle")
LAMP = """
[appliances.Lamp]
states = { on = { filament = 1 } }
units.desk.filament = { kind = "element", power_w = 60 }
"""


def busy_bench(**settings):
    bench = Bench(SimulatedSettings(thermostat_speed=1000, switchings_per_minute=60, submeter="kettle", **settings))
    for load, on, at_sample in islice(random_commands(bench), 20):
        bench.switch(load, on, at_sample // 20)
    return bench


@pytest.mark.slow
@given(st.lists(st.integers(0, 3_000), min_size=1, max_size=8), st.integers(0, 99), st.sampled_from([3_000, RATE]))
def test_codes_and_truth_do_not_depend_on_the_block_size(blocks, seed, rate_hz):
    whole, pieces = (busy_bench(seed=seed, sample_rate_hz=rate_hz, grid=Grid(phases=3)) for _ in range(2))
    np.testing.assert_array_equal(np.hstack([pieces.render(block) for block in blocks]), whole.render(sum(blocks)))
    assert pieces.truth() == whole.truth()


def test_another_seed_is_another_day():
    assert not np.array_equal(*(Bench(SimulatedSettings(seed=seed)).render(100) for seed in (0, 1)))


def test_current_flows_from_the_very_sample_of_the_event_to_that_of_the_next():
    bench = Bench(SimulatedSettings(noise=0))
    bench.switch(KETTLE, False, 2_345)
    bench.switch(KETTLE, True, 1_234)
    flowing = np.flatnonzero(bench.render(3_000)[1])
    assert (flowing[0], flowing[-1] + 1) == (1_234, 2_345)
    assert bench.truth() == [TrueActivation(KETTLE, 1_234, 2_345)]


def test_a_unit_is_in_one_state_and_an_air_conditioner_in_one_mode():
    cooling, heating = Load("air_conditioner_cooling", state="low"), Load("air_conditioner_heating")
    bench = Bench(SimulatedSettings())
    bench.switch(cooling, True, 10)
    bench.switch(Load("AIR_CONDITIONER_heating"), True, 20)
    bench.switch(cooling, False, 30)
    bench.render(40)
    assert bench.truth() == [TrueActivation(cooling, 10, 20), TrueActivation(heating, 20, 40)]


def test_a_kettle_boils_a_rice_cooker_keeps_warm_and_a_fridge_cycles():
    bench = bench_running("kettle+rice_cooker+fridge", thermostat_speed=1000)
    bench.render(5 * RATE)
    seconds = {}
    for load, start, end in bench.truth():
        seconds.setdefault(str(load), []).append((end - start) / RATE * 1000)
    assert seconds["kettle"] == pytest.approx([180], rel=0.2)
    assert seconds["rice_cooker"] == pytest.approx([1500], rel=0.2)
    assert sum(seconds["rice_cooker"] + seconds["rice_cooker:keep_warm"]) == pytest.approx(5000)
    assert seconds["fridge"][:3] == pytest.approx([600] * 3, rel=0.2)


def test_the_truth_follows_the_current_and_switching_off_stops_a_resting_thermostat():
    bench = bench_running("heater:high", thermostat_speed=1000, noise=0)
    bench.switch(Load("heater", state="high"), False, 3 * RATE)
    voltage, current = signals_of(bench, 4)
    truth = np.zeros(4 * RATE, bool)
    for _, start, end in bench.truth():
        truth[start:end] = True
    np.testing.assert_array_equal((current != 0)[np.abs(voltage) > 1], truth[np.abs(voltage) > 1])
    assert len(bench.truth()) > 5
    assert not truth[3 * RATE :].any()


def test_nothing_switches_itself_at_thermostat_speed_0():
    bench = bench_running("kettle", thermostat_speed=0, sample_rate_hz=1_000)
    bench.render(220_000)
    assert bench.truth() == [TrueActivation(KETTLE, 0, 220_000)]


def test_the_submeter_sees_its_unit_alone():
    bench = bench_running("kettle+laptop", submeter="laptop")
    voltage, mains, submeter = signals_of(bench, 1)[:, RATE // 2 :]
    assert bench.header.channels[2].submeter == "laptop#1"
    assert np.mean(voltage * submeter) == pytest.approx(34, rel=0.15)
    assert np.corrcoef(voltage, mains - submeter)[0, 1] > 0.99999


def test_an_idle_bench_shows_the_sensors_noise_and_offset():
    currents = np.array([signals_of(Bench(SimulatedSettings(seed=seed)), 0.1)[1] for seed in range(20)])
    assert currents.std(1).mean() == pytest.approx(0.004, rel=0.05)
    assert currents.mean(1).std() == pytest.approx(0.015, rel=0.4)


def test_wiring_faults_show_in_the_signal():
    assert cycles_of(bench_running("kettle", faults=["reversed_clamp"])).active_w.mean() < -1500
    straight, swapped = (bench_running("kettle", faults=faults).render(500) for faults in ([], ["swapped_channels"]))
    np.testing.assert_array_equal(swapped, straight[::-1])


@pytest.mark.parametrize(
    ("settings", "load", "message"),
    [
        ({"appliances": ["toaster"]}, KETTLE, "no appliance 'toaster'.*kettle"),
        ({"appliances": ["kettle#9"]}, KETTLE, "no kettle unit '9'"),
        ({}, Load("fan"), "no fan state 'on'.*speed_1"),
        ({"appliances": ["fan"]}, KETTLE, "kettle is not plugged"),
        ({"wear": {"kettle": 0.5}}, KETTLE, "kettle has no motor"),
        ({"appliances": ["kettle"], "wear": {"fan": 0.5}}, KETTLE, "fan is not plugged"),
        ({"speed": 1e-6}, KETTLE, "at least 0.1"),
    ],
)
def test_mistaken_settings_are_refused_with_the_remedy(settings, load, message):
    with pytest.raises(InputError, match=message):
        Bench(SimulatedSettings.checked(settings, "rig.toml")).switch(load, True)


def test_a_users_appliance_joins_the_built_in_ones(tmp_path):
    (tmp_path / "mine.toml").write_text(LAMP)
    bench = bench_running("lamp#desk+monitor", catalogue=tmp_path / "mine.toml")
    assert cycles_of(bench, after_s=1).active_w.mean() == pytest.approx(60 + 11.5, rel=0.06)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("{ filament = 1 }", "{ bulb = 1 }", "lacks the part 'bulb'"),
        ("{ filament = 1 }", "{}", "no state runs a part"),
        ("power_w = 60", "power_w = -60", "power_w"),
        ("power_w", "watts", "power_w' is missing"),
        ("states =", "thermostats.hot = { run_s = 5 }\nstates =", "state 'hot'"),
        ("states =", "thermostats.on = { run_s = 5, rest_s = 5, then = 'on' }\nstates =", "keep one"),
        ("states =", "mode_of = 'fan'\nstates =", "either units or mode_of"),
        ("Lamp", "'a+b'", "a\\+b"),
    ],
)
def test_a_mistaken_catalogue_is_refused_by_file_and_place(tmp_path, old, new, message):
    (tmp_path / "mine.toml").write_text(LAMP.replace(old, new))
    with pytest.raises(InputError, match=f"mine.toml.*{message}"):
        Bench(SimulatedSettings(catalogue=tmp_path / "mine.toml"))


def test_a_free_source_switches_by_itself_and_a_guided_one_does_not():
    free, guided = (SimulatedSource(SimulatedSettings(speed=0, switchings_per_minute=60)) for _ in range(2))
    guided.switches_at_random = False
    blocks = [(free.read(), guided.read())[0] for _ in range(100)]
    assert [block.start_ns is not None for block in blocks] == [True] + [False] * 99
    assert len(free.bench.truth()) >= 3
    assert not guided.bench.truth()


def test_the_source_keeps_to_the_clock(monkeypatch):
    now_s = [0.0]
    monkeypatch.setattr(simulated.time, "monotonic", lambda: now_s[0])
    monkeypatch.setattr(simulated.time, "sleep", lambda seconds: now_s.insert(0, now_s[0] + seconds))
    source = SimulatedSource(SimulatedSettings(speed=2))
    samples = sum(source.read().codes.shape[1] for _ in range(30))
    assert now_s[0] == pytest.approx(samples / RATE / 2)


def test_the_settings_load_without_numpy():
    code = "import sys, nilmlab.schemas.simulator; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
