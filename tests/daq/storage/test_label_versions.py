import shutil
import time

import pytest
from edited_labels import draw, edit, manifest, state
from import_samples import stored, write

from nilmlab.daq import Recording
from nilmlab.dataset import import_files
from nilmlab.schemas import InputError, Label


@pytest.fixture(autouse=True)
def folder(lab, tmp_path):
    import_files(lab, manifest(tmp_path / "in", "a.wav,kettle,0,2", "b.wav,kettle,0,2"))
    return tmp_path / "in"


def versions(cli, lab, description=""):
    return [one for one in cli.json("restore", lab.root, "a")["versions"] if description in one["description"]]


def test_a_restore_that_was_killed_can_be_repeated_with_the_same_number(cli, lab):
    drawn = draw(lab, "fan", 3000, 4000)
    edit(lab, labels=())
    with Recording(lab.recording_path("a")) as recording:
        recording.labels_file.history.keep("restore")  # The last step before the labels file is replaced.
    cli("restore", lab.root, "a", 1)
    assert stored(lab, "a").labels == drawn


def test_a_restore_brings_back_an_earlier_version_and_can_be_undone(cli, lab):
    drawn = draw(lab, "fan", 3000, 4000)
    emptied = edit(lab, labels=(), day="tue")
    assert "2 labels, 2.0 s reviewed" in cli("restore", lab.root, "a").out
    shutil.rmtree(lab.cache_folder, ignore_errors=True)
    for expected in (drawn, emptied):
        cli("restore", lab.root, "a", 1)
        assert stored(lab, "a").labels == expected
    assert "give a number from 1 to 5" in cli.refusal("restore", lab.root, "a", 6)


def test_the_labels_from_before_a_forced_import_fit_the_new_recording(cli, lab, folder):
    import_files(lab, manifest(folder, "a.wav,fan,0,5", scale=10), force=True)
    cli("restore", lab.root, "a", 1)
    assert state(lab) == ({"kettle": (0, 2)}, [(0, 2000)])


@pytest.mark.parametrize("damage", ["cut", "empty", "foreign", "deleted"])
def test_the_last_saved_labels_outlast_damage_to_their_file(cli, lab, damage):
    drawn, path = draw(lab, "fan", 3000, 4000), lab.recordings_folder / "a.labels.json"
    if damage == "deleted":
        path.unlink()
    else:
        other = path.with_name("b.labels.json").read_bytes()
        path.write_bytes({"cut": other[:50], "empty": b"", "foreign": other}[damage])
        with pytest.raises(InputError, match=r'nilmlab restore ".*lab" "a"'):
            stored(lab, "a")
    cli("restore", lab.root, "a", 1)
    assert stored(lab, "a").labels == drawn
    if damage != "deleted":
        assert "choose another" in cli.refusal("restore", lab.root, "a", 1)


def test_small_edits_are_thinned_and_displace_no_version_from_before_a_bulk_change(cli, lab, tmp_path):
    import_files(lab, write(tmp_path / "t.csv", "recording,appliance,start_s,end_s\na,fan,3,4\n"), force=True)
    many = edit(lab, labels=[Label("fan#1", "on", start, start + 1) for start in range(0, 100, 2)])
    edit(lab, labels=[Label("kettle#1", "on", label.start, label.end) for label in many.labels])
    for number in range(60):
        edit(lab, notes=str(number))
    assert len(versions(cli, lab)) < 20
    cli("restore", lab.root, "a", versions(cli, lab, "large edit")[0]["number"])
    assert stored(lab, "a").labels == many
    cli("restore", lab.root, "a", versions(cli, lab, "table")[0]["number"])
    assert state(lab)[0] == {"kettle": (0, 2)}


def test_the_first_version_of_each_recent_day_is_kept(cli, lab, monkeypatch):
    for day in range(1, 4):
        for number in range(15):
            monkeypatch.setattr(time, "time_ns", lambda now=(day * 86_400 + number * 600) * 10**9: now)
            edit(lab, reviewed=[(0, 1000 * day + number)])
    assert {2.0, 1.014, 2.014} <= {one["reviewed_s"] for one in versions(cli, lab, "edit")}
    assert len(versions(cli, lab, "edit")) == 13


def test_a_version_that_needs_a_deleted_appliance_is_refused(cli, lab):
    draw(lab, "fan", 3000, 4000)
    edit(lab, labels=())
    lab.settings_file.update(lambda settings: settings.replace(appliances=settings.appliances[:1]))
    assert "'fan#1'" in cli.refusal("restore", lab.root, "a", 1)


def test_a_recording_that_was_renamed_alone_keeps_its_labels(lab, folder):
    shutil.copy(lab.recording_path("b"), lab.recording_path("b - Copy"))
    lab.recording_path("a").rename(lab.recording_path("tea"))
    draw(lab, "fan", 3000, 4000, "tea")
    import_files(lab, manifest(folder, "a.wav,kettle,0,2", scale=10), force=True)
    assert (state(lab, "tea")[0], state(lab, "b - Copy")[0]) == ({"kettle": (0, 2), "fan": (3, 4)}, {})
