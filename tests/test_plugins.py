"""The package of docs/extending.md, installed with pip and used through the command line."""

import json
import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from signals import add_recording

from nilmlab.daq import Recording
from nilmlab.dataset import build, import_files
from nilmlab.schemas import Lab

pytestmark = pytest.mark.slow

PAGE = (Path(__file__).parents[1] / "docs" / "extending.md").read_text("utf-8")
FILES = {
    name or "pyproject.toml": text
    for name, text in re.findall(r"^```(?:py|toml)\n(?:# (\S+)\n)?(.*?)^```", PAGE, re.DOTALL | re.MULTILINE)
}
FAULTY = {
    "pyproject.toml": """
[project]
name = "faulty"
version = "1"
[project.entry-points]
"nilmlab.models" = { absent = "no_such_module:MODEL" }
"nilmlab.sources" = { absent = "no_such_module:Source", floats = "faulty:Floats" }
[project.entry-points."nilmlab.importers"]
absent = "no_such_module:IMPORTER"
npy = "no_such_module:IMPORTER"
number = "faulty:NUMBER"
blind = "faulty:BLIND"
crashing = "faulty:CRASHING"
""",
    "faulty.py": """
from bench_source import HeaterSource
from nilmlab.dataset import Importer

NUMBER = 3
BLIND = Importer(lambda path: 1 / 0, None)
CRASHING = Importer.for_files(lambda path, options: {}["rate"], ".bad")

class Floats(HeaterSource):
    def __init__(self, settings):
        super().__init__(settings)
        self.header = self.header.replace(dtype="int16")
""",
}


def install(files, folder):
    for name, text in files.items():
        (folder / name).write_text(text, "utf-8")
    options = ["--quiet", "--no-index", "--no-deps", "--no-build-isolation", "--disable-pip-version-check"]
    subprocess.run([sys.executable, "-m", "pip", "install", *options, "--target", folder / "site", folder], check=True)
    return folder / "site"


def command_line(*sites):
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sites))}

    def run(*arguments, status=0):
        command = [sys.executable, "-m", "nilmlab", *map(str, arguments), "--json"]
        done = subprocess.run(command, env=environment, capture_output=True, encoding="utf-8")
        assert done.returncode == status, done.stderr
        assert "Traceback" not in done.stderr
        return json.loads(done.stdout) if done.stdout else done.stderr.strip().splitlines()[-1]

    return run


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    return install(FILES, tmp_path_factory.mktemp("package"))


@pytest.fixture(scope="module")
def with_faulty(site, tmp_path_factory):
    return command_line(site, install(FAULTY, tmp_path_factory.mktemp("faulty")))


@pytest.fixture
def nilmlab(site):
    return command_line(site)


def raw_file(path, volts=2):
    np.tile(np.array([50 * volts, 3000], "<i2"), 500).tofile(path)
    return path


def rig_file(folder, old="", new=""):
    (folder / "heater.toml").write_text(FILES["heater.toml"].replace(old, new))
    return folder / "heater.toml"


def test_an_installed_model_trains_and_evaluates(nilmlab, lab, tmp_path):
    for day in range(5):
        add_recording(lab, f"day{day}", [("kettle", 0, 2), ("fan", 2, 4)], 4, seed=day, day=str(day))
    build(lab, tmp_path / "set.h5")
    nilmlab("train", tmp_path / "set.h5", "-o", tmp_path / "run", "--model", "neighbours")
    assert nilmlab("evaluate", tmp_path / "run", lab.root)["f1_macro"] > 0.95


def test_an_installed_importer_is_recognised_and_can_be_named(nilmlab, lab, tmp_path):
    nilmlab("import", lab.root, raw_file(tmp_path / "found.raw", 2))
    nilmlab("import", lab.root, raw_file(tmp_path / "named.bin", 5), "--format", "raw")
    for name, volts in (("found", 2), ("named", 5)):
        with Recording(lab.recording_path(name)) as recording:
            assert recording.read() == pytest.approx(np.tile([[volts], [3]], 500))


def test_an_importer_object_also_reads_the_files_of_a_manifest(lab, tmp_path):
    (tmp_path / "importer.py").write_text(FILES["bench_importer.py"])
    raw_file(tmp_path / "kettle.raw")
    (tmp_path / "manifest.csv").write_text("file,appliances\nkettle.raw,kettle\n")
    report = import_files(lab, tmp_path / "manifest.csv", importer=runpy.run_path(tmp_path / "importer.py")["RAW"])
    assert [(one.name, one.samples, one.labels) for one in report.imported] == [("kettle", 500, 1)]


def test_an_installed_source_is_checked_and_recorded_and_its_lab_opens_without_it(nilmlab, cli, tmp_path):
    rig = rig_file(tmp_path)
    assert nilmlab("check", "--rig", rig)["readings"][0]["active_w"] == pytest.approx(1500, rel=1e-3)
    nilmlab("record", tmp_path / "lab", "--rig", rig, "--seconds", 0.5)
    rig.rename(tmp_path / "lab" / "rig.toml")
    assert [one["samples"] for one in cli.json("info", tmp_path / "lab")["recordings"]] == [5000]
    with Recording(*Lab(tmp_path / "lab").recording_paths()) as recording:
        assert recording.read().prod(0).mean() == pytest.approx(1500, rel=1e-3)
        assert recording.header.source["rig"]["source"] == {"kind": "heater", "power_w": 1500}
    assert "'heater'; install the package" in cli.refusal("check", tmp_path / "lab")
    mistaken = rig_file(tmp_path, "power_w", "power")
    assert "heater.toml: 'power' is not a known setting" in nilmlab("check", "--rig", mistaken, status=2)


def test_broken_importers_are_named_and_stop_no_other(with_faulty, lab, tmp_path):
    np.save(tmp_path / "array.npy", np.ones((100, 2)))
    (tmp_path / "one.bad").touch()
    files = tmp_path / "array.npy", tmp_path / "one.bad", raw_file(tmp_path / "kettle.raw")
    report = with_faulty("import", lab.root, *files, "--sample-rate", 12_800, status=2)
    assert [one["name"] for one in report["imported"]] == ["array", "kettle"]
    assert "'crashing' of the package faulty cannot be used (KeyError: 'rate')" in report["failed"][0]["reason"]
    assert sorted(sentence.split("'")[1] for sentence in report["warnings"]) == ["absent", "blind", "number"]


@pytest.mark.parametrize(("kind", "words"), [("absent", "no_such_module"), ("floats", "its blocks are not int16")])
def test_a_broken_source_is_named_and_records_nothing(with_faulty, lab, tmp_path, kind, words):
    sentence = with_faulty("record", lab.root, "--rig", rig_file(tmp_path, "heater", kind), "--seconds", 1, status=2)
    assert f"The source '{kind}' of the package faulty" in sentence
    assert words in sentence
    assert not lab.recording_paths()


def test_a_broken_model_is_named(with_faulty, lab, tmp_path):
    add_recording(lab, "bench", [("kettle", 0, 5), ("fan", 5, 10)], 10)
    build(lab, tmp_path / "set.h5")
    sentence = with_faulty("train", tmp_path / "set.h5", "-o", tmp_path / "run", "--model", "absent", status=2)
    assert "The model 'absent' of the package faulty cannot be used" in sentence
