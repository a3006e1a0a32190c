"""One house or day under several spellings."""

import pytest
from built_sets import QUICK, built, groups_by_split, record

from nilmlab.schemas.set_info import SplitFile


def add(lab, field, *names):
    for number, name in enumerate(names):
        record(lab, f"take{number}", [("fan", 0, 0.2)], 0.2, seed=number, **{field: name})


@pytest.mark.parametrize(
    ("field", "spellings"),
    [
        ("day", ["2024-02-13", "2024/2/13", "13.02.2024", "2/13/24", "20240213", "240213", "2024年2月13日", "45335"]),
        ("day", ["2024-02-13", "13 Feb 2024", "Tuesday, February 13th, 2024", "13-Feb-24", "Feb 13", "13Feb2024"]),
        ("day", ["2024-02-13", "2024-02-13 00:00:00", "2024-02-13T09:30:00+01:00", "13/02/2024 2:15 PM"]),
        ("day", ["03/02/2024", "2024-03-02", "2024-02-03"]),
        ("day", ["Day 1", "day_01", "DAY1", "1", "01", "1.0"]),
        ("day", ["2024-02-13 evening", "13.2.2024_Evening"]),
        ("house", ["House 1", "house_1", " HOUSE-01", "house1", "1", "１"]),
        ("house", ["Müller's flat", "mullers_flat", "MullersFlat"]),
    ],
)
def test_spellings_of_one_name_are_one_group(lab, field, spellings):
    add(lab, field, *spellings, "another")
    samples = built(lab, **QUICK)
    assert (samples.info.split_by, set(samples.column(field))) == (field, {spellings[0], "another"})


@pytest.mark.parametrize(
    ("field", "names"),
    [
        ("day", ["2024-01-11", "2024-11-01", "2023-01-11", "2024-01-11 evening", "2024-01-11_2", "2024-13-45"]),
        ("day", ["0212_1400", "0212_1500", "1-2", "2-1", "12", "mon", "tue", "may", "9" * 30, "*", "?"]),
        ("house", ["house 1", "house 11", "house 1.1", "house 1a", "flat 1", "house", "東", "西", "कम", "काम"]),
    ],
)
def test_different_names_stay_apart(lab, field, names):
    add(lab, field, *names)
    assert set(built(lab, **QUICK).column(field)) == set(names)


def test_a_group_is_held_out_under_any_spelling(lab):
    add(lab, "day", "2024-02-01", "2024-02-02", "2024-02-03")
    samples = built(lab, split={"by": "day", "hold_out": ["2 Feb 2024"]}, **QUICK)
    assert groups_by_split(samples, "day")["test"] == {"2024-02-02"}


def test_a_stored_split_is_kept_but_for_a_day_that_it_had_on_both_sides(lab, tmp_path):
    stored = {"2024-02-01": False, "2024/2/1": True, "2024/2/2": True, "3 Feb 2024": False, "2024-02-04": False}
    SplitFile(by="day", test=stored).save(file := tmp_path / "split.json")
    add(lab, "day", "2024-02-01", "2024/2/1", "2024-02-02", "2024-02-03", "2024-02-04")
    samples = built(lab, split={"file": str(file)}, **QUICK)
    assert groups_by_split(samples, "recording")["test"] == {"take2"}
    assert any("both trained and tested on 2024-02-01" in note for note in samples.info.notes)
    again = built(lab, split={"file": str(file)}, **QUICK)
    assert groups_by_split(again, "recording")["test"] == {"take2"}
    assert not any("both trained" in note for note in again.info.notes)
