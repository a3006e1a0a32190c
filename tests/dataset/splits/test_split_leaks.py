"""Labs as they really grow: partly named, renamed, replayed and copied."""

import shutil

import pytest
from built_sets import QUICK, RATE, bench, built, groups_by_split, record, store

from nilmlab.daq import Recording, new_recording
from nilmlab.daq.sources.replay import ReplaySource
from nilmlab.dataset import import_files
from nilmlab.dataset.splits import stored_splits as memory
from nilmlab.schemas import InputError, Lab
from nilmlab.schemas.recipe import SplitRecipe
from nilmlab.schemas.rig import ReplaySettings
from nilmlab.schemas.set_info import known_recordings

FAN = [("fan", 0, 0.5)]


def add(lab, **places):
    """Record a take for each `name="house/day"`."""
    for name, place in places.items():
        house, day = place.split("/")
        record(lab, name, FAN, 0.5, seed=list(name.encode()), house=house, day=day)


def sides(samples):
    return dict(zip(samples.column("recording").tolist(), samples.column("split") == "test", strict=True))


def relabel(path, **fields):
    with Recording(path) as recording:
        recording.labels_file.update(lambda labels: labels.replace(**fields))


def test_a_house_that_was_not_typed_is_no_second_house(lab):
    add(lab, a="home/mon", b="home/tue", c="home/wed", d="/mon")
    samples = built(lab, **QUICK)
    assert samples.info.split_by == "day"
    for split in (SplitRecipe(by="house"), SplitRecipe(by="house", hold_out=("",))):
        with pytest.raises(InputError):
            samples.resplit(split)


def test_recordings_with_no_house_are_never_tested_nor_trained_on_a_test_day(lab):
    add(lab, a="home/mon", b="home/tue", c="flat/wed", d="flat/thu", same_day="/mon", unknown="/")
    samples = built(lab, split={"by": "house", "hold_out": ["Home"], "validation": 0}, **QUICK)
    assert sides(samples) == {"a": True, "b": True, "c": False, "d": False, "unknown": False}
    assert set(samples.info.dropped) == {"between splits"}
    assert any("give a house to unknown" in finding for finding in samples.info.audit.findings)
    assert [groups_by_split(fold, "house")["test"] for fold in samples.folds("house")] == [{"flat"}, {"home"}]


def test_two_spellings_are_one_day(lab):
    add(lab, a="/Été", b="/e\u0301te\u0301 ", c="/ÉTÉ")
    samples = built(lab, **QUICK)
    assert (samples.info.split_by, set(samples.column("day"))) == ("recording", {"Été"})
    with pytest.raises(InputError, match="too few groups to split by house"):
        list(samples.folds("house"))


def test_two_houses_share_no_day_by_having_one_name_for_it(lab):
    add(lab, a="home/1", b="flat/1")
    assert "day" not in built(lab, **QUICK).info.audit.shared


@pytest.mark.parametrize("by", ["day", "recording", "time"])
def test_renaming_moves_nothing(lab, by):
    add(lab, **{f"take{number}": f"/day{number}" for number in range(8)})
    before = built(lab, split={"by": by}, **QUICK).column("split").tolist()
    for path in lab.recording_paths():
        relabel(path, day=f"session of {path.stem}")
    for path in list(lab.recordings_folder.glob("take*")):
        path.rename(path.with_name(f"fan {path.name}"))
    assert built(lab, split={"by": by}, **QUICK).column("split").tolist() == before


def test_a_lab_that_falls_back_to_a_finer_grouping_is_told_so(lab):
    add(lab, a="/mon", b="/tue")
    assert built(lab, **QUICK).info.split_by == "day"
    add(lab, c="/", d="/", e="/")
    info = built(lab, **QUICK).info
    assert info.split_by == "recording"
    assert any('set by = "day"' in note for note in info.notes)


def test_a_small_test_share_still_holds_out_recordings(lab):
    record(lab, "long", [("fan", 0, 8)], 8)
    record(lab, "short", [("fan", 0, 0.1)], 0.1, seed=1)
    assert built(lab, split={"test": 0.01}, **QUICK).info.split_by == "recording"


def test_a_small_test_share_still_holds_out_one_of_few_houses(lab):
    add(lab, a="home/", b="flat/", c="shed/")
    info = built(lab, size=5, split={"test": 0.05}, **QUICK).info
    assert (info.split_by, info.splits["test"]) == ("house", 1)


def test_a_read_only_lab_builds_and_says_that_its_split_is_not_kept(lab, monkeypatch):
    def refuse(*arguments):
        raise PermissionError(13, "Permission denied")

    add(lab, a="/", b="/")
    monkeypatch.setattr(memory.DocumentFile, "update", refuse)
    assert any("cannot be kept" in note for note in built(lab, **QUICK).info.notes)


def replay(path, lab, name, **fields):
    source = ReplaySource(ReplaySettings(path=str(path), speed=0))
    with Recording(path) as original, new_recording(lab, name, source.header) as writer:
        writer.append(original.read_codes())
        writer.labels = original.labels.replace(recording_id=source.header.id, **fields)
    source.close()


@pytest.mark.parametrize("reviewed", [[], [(0, RATE // 4)]], ids=["unreviewed", "half reviewed"])
def test_a_replay_is_not_another_day(lab, reviewed):
    add(lab, first="/mon", second="/mon")
    replay(lab.recording_path("first"), lab, "2030-01-01", day="today")
    relabel(lab.recording_path("first"), reviewed=reviewed)
    samples = built(lab, **QUICK)
    assert (samples.info.split_by, set(samples.column("day"))) == ("recording", {"mon"})
    assert sides(samples)["2030-01-01"] != sides(samples)["second"]


@pytest.mark.parametrize("most", [None, 3])
def test_what_is_left_of_a_copy_goes_with_its_original(lab, most):
    for number in range(4):
        signals = bench([("fan", 0, 1)], 1, seed=number)[1]
        store(lab, f"take{number}", signals[:, 700:], [("fan", 0, 0.6)], reviewed=[(0, 6900)], day=f"day{number}")
        store(lab, f"again{number}", signals, [("fan", 0, 1)])
    samples = built(lab, max_per_stretch=most, **QUICK)
    tested = sides(samples)
    assert samples.info.split_by == "day"
    assert [tested[f"again{number}"] for number in range(4)] == [tested[f"take{number}"] for number in range(4)]
    held = groups_by_split(samples.resplit(SplitRecipe(by="recording")), "recording")["test"]
    assert held in [{f"take{number}", f"again{number}"} for number in range(4)]


def test_sources_are_recognised_in_another_lab_and_keep_their_credit(lab, tmp_path):
    rows = "\n".join(f"{volts},{amperes}" for volts, amperes in bench(FAN, 0.5)[1].T)
    (files := tmp_path / "files").mkdir()
    (files / "a.csv").write_text(f"V,I\n{rows}\n")
    (files / "manifest.csv").write_text(f"file,appliances,voltage,current,sample_rate,notes\na.csv,fan,V,I,{RATE},By X")
    lab.settings_file.update(lambda settings: settings.replace(licence="CC BY 4.0", citation="X, 2020"))
    other = Lab(shutil.copytree(lab.root, tmp_path / "other"))
    for each in (lab, other):
        import_files(each, [files])
    replay(lab.recording_path("a"), other, "b")
    add(other, c="/")
    info = built(lab, **QUICK).info
    others = built(other, include_simulated=True, **QUICK).info.sources
    assert [bool(known_recordings([info.sources[0]], [one])) for one in others] == [True, True, False]
    assert (info.licence, info.citation, info.sources[0].notes) == ("CC BY 4.0", "X, 2020", "By X")
