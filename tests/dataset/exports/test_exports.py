import csv
import hashlib
import json

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from signals import CURRENTS, add_recording, add_signals

from nilmlab.daq import Recording
from nilmlab.dataset import SampleSet, build, export
from nilmlab.dataset.csv_text import unguarded, write_csv
from nilmlab.dataset.features import spectrum_image
from nilmlab.dataset.features.vi_trajectory import colour_vi_image
from nilmlab.dataset.importers.formats.label_table import import_labels
from nilmlab.schemas import Channel, InputError, Lab, Load, NamedSpan, Recipe

AWKWARD = ["=1+1", "<b>x</b>", "../x", "水壶", '\'-a, "b"']


def rename(lab, names):
    lab.settings_file.update(
        lambda old: old.replace(
            appliances=[each.replace(name=name) for each, name in zip(old.appliances, names, strict=False)]
        )
    )


def read_csv(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return [[unguarded(cell) for cell in row] for row in csv.reader(file)]


def load_npz(folder, split):
    with np.load(folder / f"{split}.npz") as file:
        return dict(file)


def load_parquet(folder, split):
    table = pq.read_table(folder / f"{split}.parquet")
    loaded = {"classes": json.loads(table.schema.metadata[b"classes"]), "recording": table["recording"].to_pylist()}
    for name, shape in json.loads(table.schema.metadata[b"shapes"]).items():
        loaded[name] = table[name].combine_chunks().flatten().to_numpy().reshape(-1, *shape)
    return loaded


@pytest.mark.slow
@settings(max_examples=5)
@given(
    appliances=st.lists(st.sampled_from(sorted(CURRENTS)), min_size=1, max_size=3, unique=True),
    names=st.permutations(AWKWARD),
    recordings=st.integers(1, 5),
    cycles=st.integers(2, 10),
    points=st.sampled_from([64, 230]),
)
def test_every_format_gives_back_the_samples_and_targets(
    tmp_path_factory, appliances, names, recordings, cycles, points
):
    folder = tmp_path_factory.mktemp("round_trip")
    lab = Lab(folder / "lab", create=True)
    for number in range(recordings):
        spans = [(appliance, 0.5 * turn, 0.5 * turn + 1) for turn, appliance in enumerate(appliances)]
        add_recording(lab, f"r{number}", spans, 2.5, seed=number)
    rename(lab, names)
    build(lab, folder / "set.h5", Recipe(cycles=cycles, points_per_cycle=points))
    for format in ("npz", "parquet", "images"):
        export(folder / "set.h5", folder / format, format)
    header, *rows = read_csv(folder / "images" / "labels.csv")
    classes = names[: len(appliances)]
    assert header[-len(classes) :] == classes
    for split in ("train", "validation", "test"):
        with SampleSet(folder / "set.h5", split) as samples:
            expected, sources = samples.read(), samples.column("recording")
        for loaded in (load_npz(folder / "npz", split), load_parquet(folder / "parquet", split)):
            assert (list(loaded["classes"]), list(loaded["recording"])) == (classes, list(sources))
            assert all(np.array_equal(loaded[name], array) for name, array in expected._asdict().items())
        own = [row for row in rows if row[2] == split]
        assert [list(map(int, row[-len(classes) :])) for row in own] == expected.targets.tolist()
        for number, row in enumerate(own[:3]):
            drawn = colour_vi_image(expected.voltage[[number]], expected.current[[number]])[0].transpose(1, 2, 0)
            assert np.abs(np.asarray(Image.open(folder / "images" / row[0])) / 255 - drawn).max() < 0.003
            drawn = spectrum_image(expected.current[[number]])[0, 0]
            assert np.abs(np.asarray(Image.open(folder / "images" / row[1])) / 255 - drawn).max() < 0.003
            Image.open(folder / "images" / row[1]).verify()  # Checks the checksums.


@given(st.text(st.sampled_from("'=+-@a, \"\n水")))
def test_no_text_becomes_a_formula_and_all_comes_back(tmp_path_factory, text):
    path = tmp_path_factory.mktemp("csv") / "table.csv"
    write_csv(path, ["name", "number"], [[text, -1.5]])
    assert read_csv(path)[1] == [text, "-1.5"]
    assert not pd.read_csv(path, dtype=str, keep_default_na=False)["name"][0].startswith(("=", "+", "-", "@"))


@pytest.fixture
def full_lab(lab):
    scenarios = [NamedSpan("=breakfast", 100, 9000)]
    add_recording(lab, "one", [("kettle", 1, 3), ("fan", 2.0001, 4)], 5, house="a", scenarios=scenarios)
    add_recording(lab, "-two", [("fan", 0, 2)], 3, seed=1, house="a", notes="Lent by *Bench 2*.")
    rename(lab, AWKWARD)
    lab.settings_file.update(lambda old: old.replace(licence="CC BY 4.0"))
    return lab


def test_the_card_tells_the_truth_and_the_checksums_hold(full_lab, tmp_path, cli):
    info = build(full_lab, tmp_path / "set.h5")
    cli("export", tmp_path / "set.h5", "-o", tmp_path / "out", "--format", "npz")
    card = (tmp_path / "out" / "dataset-card.md").read_text("utf-8")
    assert card.startswith("# set (simulated)")
    assert r"\<b\>x\</b\>" in card
    assert "Licence: CC BY 4.0" in card
    assert r"Lent by \*Bench 2\*. (1 recording)" in card
    assert f"| **samples** | {' | '.join(map(str, info.splits.values()))} |" in card
    sums = dict(line.split("  ")[::-1] for line in (tmp_path / "out" / "SHA256SUMS").read_text().splitlines())
    others = [path for path in (tmp_path / "out").iterdir() if path.name != "SHA256SUMS"]
    assert sums == {path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in others}
    assert "--force" in cli.refusal("export", tmp_path / "set.h5", "-o", tmp_path / "out")


def test_an_archive_opens_as_the_same_lab(full_lab, tmp_path):
    export(full_lab, tmp_path / "archive", "archive")
    archive = Lab(tmp_path / "archive")
    assert archive.settings == full_lab.settings
    card = (archive.root / "dataset-card.md").read_text("utf-8")
    assert "CC BY 4.0" in card
    assert r"Lent by \*Bench 2\*. (1 recording)" in card
    for path, copy in zip(full_lab.recording_paths(), archive.recording_paths(), strict=True):
        with Recording(path) as before, Recording(copy) as after:
            assert (after.header, after.segments, after.labels) == (before.header, before.segments, before.labels)
            assert np.array_equal(after.read_codes(), before.read_codes())
        assert copy.stat().st_size < path.stat().st_size


def test_not_even_force_lets_an_archive_replace_work(full_lab, tmp_path):
    export(full_lab, tmp_path / "archive")
    export(full_lab, tmp_path / "archive", force=True)
    add_recording(Lab(tmp_path / "archive"), "later", [], 1)
    for target in (full_lab, tmp_path / "archive"):
        with pytest.raises(InputError, match="is a lab"):
            export(full_lab, target, force=True)


def test_labels_go_to_csv_and_come_back_to_the_sample(full_lab, tmp_path):
    export(full_lab, tmp_path / "out", "labels")
    before = []
    for path in full_lab.recording_paths():
        with Recording(path) as recording:
            before.append(recording.labels)
            recording.labels_file.update(lambda old: old.replace(labels=(), reviewed=(), scenarios=()))
    for _ in range(2):
        import_labels(full_lab, tmp_path / "out" / "labels.csv")
    for path, labels in zip(full_lab.recording_paths(), before, strict=True):
        with Recording(path) as recording:
            assert recording.labels == labels


def test_labels_edited_in_pandas_replace_the_labels_and_nothing_else(full_lab, tmp_path):
    export(full_lab, tmp_path / "out", "labels")
    table = pd.read_csv(tmp_path / "out" / "labels.csv").query("kind == 'label' and recording == 'one'")[:1]
    table.to_csv(tmp_path / "edited.csv", index=False)
    with Recording(full_lab.recording_path("one")) as recording:
        before = recording.labels
    import_labels(full_lab, tmp_path / "edited.csv", force=True)
    with Recording(full_lab.recording_path("one")) as recording:
        assert recording.labels == before.replace(labels=[min(before.labels, key=lambda label: label.start)])


def test_an_appliance_that_a_table_adds_is_named(full_lab, tmp_path, cli):
    (tmp_path / "labels.csv").write_text("recording,appliance,start_s,end_s\none,ketle,0,1\n")
    assert "new to the lab: ketle." in cli("import", full_lab.root, tmp_path / "labels.csv").out


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("three,lamp,0,1", "no recording 'three'"),
        ("one,lamp,4,60", "lasts 5 s"),
        ("one,=1+1,2,4", "one state"),
        ("one,lamp,2,4,off", "off is no state"),
    ],
)
def test_one_bad_row_of_labels_changes_nothing(full_lab, tmp_path, row, cause):
    (tmp_path / "labels.csv").write_text(f"recording,appliance,start_s,end_s,state\n-two,lamp,0,1\n{row}\n")
    before = {path: path.read_bytes() for path in full_lab.root.rglob("*.*[nl]")}
    with pytest.raises(InputError, match=cause):
        import_labels(full_lab, tmp_path / "labels.csv")
    assert before == {path: path.read_bytes() for path in before}


def test_nilmtk_gets_power_per_second_in_rising_time(full_lab, tmp_path):
    export(full_lab, tmp_path / "out", "nilmtk")
    with pd.HDFStore(tmp_path / "out" / "nilmtk.h5", "r") as store:
        meter = store.get_node("building1")._v_attrs.metadata["elec_meters"][1]
        device = store.root._v_attrs.metadata["meter_devices"][meter["device_model"]]
        table = store.select(meter["data_location"])
        group = store.get_node(meter["data_location"])
        assert (group._v_attrs.pandas_version, group.table.attrs.index_kind) == ("0.15.2", "datetime64")
    fan_w = 88 * np.cos(0.7)
    assert (meter["site_meter"], device["sample_period"], str(table.index.tz)) == (True, 1, "UTC")
    assert table.columns.names == ["physical_quantity", "type"]
    assert table.index.is_monotonic_increasing
    assert list(table["power", "active"]) == pytest.approx([fan_w, fan_w, 0, 0, 1760, 1760 + fan_w, fan_w, 0], abs=40)
    assert list(table["voltage", ""]) == pytest.approx([220] * 8, abs=0.1)


def test_nilmtk_keeps_a_power_series_with_its_gap_and_its_sub_meter(lab, tmp_path):
    ((unit, _),) = lab.register([Load("dishwasher")]).values()
    channels = (Channel(name="aggregate", quantity="power"), Channel(name="d", quantity="power", submeter=unit))
    add_signals(lab, "house", [[100, np.nan, 2100], [0, 0, 2000]], rate=1 / 60, channels=channels)
    export(lab, tmp_path / "out", "nilmtk")
    with pd.HDFStore(tmp_path / "out" / "nilmtk.h5", "r") as store:
        (appliance,) = store.get_node("building1")._v_attrs.metadata["appliances"]
        mains, own = (store[f"building1/elec/meter{number}"] for number in (1, *appliance["meters"]))
    assert appliance["type"] == "dish washer"
    assert (list(mains.index.minute), list(own["power", "active"])) == ([0, 2], [0, 0, 2000])


def test_a_low_rate_set_comes_back_and_its_card_warns_of_unknown_targets(lab, tmp_path):
    ((unit, _),) = lab.register([Load("fridge")]).values()
    channels = (Channel(name="aggregate", quantity="power"), Channel(name="f", quantity="power", submeter=unit))
    minutes = np.arange(20_000)
    fridge_w = np.where(minutes % 500 == 7, np.nan, 100.0 * (minutes % 40 < 15))
    add_signals(lab, "house", [200 + minutes % 7 + np.nan_to_num(fridge_w), fridge_w], rate=1 / 60, channels=channels)
    build(lab, tmp_path / "set.h5", "low-rate")
    with SampleSet(tmp_path / "set.h5", "train") as samples:
        expected = samples.read()
    for format, load in (("npz", load_npz), ("parquet", load_parquet)):
        export(tmp_path / "set.h5", tmp_path / format, format)
        for name, array in expected._asdict().items():
            np.testing.assert_array_equal(load(tmp_path / format, "train")[name], array)
    assert "255 for unknown" in (tmp_path / "npz" / "dataset-card.md").read_text("utf-8")


@pytest.mark.parametrize(
    ("format", "cause"),
    [("npz", "build a dataset first"), ("xlsx", "archive, nilmtk, labels"), ("nilmtk", "no recording")],
)
def test_an_export_that_cannot_be_made_leaves_nothing(lab, tmp_path, cli, format, cause):
    assert cause in cli.refusal("export", lab.root, "-o", tmp_path / "out", "--format", format)
    assert [path.name for path in tmp_path.iterdir()] == ["lab"]
