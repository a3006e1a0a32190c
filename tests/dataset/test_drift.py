import numpy as np
import pytest
from signals import add_signals, mains_angle, wave

from nilmlab.daq import Bench, new_recording
from nilmlab.dataset import health, import_files
from nilmlab.schemas import Label, Load, SimulatedSettings

MOTORS = [Load("fan", state="speed_3"), Load("fridge")]


def record_day(lab, day, wear):
    bench = Bench(SimulatedSettings(seed=day, appliances=("fan", "fridge"), wear={"fridge": wear}))
    rate = round(bench.header.sample_rate_hz)
    for load, on_s, off_s in zip(MOTORS, (2, 8), (14, 20), strict=True):
        bench.switch(load, True, on_s * rate)
        bench.switch(load, False, off_s * rate)
    with new_recording(lab, f"day{day}", bench.header) as writer:
        writer.append(bench.render(23 * rate), day * 86_400 * 10**9)
        ids = lab.register(MOTORS)
        labels = [Label(*ids[load], start, end) for load, start, end in bench.truth()]
        writer.labels = writer.labels.replace(labels=labels)


def verdicts(lab):
    return {result.load: result.verdict for result in health(lab)}


@pytest.mark.slow
def test_a_worn_motor_is_flagged_and_the_healthy_one_beside_it_is_not(lab, cli):
    record_day(lab, 1, wear=0)
    assert set(verdicts(lab).values()) == {"too few sessions"}
    for day in range(2, 12):
        record_day(lab, day, wear=0)
        assert set(verdicts(lab).values()) == {"steady"}
    record_day(lab, 12, wear=0.5)
    assert verdicts(lab) == {"fridge": "drifted", "fan:speed_3": "steady"}
    assert "drifted" in cli("health", lab.root).out


def test_a_day_of_high_voltage_is_no_drift(lab):
    (ids,) = lab.register([Load("heater")]).values()
    for day, volts in enumerate((220, 221, 240)):
        voltage = wave({1: (volts, 0)}, mains_angle(0.5))
        add_signals(lab, f"day{day}", np.array([voltage, voltage / 40]), labels=[Label(*ids, 0, len(voltage))])
    assert verdicts(lab) == {"heater": "steady"}


@pytest.mark.slow
def test_real_appliances_raise_no_alarm_across_sessions(tmp_path, real_data):
    import_files(tmp_path / "lab", real_data / "tabanelli")
    results = health(tmp_path / "lab")
    assert len(results) >= 10
    assert {result.verdict for result in results} == {"steady"}


def test_a_voltage_that_changes_within_a_day_is_no_drift(lab):
    ids = lab.register([Load("heater"), Load("lamp")])
    for day, volts_by_load in enumerate([(220, 220), (221, 221), (240, 220)]):
        for load, volts in zip(ids, volts_by_load, strict=True):
            voltage = wave({1: (volts, 0)}, mains_angle(0.5))
            add_signals(lab, "take", [voltage, voltage / 40], labels=[Label(*ids[load], 0, len(voltage))], day=str(day))
    assert verdicts(lab) == {"heater": "steady", "lamp": "steady"}
