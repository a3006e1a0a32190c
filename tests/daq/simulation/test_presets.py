from collections import Counter, defaultdict
from itertools import pairwise

import numpy as np
import pytest

from nilmlab.daq import Recording, read_cycles, simulate
from nilmlab.daq.simulation import PRESETS, Bench
from nilmlab.schemas import Grid, InputError, Lab, stretches
from nilmlab.schemas.simulator import SimulatedSettings

TABLE_1 = (
    "fridge heater monitor air_purifier fan_heater television fan hair_dryer kettle battery_charger rice_cooker "
    "electric_cooker laptop air_conditioner_cooling air_conditioner_heating"
)


def recordings_of(lab):
    for path in Lab(lab).recording_paths():
        with Recording(path) as recording:
            yield recording


def test_the_labels_account_for_the_power_that_was_drawn(tmp_path):
    simulate(tmp_path / "lab")
    rated_w = {("kettle#1", "on"): 1870, ("kettle#1", "keep_warm"): 318, ("laptop#1", "on"): 34}
    rated_w |= {("laptop#1", "charging"): 60, ("fan#1", "speed_1"): 30, ("fan#1", "speed_2"): 42}
    rated_w |= {("fan#1", "speed_3"): 55}
    days, times = set(), []
    for recording in recordings_of(tmp_path / "lab"):
        assert recording.header.simulated
        assert recording.labels.scenarios
        days.add(recording.labels.day)
        times.append((start_s := recording.segments[0].start_ns / 1e9, start_s + recording.duration_s))
        for stretch in stretches(recording.labels, recording.segment_edges):
            measured_w = np.median(read_cycles(recording, stretch.start, stretch.end).active_w)
            assert measured_w == pytest.approx(sum(rated_w[ids] for ids in stretch.on), rel=0.1, abs=0.5)
            assert stretch.reviewed
    assert len(days) == 5
    assert all(first[1] < second[0] for first, second in pairwise(sorted(times)))


def test_a_seed_gives_the_same_lab_and_repeating_it_adds_nothing(tmp_path):
    first, _, again = (simulate(tmp_path / name, size=0.1) for name in ("a", "b", "a"))
    assert (again.recordings, again.skipped) == ((), len(first.recordings))
    for one, other in zip(recordings_of(tmp_path / "a"), recordings_of(tmp_path / "b"), strict=True):
        assert (one.header, one.labels, one.segments) == (other.header, other.labels, other.segments)
        np.testing.assert_array_equal(one.read_codes(), other.read_codes())
    assert len(simulate(tmp_path / "a", seed=1, size=0.1).recordings) == len(first.recordings)


def test_a_cancelled_run_leaves_whole_recordings_and_can_be_resumed(lab):
    def cancel(stage, done, total):
        if done > total / 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        simulate(lab, progress=cancel, size=0.1)
    kept = [recording.name for recording in recordings_of(lab)]
    assert len(list(lab.recordings_folder.glob("[!.]*"))) == 2 * len(kept) > 0
    resumed = simulate(lab, size=0.1)
    assert (resumed.skipped, len(resumed.recordings)) == (len(kept), 10 - len(kept))


def test_the_bench_is_on_the_labs_grid(lab):
    lab.settings_file.update(lambda settings: settings.replace(grid=Grid(voltage_v=120, frequency_hz=60, phases=3)))
    with Recording(lab.recording_path(simulate(lab, size=0.1).recordings[0])) as recording:
        cycles = read_cycles(recording)
    assert len(cycles) / recording.duration_s == pytest.approx(60, rel=0.01)
    assert cycles.voltage_rms_v.mean(0) == pytest.approx([120] * 3, rel=0.04)


def test_each_house_of_the_corpus_has_every_class_its_own_units_and_a_test_sets_worth_of_windows():
    windows, units, classes = Counter(), defaultdict(set), defaultdict(set)
    for take in PRESETS["corpus15"](SimulatedSettings(), 1.0):
        on = {}
        for (load, is_on, start), following in pairwise(take.commands):
            on[load.appliance] = is_on and load.state != "idle"
            units[take.house].add((load.appliance, load.unit))
            classes[take.day].add(load.appliance)
            # Allow each switching a second for its transient.
            windows[take.house] += any(on.values()) * ((following.at_sample - start - 11_500) // 2_300)
    assert len(windows) == 5
    assert min(windows.values()) > 1.15 * 14_945
    assert len(set.union(*units.values())) == 5 * 15
    assert all(names == set(TABLE_1.split()) for names in classes.values())


def test_the_corpus_lists_its_classes_in_the_papers_order(tmp_path):
    def stop_after_the_first(stage, done, total):
        if Lab(tmp_path).recording_paths():
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        simulate(tmp_path, "corpus15", progress=stop_after_the_first, size=0.01)
    assert [appliance.name for appliance in Lab(tmp_path).settings.appliances] == TABLE_1.split()


@pytest.mark.slow
def test_the_hour_has_300_events_and_most_happen_beside_another_load():
    (take,) = PRESETS["hour"](SimulatedSettings(sample_rate_hz=1_000), 1.0)
    bench = Bench(take.settings)
    for command in take.commands:
        bench.switch(*command)
    bench.render(take.samples)
    runs = bench.truth()
    events = {edge for run in runs for edge in (run.start, run.end)} - {take.samples}
    overlapping = [event for event in events if any(run.start < event < run.end for run in runs)]
    assert take.samples == 3_600_000
    assert len(overlapping) >= 300


def test_the_command_records_a_rigs_own_appliances(cli, tmp_path):
    rig = tmp_path / "rig.toml"
    rig.write_text('[source]\nkind = "simulated"\nappliances = ["monitor", "fan#2"]\ngrid.frequency_hz = 60\n')
    result = cli.json("simulate", tmp_path / "lab", "--rig", rig, "--size", 0.1)
    settings = Lab(tmp_path / "lab").settings
    assert len(result["recordings"]) == 10
    assert [appliance.units[0].id for appliance in settings.appliances] == ["monitor#1", "fan#2"]
    assert settings.grid.frequency_hz == 60
    assert "already had 10" in cli("simulate", tmp_path / "lab", "--rig", rig, "--size", 0.1).out


@pytest.mark.parametrize(("option", "value", "remedy"), [("--preset", "big", "corpus15"), ("--size", "1e9", "100")])
def test_the_command_refuses_a_mistake_and_writes_nothing(cli, tmp_path, option, value, remedy):
    assert remedy in cli.refusal("simulate", tmp_path / "lab", option, value)
    assert not (tmp_path / "lab").exists()


def test_an_edited_catalogue_gives_new_recordings(lab, tmp_path):
    settings = SimulatedSettings(catalogue=tmp_path / "own.toml", appliances=["iron"])
    design = '[appliances.iron]\nstates.on.plate = 1\nunits.1.plate = {{ kind = "element", power_w = {} }}'
    for power_w, skipped in ((1000, 0), (1000, 5), (1200, 0)):
        settings.catalogue.write_text(design.format(power_w))
        assert simulate(lab, size=0.1, settings=settings).skipped == skipped


def test_wear_goes_to_the_house_that_has_the_unit_or_is_refused(lab):
    worn = SimulatedSettings(wear={"fridge#2": 0.5})
    assert {take.house for take in PRESETS["corpus15"](worn, 1) if take.settings.wear} == {"house2"}
    with pytest.raises(InputError, match="no fridge#2 to wear"):
        simulate(lab, "small", settings=worn)


def test_simulating_again_after_a_rename_makes_no_second_appliance(tmp_path):
    simulate(tmp_path, size=0.05)
    lab = Lab(tmp_path)
    renamed = lab.settings_file.update(
        lambda old: old.replace(appliances=[one.replace(name=f"my {one.name}") for one in old.appliances])
    )
    simulate(tmp_path, seed=1, size=0.05)
    assert [one.name for one in Lab(tmp_path).settings.appliances] == [one.name for one in renamed.appliances]
