"""`import --force` corrects what the import gave, and leaves what a person did."""

import shutil

import pytest
from edited_labels import draw, edit, files_in, imported_without_history, manifest, rename, resize, state
from import_samples import imported, lines, stored, write
from killed_commands import states_after_kills

from nilmlab.daq import restore_labels
from nilmlab.dataset import import_files
from nilmlab.schemas import ImportOptions, Lab, NamedSpan

ROWS = ("a.wav,none,0,2.125", "a.wav,kettle,2.125,5", "a.wav,fan,5,8")
EDITS = {
    "resize": lambda lab: resize(lab, "kettle#1", start=2500),
    "deletion": lambda lab: edit(lab, change=lambda labels: labels.edited(remove=labels.labels[:1])),
    "all deleted": lambda lab: edit(lab, labels=(), reviewed=()),
    "review": lambda lab: edit(lab, reviewed=[(0, 10_000)]),
    "review taken back": lambda lab: edit(lab, reviewed=[(0, 3000)]),
    "details": lambda lab: edit(lab, day="tue", house="flat", notes="Loose plug.", polarity="reversed"),
    "day cleared": lambda lab: edit(lab, day=""),
    "flag": lambda lab: edit(lab, flags=[NamedSpan("odd", 1, 2)], scenarios=[NamedSpan("tea", 0, 9)]),
    "rename": lambda lab: rename(lab, "kettle", "boiler"),
}


@pytest.fixture(params=[import_files, imported_without_history])
def folder(request, lab, tmp_path):
    request.param(lab, manifest(tmp_path / "in", *ROWS))
    return tmp_path / "in"


@pytest.mark.parametrize("kind", EDITS)
def test_a_corrected_scale_undoes_no_edit(lab, folder, kind):
    EDITS[kind](lab)
    before, settings = stored(lab, "a"), Lab(lab).settings
    for scale in (10, 20):
        import_files(lab, manifest(folder, *ROWS, scale=scale), force=True)
        after = stored(lab, "a")
        assert after.signals[1, 0] == pytest.approx(scale * before.signals[1, 0])
        assert after.labels == before.labels.replace(recording_id=after.labels.recording_id)
    assert Lab(lab).settings == settings


def test_a_corrected_manifest_replaces_unedited_labels_beside_drawn_ones(lab, folder):
    draw(lab, "lamp", 1000, 9000)
    report = import_files(
        lab, manifest(folder, "a.wav,none,0,2", "a.wav,iron,2,5", "a.wav,fan,5,7", day="fri"), force=True
    )
    assert state(lab) == ({"iron": (2, 5), "fan": (5, 7), "lamp": (1, 9)}, [(0, 7000)])
    assert (stored(lab, "a").labels.day, report.conflicts) == ("fri", ())


def test_where_both_changed_the_persons_edit_stays_and_is_named(cli, lab, folder):
    resize(lab, "kettle#1", start=2500)
    edit(lab, day="tue")
    manifest(folder, ROWS[0], "a.wav,iron,2.125,5", ROWS[2], day="fri")
    assert "2 conflicts" in cli("import", lab.root, folder, "--force").out
    assert state(lab) == ({"kettle": (2.5, 5), "fan": (5, 8)}, [(0, 8000)])
    assert stored(lab, "a").labels.day == "tue"
    as_imported = cli.json("restore", lab.root, "a")["versions"][-1]
    cli("restore", lab.root, "a", as_imported["number"])
    assert state(lab)[0] == {"iron": (2.125, 5), "fan": (5, 8)}


def test_a_correction_elsewhere_in_the_file_is_taken_beside_an_edit(lab, tmp_path):
    import_files(lab, manifest(tmp_path / "in", *ROWS))
    resize(lab, "kettle#1", start=2500)
    draw(lab, "lamp", 9000, 9500)
    import_files(lab, manifest(tmp_path / "in", *ROWS[:2], "a.wav,iron,5,10"), force=True)
    # The manifest knows of no lamp, so it cannot vouch for that time.
    assert state(lab) == ({"kettle": (2.5, 5), "iron": (5, 10), "lamp": (9, 9.5)}, [(0, 9000), (9500, 10_000)])


def test_a_calibration_is_not_applied_on_top_of_the_corrected_scale(lab, folder):
    voltage, current = stored(lab, "a").names
    edit(lab, corrections={voltage: {"gain": 2}, current: {"gain": 10}})
    calibrated = stored(lab, "a").signals[:, 0]
    import_files(lab, manifest(folder, *ROWS, scale=10), force=True)
    assert stored(lab, "a").signals[:, 0] == pytest.approx(calibrated)


def test_nor_is_it_when_earlier_labels_are_restored(lab, folder):
    edit(lab, corrections={stored(lab, "a").names[1]: {"gain": 10}})
    calibrated = stored(lab, "a").signals[:, 0]
    import_files(lab, manifest(folder, *ROWS, scale=10), force=True)
    restore_labels(lab, "a")
    assert stored(lab, "a").signals[:, 0] == pytest.approx(calibrated)


def test_a_reversed_clamp_is_not_inverted_twice(lab, folder):
    current = stored(lab, "a").names[1]
    edit(lab, corrections={current: {"gain": -1.02}})
    import_files(lab, folder, options=ImportOptions(polarity="reversed"), force=True)
    labels = stored(lab, "a").labels
    assert (labels.polarity, labels.corrections[current].gain) == ("reversed", 1.02)


def test_another_format_replaces_the_recording(lab, tmp_path):
    path = write(tmp_path / "log.csv", "time,x\n" + lines("{},300", range(1_700_000_000, 1_700_000_200, 2)))
    assert imported(lab, path, time_unit="s", voltage="x").channels[0].quantity == "voltage"
    import_files(lab, path, options=ImportOptions(time_unit="s", voltage="x", format="low-rate"), force=True)
    assert stored(lab, "log").channels[0].quantity == "power"


def test_force_gives_a_recording_with_unusable_labels_its_own_again(lab, folder):
    write(lab.recordings_folder / "a.labels.json", '{"recording_id": "another"}')
    import_files(lab, folder, force=True)
    assert state(lab) == ({"kettle": (2.125, 5), "fan": (5, 8)}, [(0, 8000)])


@pytest.mark.slow
def test_a_killed_replacement_leaves_the_old_state_or_the_new(lab, tmp_path):
    import_files(lab, manifest(tmp_path / "in", *ROWS))
    draw(lab, "lamp", 0, 1000)
    folder = manifest(tmp_path / "in", *ROWS[:2], "a.wav,iron,5,8", scale=10)
    old, new = (1, {"kettle", "fan", "lamp"}), (10, {"kettle", "iron", "lamp"})

    def found(copy):
        result = stored(copy, "a")
        assert files_in(copy) == ["a.h5", "a.labels.json"]
        return round(result.signals[1, 0] / (ord("a") / 256)), set(result.spans)

    copies = states_after_kills(lab, folder, "--force")
    states = [found(copy) for copy in copies]
    assert states == [old] * states.count(old) + [new] * states.count(new)
    assert (states[0], states[-2]) == (old, new)
    for copy in copies:
        import_files(copy, folder, force=True)
        assert found(copy) == new


@pytest.mark.slow
@pytest.mark.parametrize("is_lab", [False, True])
def test_a_killed_first_import_is_finished_under_the_same_name(lab, tmp_path, is_lab):
    source = manifest(tmp_path / "in", *ROWS)
    if is_lab:
        import_files(source := tmp_path / "theirs", tmp_path / "in")
    for copy in states_after_kills(lab, source):
        assert not Lab(copy).recording_paths() or set(state(copy)[0]) == {"kettle", "fan"}
        assert files_in(copy) in ([], ["a.h5", "a.labels.json"])
        import_files(copy, source)
        assert files_in(copy) == ["a.h5", "a.labels.json"]


def test_labels_that_an_interrupted_import_left_alone_do_not_take_the_name(lab, folder):
    lab.recording_path("a").unlink()
    import_files(lab, folder)
    assert files_in(lab) == ["a.h5", "a.labels.json"]


def test_drawn_labels_without_their_recording_stay_where_they_are(lab, folder):
    draw(lab, "lamp", 0, 1000)
    lab.recording_path("a").unlink()
    import_files(lab, folder)
    assert files_in(lab) == ["a.labels.json", "a_2.h5", "a_2.labels.json"]


@pytest.mark.parametrize(
    "left",
    [
        {"a.labels.json": "a_2.labels.json"},
        {"a.labels.json": "a_2.labels.json", "a.h5": "a_2.h5"},
        {"a.labels.json": "a_2.labels.json", "a.h5": "a.h5"},
    ],
)
def test_what_an_interrupted_replacement_left_is_mended(lab, tmp_path, left):
    imported_without_history(lab, manifest(tmp_path / "in", *ROWS))
    resize(lab, "kettle#1", start=2500)
    imported_without_history(tmp_path / "new", manifest(tmp_path / "in", *ROWS, scale=10))
    for name, place in left.items():
        shutil.copy(tmp_path / "new" / "recordings" / name, lab.recordings_folder / place)
    import_files(lab, tmp_path / "in", force=True)
    assert files_in(lab) == ["a.h5", "a.labels.json"]
    assert state(lab)[0] == {"kettle": (2.5, 5), "fan": (5, 8)}
    assert stored(lab, "a").signals[1, 0] == pytest.approx(10 * ord("a") / 256)
