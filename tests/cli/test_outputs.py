"""What every command that writes has in common: a full disk, and files that not even --force replaces."""

import shutil

import numpy as np
import pytest
from built_sets import RATE, bench, record
from failing_writes import contents, with_file_size_limit

from nilmlab.dataset import build
from nilmlab.schemas import Lab
from nilmlab.training import train

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("made")
    lab = Lab(folder / "lab", create=True)
    for number in range(6):
        record(lab, f"r{number}", [(["kettle", "fan"][number % 2], 0, 1.2)], 1.2, seed=number)
    build(lab, folder / "set.h5")
    train(folder / "set.h5", folder / "run", epochs=1)
    signals = bench([("kettle", 0, 2)], 2, seed=9)[1]
    columns = np.column_stack([np.arange(signals.shape[1]) / RATE, *signals])
    np.savetxt(folder / "new.csv", columns, delimiter=",", header="time,voltage,current", comments="")
    return folder


@pytest.fixture
def folder(made, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(made, tmp_path / "copy"))
    return tmp_path / "copy"


@pytest.mark.parametrize(
    "command",
    [
        "import lab new.csv",
        "import new/lab new.csv",
        "import new/lab lab",
        "simulate new/lab",
        "demo demo",
        "build lab -o set.h5 --seed 1 --force",
        "export lab -o new/out --format archive",
        "export lab -o new/out --format nilmtk",
        "export set.h5 -o new/out --format npz",
        "export set.h5 -o new/out --format parquet",
        "train set.h5 -o run --epochs 1 --seed 1 --force",
    ],
)
def test_a_full_disk_ends_in_one_sentence_and_leaves_nothing(folder, command):
    before = contents(folder)
    done = with_file_size_limit(8_000, *command.split())
    assert done.returncode == 2, done.stderr
    [sentence] = [line for line in done.stderr.splitlines() if "%" not in line and not line.startswith("Epoch")]
    assert "disk is full" in sentence
    assert ".partial" not in sentence
    assert contents(folder) == before


@pytest.mark.parametrize(
    "command",
    [
        "evaluate run lab -o FILE",
        "devices --example ni-usb -o FILE",
        "scenario lab FILE --loads kettle",
        "build lab -o FILE",
    ],
)
@pytest.mark.parametrize("name", ["lab/recordings/r0.h5", "lab/recordings/r0.labels.json", "lab/lab.toml", "moved.h5"])
def test_force_replaces_no_recording_or_labels(folder, cli, command, name):
    shutil.copy("lab/recordings/r1.h5", "moved.h5")
    before = contents(folder)
    assert name.rpartition("/")[2] in cli.refusal(*command.replace("FILE", name).split(), "--force")
    assert contents(folder) == before


@pytest.mark.parametrize("command", ["evaluate run lab -o FILE", "devices --example ni-usb -o FILE"])
@pytest.mark.parametrize("name", ["set.h5", "new.csv", "run/run.json"])
def test_force_replaces_no_file_of_another_kind(folder, cli, command, name):
    before = contents(folder)
    assert "another kind of file" in cli.refusal(*command.replace("FILE", name).split(), "--force")
    assert contents(folder) == before
