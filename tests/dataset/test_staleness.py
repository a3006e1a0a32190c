import os
import shutil
from dataclasses import replace

import h5py
import pytest
from built_sets import QUICK, built, record

from nilmlab.daq import Recording
from nilmlab.schemas import Calibration, Lab, NamedSpan, labels_path


@pytest.fixture
def lab(tmp_path):
    lab = Lab(tmp_path / "project" / "lab", create=True)
    for seed in range(3):
        record(lab, f"r{seed}", [("kettle", 0.3, 1)], 1.5, seed)
    record(lab, "unreviewed", [], 0.5, 9, reviewed=[])
    return lab


@pytest.fixture(params=["with a snapshot", "without a snapshot"])
def any_set(request, lab):
    """A set without a snapshot knows its lab only by lying in it."""
    if request.param == "with a snapshot":
        return built(lab, **QUICK).path
    path = built(lab, "lab/set.h5", **QUICK).path
    with h5py.File(path, "r+") as file:
        file.attrs.pop("lab", None)
    return path


def edit(lab, name, change):
    with Recording(lab.recording_path(name)) as recording:
        recording.labels_file.update(lambda labels: labels.replace(**change(labels)))


def shorten(lab, name="r1"):
    edit(lab, name, lambda labels: {"labels": [replace(labels.labels[0], end=9000)]})


def remove(lab, name="r1"):
    lab.recording_path(name).unlink()
    labels_path(lab.recording_path(name)).unlink()


def record_again(lab):
    remove(lab)
    record(lab, "r1", [("kettle", 0.3, 1)], 1.5, 7)


def rename_kettle(lab):
    lab.settings_file.update(lambda old: old.replace(appliances=[old.appliances[0].replace(name="boiler")]))


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (shorten, "labels edited in r1"),
        (lambda lab: edit(lab, "r1", lambda _: {"day": "another"}), "labels edited in r1"),
        (lambda lab: edit(lab, "r1", lambda _: {"reviewed": []}), "labels edited in r1"),
        (lambda lab: edit(lab, "r1", lambda _: {"flags": [NamedSpan("look", 0, 900)]}), "labels edited in r1"),
        (lambda lab: edit(lab, "r1", lambda _: {"corrections": {"I": Calibration(gain=2)}}), "labels edited in r1"),
        (lambda lab: record(lab, "new", [("fan", 0, 1)], 1), "recordings added: new"),
        (remove, "recordings removed: r1"),
        (record_again, "recordings changed: r1"),
        (rename_kettle, "appliances renamed: kettle"),
    ],
)
def test_info_says_why_a_set_is_out_of_date(lab, any_set, cli, change, reason):
    assert cli.json("info", any_set)["out_of_date"] is False
    change(lab)
    about = cli.json("info", any_set)
    assert about["out_of_date"] is True
    assert [text.removesuffix(" to boiler") for text in about["changes"]] == [reason]
    assert f"set.h5 is out of date with its lab ({reason}" in cli("info", any_set).out


def test_touching_renaming_and_undoing_change_nothing(lab, any_set, cli):
    with Recording(lab.recording_path("r1")) as recording:
        original = recording.labels.labels
    shorten(lab)
    edit(lab, "r1", lambda _: {"labels": original})
    for path in lab.recordings_folder.glob("r*"):
        os.utime(path, (1e9, 1e9))
        path.rename(path.with_name(path.name.replace("r0", "first")))
    assert cli.json("info", any_set)["out_of_date"] is False


def test_notes_and_unused_appliances_change_nothing(lab, cli):
    path = built(lab, **QUICK).path
    edit(lab, "r1", lambda _: {"notes": "a cold day"})
    lab.settings_file.update(lambda old: old.replace(appliances=[*old.appliances, {"name": "fan"}]))
    assert cli.json("info", path)["out_of_date"] is False


def test_a_copy_of_both_is_compared_with_its_own_lab(lab, any_set, tmp_path, cli):
    copy = shutil.copytree(tmp_path / "project", tmp_path / "copy")
    copied_set = copy / any_set.relative_to(tmp_path / "project")
    shorten(lab)
    assert cli.json("info", copied_set)["changes"] == []
    shorten(Lab(copy / "lab"), "r2")
    assert cli.json("info", copied_set)["changes"] == ["labels edited in r2"]


def test_a_set_moved_beside_another_lab_is_never_compared_with_that_one(lab, tmp_path, cli):
    record(Lab(tmp_path / "other" / "lab", create=True), "r0", [("fan", 0, 1)], 1)
    moved = built(lab, **QUICK).path.rename(tmp_path / "other" / "set.h5")
    assert str(tmp_path).encode() not in moved.read_bytes()
    assert cli.json("info", moved)["out_of_date"] is None
    assert "lab was not found" in cli("info", moved).out


def test_a_damaged_lab_does_not_stop_info(lab, cli):
    path = built(lab, **QUICK).path
    lab.recording_path("r1").write_bytes(b"")
    assert cli.json("info", path)["changes"] == ["recordings changed: r1"]
    lab.settings_file.path.write_text("[[")
    assert cli.json("info", path)["out_of_date"] is None


def test_labels_that_kept_their_name_when_the_recording_was_renamed_are_followed(lab, cli):
    lab.recording_path("r1").rename(lab.recording_path("kettle"))
    path = built(lab, **QUICK).path
    shorten(lab, "kettle")
    assert cli.json("info", path)["changes"] == ["labels edited in kettle"]


def test_info_on_a_run_says_that_its_set_is_out_of_date(lab, tmp_path, cli):
    record(lab, "fan", [("fan", 0.3, 1)], 1.5, 5)
    path = built(lab, **QUICK).path
    cli("train", path, "-o", tmp_path / "run", "--epochs", 1)
    assert cli.json("info", tmp_path / "run")["out_of_date"] is False
    shorten(lab)
    assert "labels edited in r1" in cli("info", tmp_path / "run").out
    built(lab, **QUICK)
    assert cli.json("info", tmp_path / "run")["out_of_date"] is None, "that is no longer the run's set"


def test_an_export_does_not_say_where_the_lab_is(lab, tmp_path, cli):
    cli("export", built(lab, **QUICK).path, "-o", tmp_path / "out", "--format", "npz")
    assert not any(tmp_path.name.encode() in path.read_bytes() for path in (tmp_path / "out").iterdir())
