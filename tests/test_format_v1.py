"""The files in format_v1 were written by the first version. Every later one must open them; never regenerate them."""

import shutil
import tomllib
from pathlib import Path

import numpy as np
import pytest

from nilmlab.daq import Recording, load_rig, read_cycles
from nilmlab.dataset import SampleSet, build
from nilmlab.schemas import Campaign, Lab, Load, NamedSpan, load_recipe
from nilmlab.training import Run, evaluate


@pytest.fixture(autouse=True)
def stored(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(Path(__file__).parent / "format_v1", tmp_path / "v1"))


def test_the_lab_opens_whole():
    lab = Lab("lab")
    with Recording(lab.recording_path("day2")) as recording:
        labels, (first, second) = recording.labels, recording.segments
        kettle_alone = read_cycles(recording, 1700, 4700)
    assert (first.end, second.end, second.start_ns - first.start_ns) == (9600, 12_800, 60 * 10**9)
    assert kettle_alone.active_w == pytest.approx(220 * 8, rel=0.002)
    assert {lab.settings.load_of(label.unit, label.state): (label.start, label.end) for label in labels.labels} == {
        Load("水壶"): (1600, 8000),
        Load("fan", state="speed_1"): (4800, 12_800),
    }
    assert (labels.house, labels.day, labels.reviewed) == ("bench", "day 2", ((0, 12_800),))
    assert labels.scenarios == (NamedSpan("breakfast", 0, 9600),)


def test_the_settings_files_open():
    assert load_recipe("recipe.toml").cycles == 5
    assert load_rig("rig.toml").source.kind == "simulated"
    assert len(Campaign.load("scenario.toml").scenarios) == 3


def test_a_file_of_version_1_is_saved_again_as_the_version_that_it_then_is():
    load_recipe("recipe.toml").save("again.toml")
    assert tomllib.loads(Path("again.toml").read_text())["format_version"] == 2
    assert load_recipe("again.toml") == load_recipe("recipe.toml")


def test_the_dataset_opens_and_the_lab_keeps_its_split():
    build("lab", "again.h5", "recipe.toml")
    with SampleSet("set.h5", "test") as old, SampleSet("again.h5", "test") as new:
        assert set(old.column("day")) == set(new.column("day"))
        voltage, current, targets = old.read()
    assert old.info.classes == ("水壶", "fan")
    assert (voltage * current).mean((1, 2, 3)) == pytest.approx(targets @ [1760, 88 * np.cos(0.7)], abs=3)


def test_the_run_gives_the_probabilities_that_it_stored():
    saved = np.load("run/predictions.npz")
    with SampleSet("set.h5") as samples:
        voltage, current, _ = samples.read(saved["indices"])
    assert Run("run")(voltage, current) == pytest.approx(saved["probabilities"], abs=1e-4)
    assert evaluate("run", "lab").f1_macro > 0.95
