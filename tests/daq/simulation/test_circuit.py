"""The circuit against textbook physics and against real recordings."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from bench_readings import bench_running, cycles_of, signals_of
from scipy.integrate import solve_ivp

from nilmlab.daq.simulation import Bench
from nilmlab.daq.simulation.catalogue import Designs
from nilmlab.schemas import Grid, Load
from nilmlab.schemas.simulator import SimulatedSettings

IDEAL = {"voltage_harmonics": {}, "source_resistance_ohm": 0, "source_inductance_mh": 0, "noise": 0}
PARTS = """
[appliances.probe]
states.element = { element = 1 }
states.diode = { element = "half_wave" }
states.motor = { motor = 1 }
states.bridge = { bridge = 1 }
states.pfc = { pfc = 1 }
[appliances.probe.units.1]
element = { kind = "element", power_w = 2000, wander = 0 }
motor = { kind = "motor", power_w = 500, power_factor = 0.6, third_harmonic = 0.1, wander = 0, inrush = 5 }
bridge = { kind = "rectifier", power_w = 200, reservoir_uf = 150, resistance_ohm = 4, choke_mh = 2, wander = 0 }
pfc = { kind = "pfc", power_w = 800, dead_band = 0.2, capacitor_uf = 10, wander = 0 }
"""


@pytest.fixture
def probe(tmp_path):
    (tmp_path / "parts.toml").write_text(PARTS)
    return lambda state, **changes: bench_running(
        f"probe:{state}", catalogue=tmp_path / "parts.toml", **IDEAL | changes
    )


def test_an_element_obeys_ohms_law(probe):
    voltage, current = signals_of(probe("element"), 0.2)
    np.testing.assert_allclose(current, voltage / (220**2 / 2000), atol=0.003)


def test_a_diode_gives_the_half_waves_fourier_series(probe):
    cycles = cycles_of(probe("diode"))
    peak_a = np.sqrt(2) * cycles.voltage_rms_v.mean() / (220**2 / 2000)
    mean, first, second, third = np.abs(cycles.current[:, 0, :4]).mean(0) / peak_a
    assert [mean, first * np.sqrt(2), second * np.sqrt(2), third] == pytest.approx(
        [1 / np.pi, 1 / 2, 2 / (3 * np.pi), 0], abs=0.002
    )


@pytest.mark.parametrize(("rate_hz", "grid"), [(11_500, Grid()), (4_000, Grid(voltage_v=120, frequency_hz=60))])
def test_a_motor_meets_its_rating_on_any_grid_after_its_inrush(probe, rate_hz, grid):
    bench = probe("motor", sample_rate_hz=rate_hz, grid=grid)
    start, steady = cycles_of(bench, 0.08), cycles_of(bench, after_s=1)
    assert rate_hz / np.mean(steady.end - steady.start) == pytest.approx(grid.frequency_hz, abs=0.06)
    assert steady.active_w.mean() == pytest.approx(500 * (steady.voltage_rms_v.mean() / grid.voltage_v) ** 2, rel=0.03)
    assert steady.reactive_var.mean() / steady.active_w.mean() == pytest.approx(0.8 / 0.6, rel=0.03)
    assert np.abs(steady.current[:, 0, 3] / steady.current[:, 0, 1]).mean() == pytest.approx(0.1, abs=0.01)
    assert 4 < start.current_rms_a[0, 0] / steady.current_rms_a.mean() < 6


def test_a_rectifier_matches_scipys_solution_of_its_equations(probe):
    bench = probe("bridge", sample_rate_hz=100_000)
    cycles = cycles_of(bench, 0.1, after_s=0.2)
    peak_v = np.sqrt(2) * cycles.voltage_rms_v.mean()

    def slopes(time_s, state):
        coil_a, reservoir_v = max(state[0], 0), state[1]
        across_v = abs(peak_v * np.sin(100 * np.pi * time_s)) - reservoir_v - 4 * coil_a
        return [across_v / 2e-3 if coil_a or across_v > 0 else 0, (coil_a - 200 / reservoir_v) / 150e-6]

    times = np.linspace(0.05, 0.06, 500, endpoint=False)
    pulse = solve_ivp(slopes, (0, 0.06), [0, peak_v], t_eval=times, max_step=2e-5).y[0].clip(0)
    expected = np.abs(np.fft.rfft([*pulse, *-pulse]))[1:16] * np.sqrt(2) / 1000
    np.testing.assert_allclose(np.abs(cycles.current[:, 0, 1:]).mean(0), expected, atol=0.02 * expected[0])


def test_a_corrected_rectifier_keeps_its_power_on_a_weak_grid_and_its_filter_leads(probe):
    cycles = cycles_of(probe("pfc", source_resistance_ohm=3), after_s=1)
    voltage_v = cycles.voltage_rms_v.mean()
    assert cycles.active_w.mean() == pytest.approx(800, rel=0.025)
    assert cycles.reactive_var.mean() == pytest.approx(-(voltage_v**2) * 100 * np.pi * 10e-6, rel=0.06)


def test_a_kettle_dips_the_voltage_by_its_current_times_the_source_resistance():
    settings = {"appliances": ["kettle"], "source_resistance_ohm": 0.5}
    idle, loaded = cycles_of(Bench(SimulatedSettings(**settings))), cycles_of(bench_running("kettle", **settings))
    dip_v = idle.voltage_rms_v.mean() - loaded.voltage_rms_v.mean()
    assert dip_v == pytest.approx(0.5 * loaded.current_rms_a.mean(), rel=0.02)


def test_the_grid_drifts_within_its_limits_and_has_the_harmonics_asked_for():
    bench = Bench(SimulatedSettings(sample_rate_hz=2_000, voltage_harmonics={5: (3, 90)}))
    cycles = cycles_of(bench, 120)
    frequency_hz = 2_000 * 50 / np.diff(cycles.start[::50])
    assert 0.01 < np.ptp(frequency_hz) < 0.11
    assert 0.2 < np.ptp(cycles.voltage_rms_v) < 4
    # Averaging over each sample's 0.5 ms takes 2.5% from the fifth harmonic.
    assert np.mean(cycles.voltage[:, 0, 5] / cycles.voltage[:, 0, 1]) == pytest.approx(0.03j * 0.975, abs=0.001)


def test_three_phases_are_a_third_of_a_turn_apart_and_share_a_three_phase_load():
    bench = bench_running("air_conditioner_heating#5:boost", grid=Grid(phases=3))
    cycles = cycles_of(bench, after_s=4)
    np.testing.assert_allclose(np.angle(cycles.voltage[..., 1].mean(0), deg=True), [0, -120, 120], atol=0.5)
    np.testing.assert_allclose(cycles.active_w.mean(0), (900 * 1.45 + 1050) / 3, rtol=0.1)


def test_single_phase_units_take_the_phases_in_turn():
    cycles = cycles_of(bench_running("kettle+rice_cooker", grid=Grid(phases=3)))
    np.testing.assert_allclose(cycles.active_w.mean(0), [1870, 710, 0], rtol=0.08, atol=1)


def test_a_worn_motor_draws_more_lags_more_and_distorts_more():
    new, worn = (cycles_of(bench_running("fridge", wear={"fridge": wear}), after_s=4) for wear in (0, 1))
    assert worn.active_w.mean() > 1.1 * new.active_w.mean()
    assert np.angle(worn.current[:, 0, 1].mean()) < np.angle(new.current[:, 0, 1].mean()) - 0.05
    assert np.abs(worn.current[:, 0, 3]).mean() > 1.4 * np.abs(new.current[:, 0, 3]).mean()


@pytest.mark.parametrize("appliance", Designs().by_name)
def test_every_unit_draws_its_parts_ratings_in_every_state_without_clipping(appliance):
    designs = Designs()
    watts = set()
    for unit in "12345":
        bench = Bench(SimulatedSettings(appliances=[f"{appliance}#{unit}"], seed=int(unit)))
        assert len(bench.loads) >= 2
        for load in bench.loads:
            bench.switch(load, True)
            assert np.abs(signals_of(bench, 2)[1]).max() < 79
            levels, parts = designs.by_name[appliance].states[load.state], designs.parts(load)
            rated_w = sum(
                parts[part].power_w * (0.5 if level == "half_wave" else level) for part, level in levels.items()
            )
            measured_w = cycles_of(bench).active_w.mean()
            # This adapter's series resistance takes nearly half of its power.
            if Load(appliance, unit) != Load("laptop", "2"):
                assert measured_w == pytest.approx(rated_w, rel=0.13)
            watts.add(measured_w)
    assert max(watts) > 1.3 * min(watts)


@pytest.mark.slow
def test_simulated_units_resemble_their_real_twins(real_data):
    benchmark = runpy.run_path(str(Path(__file__).parents[3] / "benchmarks" / "simulator_vs_real.py"))
    for dataset, appliance, name in benchmark["TWINS"]:
        _, real, simulated = benchmark["compare"](real_data / dataset.lower().replace("-", "_"), appliance, name)
        assert simulated.power_factor == pytest.approx(real.power_factor, abs=0.03), name
        assert simulated.thd == pytest.approx(real.thd, rel=0.1, abs=0.015), name
        assert simulated.crest_factor == pytest.approx(real.crest_factor, rel=0.15), name
