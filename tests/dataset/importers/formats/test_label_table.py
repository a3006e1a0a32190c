import numpy as np
import pytest
from edited_labels import draw, manifest, rename, state
from import_samples import imported, lines, refusal, stored, write
from killed_commands import states_after_kills

from nilmlab.daq import restore_labels
from nilmlab.dataset import export, import_files
from nilmlab.schemas import Lab


@pytest.fixture
def table(lab, tmp_path):
    import_files(lab, manifest(tmp_path / "in", "a.wav,kettle,0,2", "b.wav,kettle,0,2"))
    return lambda *rows, more="": write(
        tmp_path / "t.csv", "\n".join([f"recording,appliance,start_s,end_s{more}", *rows, ""])
    )


def test_force_replaces_imported_labels_and_keeps_drawn_ones(lab, table):
    draw(lab, "lamp", 5000, 6000)
    draw(lab, "fan", 7000, 8000)
    rows = table("a,iron,0,2,", "a,fan,7.5,9,", "a,,0,10,reviewed", more=",kind")
    report = import_files(lab, rows, force=True)
    assert state(lab) == ({"iron": (0, 2), "lamp": (5, 6), "fan": (7, 8)}, [(0, 8000), (9000, 10_000)])
    assert "'fan' from 7.50 s to 9.00 s" in report.conflicts[-1].reason


def test_a_drawn_label_can_be_corrected_in_an_exported_table(lab, table, tmp_path):
    draw(lab, "lamp", 5000, 6000)
    export(lab, tmp_path / "out", "labels")
    path = tmp_path / "out" / "labels.csv"
    path.write_bytes(path.read_bytes().replace(b"5.0,6.0", b"5.0,7.0"))
    import_files(lab, path, force=True)
    assert state(lab)[0] == {"kettle": (0, 2), "lamp": (5, 7)}


@pytest.mark.slow
def test_a_killed_table_changes_all_its_recordings_or_none(lab, table):
    copies = states_after_kills(lab, table("a,fan,3,4", "b,fan,3,4"))
    assert {tuple("fan" in state(copy, name)[0] for name in "ba") for copy in copies} == {(False,) * 2, (True,) * 2}


def test_idle_lists_and_old_names_make_no_classes(lab, table):
    rename(lab, "kettle", "boiler")
    import_files(lab, table("b,idle,2,3", "b,none,3,4", "b,fan#2+kettle,5,6"))
    assert state(lab, "b") == ({"fan#2": (5, 6), "boiler": (5, 6)}, [(0, 4000)])
    assert "line 2: 'fan & lamp' looks like a list" in refusal(lab, table("a,fan & lamp,3,4"))
    assert [one.name for one in Lab(lab).settings.appliances] == ["boiler", "fan"]


def test_an_unknown_column_is_refused_by_name(lab, table, tmp_path):
    assert "unknown column, 'speed'" in refusal(lab, table("a,fan,3,4,high", more=",speed"))
    assert "'on_s' (write 'start_s')" in refusal(
        lab, write(tmp_path / "u.csv", "recording,appliance,on_s,off_s\na,fan,3,4\n")
    )


def test_seconds_mean_recorded_time_in_options_and_in_tables(lab, tmp_path):
    time_s = np.r_[0:1000, 3000:6000] / 1000
    path = write(
        tmp_path / "gap.csv", "time (s),V,I\n" + lines("{:.3f},{:.2f},1.0", time_s, 325 * np.sin(314.16 * time_s))
    )
    imported(lab, path, appliances="kettle", start_s=3.25, end_s=3.75)
    import_files(lab, write(tmp_path / "t.csv", "recording,appliance,start_s,end_s\ngap,fan,3.25,3.75\n"))
    assert [(label.start, label.end) for label in stored(lab, "gap").labels.labels] == [(3250, 3750)] * 2


def test_deleting_a_row_of_an_exported_table_deletes_its_label(lab, table, tmp_path):
    draw(lab, "lamp", 5000, 6000)
    export(lab, tmp_path / "out", "labels")
    header, *rows = (tmp_path / "out" / "labels.csv").read_text("utf-8-sig").splitlines(keepends=True)
    path = write(tmp_path / "t.csv", header + "".join(row for row in rows if ",label," not in row))
    report = import_files(lab, path, force=True)
    assert state(lab) == ({}, [(0, 2000)])
    assert "a: the table changed or deleted 1 label made in the lab" in "".join(report.notes)
    restore_labels(lab, "a")
    assert state(lab)[0] == {"kettle": (0, 2), "lamp": (5, 6)}
