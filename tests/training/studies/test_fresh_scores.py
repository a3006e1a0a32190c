"""No score comes from other code or other samples than it says."""

import json
import os
import platform
import shutil
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import h5py
import pytest
from paper_sets import event_lab
from signals import add_recording
from training_sets import SINGLES, formula_set

import nilmlab
from nilmlab.dataset import build
from nilmlab.schemas import ConflictError, Lab
from nilmlab.schemas.study import Protocol, Row, Study, Table
from nilmlab.training import predict, run_study, train
from nilmlab.training.runs.folder import read_run

pytestmark = pytest.mark.slow

QUICK = {"report": False, "device": "cpu"}
BUDGET = {"seeds": 1, "epochs": 1, "device": "cpu"}


def study_of(*rows):
    table = Table(name="main", title="Main", metrics=("f1",), rows=rows or (Row(label="Ours", model="default"),))
    return Study(title="Study", protocols=(Protocol(label="Grouped"),), tables=(table,))


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    folder = tmp_path_factory.mktemp("set")
    build(event_lab(folder / "lab", days=3).root, folder / "set.h5")
    return folder / "set.h5"


def trainings(output):
    return {(path, path.stat().st_mtime_ns) for path in output.glob("trials/*/run.json")}


def upgrade_pytorch(monkeypatch):
    installed = metadata.version
    monkeypatch.setattr(metadata, "version", lambda name: "99" if name == "torch" else installed(name))


def test_runs_and_studies_record_versions(dataset, tmp_path):
    result = run_study(study_of(), dataset, tmp_path, **BUDGET)
    ((path, _),) = trainings(tmp_path)
    versions = read_run(path.parent).versions
    assert versions == result.versions
    assert (versions["python"], versions["torch"]) == (platform.python_version(), metadata.version("torch"))
    assert versions.keys() >= {"nilmlab", "source", "numpy", "scikit-learn"}
    assert versions["source"] in (tmp_path / "report.html").read_text("utf-8")


def test_a_study_trains_again_when_forced_or_after_an_upgrade_and_else_does_not(dataset, tmp_path, monkeypatch):
    def new_trainings(**options):
        before = trainings(tmp_path)
        run_study(study_of(), dataset, tmp_path, **BUDGET, **options)
        return len(trainings(tmp_path) - before)

    assert [new_trainings(), new_trainings(), new_trainings(force=True)] == [1, 0, 1]
    upgrade_pytorch(monkeypatch)
    assert new_trainings() == 1


def test_a_study_trains_again_when_the_sets_content_changes(dataset, tmp_path):
    copy = shutil.copy(dataset, tmp_path / "set.h5")
    run_study(study_of(), copy, tmp_path / "study", **BUDGET)
    with h5py.File(copy, "r+") as file:
        file["current"][:] = 0
    assert run_study(study_of(), copy, tmp_path / "study", **BUDGET).tables["main"].lines[0].scores["f1"].mean < 0.5


def test_a_study_scores_the_code_as_it_is_now(dataset, tmp_path):
    source, package = Path(nilmlab.__file__).parent, tmp_path / "code" / "nilmlab"
    for name in ("schemas", "daq", "dataset", "training", "workflows", "cli"):
        shutil.copytree(source / name, package / name)
    for name in ("__init__.py", "__init__.pyi", "__main__.py"):
        shutil.copy(source / name, package)
    study_of().save(tmp_path / "study.toml")

    def f1():
        command = [sys.executable, "-m", "nilmlab", "study", "study.toml", dataset, "-o", "out", "--json"]
        command += ["--seeds=1", "--epochs=3", "--device=cpu"]
        environment = os.environ | {"PYTHONPATH": str(package.parent)}
        printed = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, check=True).stdout
        return json.loads(printed)["tables"]["main"]["lines"][0]["scores"]["f1"]["mean"]

    assert f1() == 1
    with (package / "training" / "models" / "default.py").open("a") as file:
        file.write("\nHarmonicNetwork.embed = lambda self, *inputs: torch.zeros(len(inputs[0]), 256)\n")
    assert f1() < 0.5


def test_a_checkpoint_of_other_versions_is_not_used(dataset, tmp_path, monkeypatch):
    monkeypatch.setattr("nilmlab.training.engine.checkpoint.FIRST_SAVE_S", 0)
    with pytest.raises(ZeroDivisionError):
        train(dataset, tmp_path / "run", epochs=2, on_epoch=lambda _: 1 / 0, **QUICK)
    upgrade_pytorch(monkeypatch)
    epochs = []
    train(dataset, tmp_path / "run", epochs=2, on_epoch=epochs.append, **QUICK)
    assert [epoch.number for epoch in epochs] == [1, 2]


def test_train_and_study_say_that_a_set_is_out_of_date(cli, tmp_path):
    path = formula_set(tmp_path)
    assert not any("out of date" in note for note in train(path, tmp_path / "fresh", epochs=1, **QUICK).notes)
    add_recording(Lab(tmp_path / "lab"), "later", SINGLES, 3.5, seed=7)
    printed = cli("train", path, "-o", tmp_path / "run", "--epochs", 1).out
    notes = run_study(study_of(), path, tmp_path / "study", **BUDGET).notes
    page = (tmp_path / "run" / "report.html").read_text("utf-8")
    for text in (printed, page, read_run(tmp_path / "run").notes[-1], notes[0]):
        assert "set.h5 is out of date" in text
    assert cli("info", tmp_path / "run").out.count("out of date") == 1


def test_force_replaces_no_file_of_the_users_own(dataset, tmp_path):
    train(dataset, tmp_path / "run", epochs=1, **QUICK)
    recording = dataset.parent / "lab" / "recordings" / "day0.h5"
    writers = {
        "report.html": lambda folder: train(dataset, folder, epochs=1, force=True, **QUICK),
        "main.csv": lambda folder: run_study(study_of(), dataset, folder, force=True, **BUDGET),
        "timeline.csv": lambda folder: predict(tmp_path / "run", recording, folder, force=True),
    }
    for name, write in writers.items():
        (folder := tmp_path / Path(name).stem).mkdir()
        (folder / name).write_text("mine")
        with pytest.raises(ConflictError, match=name):
            write(folder)
        assert [path.read_text() for path in folder.iterdir()] == ["mine"]
        (folder / name).rename(folder / "notes.txt")
        write(folder)
        write(folder)
        assert (folder / "notes.txt").read_text() == "mine"
