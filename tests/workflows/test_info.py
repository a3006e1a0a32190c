import h5py
import pytest
from signals import add_recording


def test_a_lab_lists_its_recordings_and_names_a_damaged_one(lab, cli):
    add_recording(lab, "水壶", [("kettle", 0, 1)], 2, rate=6400)
    lab.recording_path("broken").write_bytes(b"")
    about = cli.json("info", lab.root)
    assert [(each["name"], each["sample_rate"], each["samples"]) for each in about["recordings"]] == [
        ("水壶", 6400, 12_800)
    ]
    assert "broken.h5" in about["unreadable"][0]
    assert "水壶" in cli("info", lab.recording_path("水壶")).out


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("missing", "does not exist"),
        ("folder", "no lab.toml"),
        ("empty", "empty"),
        ("cut", "cut short"),
        ("zeroed", "damaged"),
        ("other", "not a nilmlab"),
    ],
)
def test_what_cannot_be_described_is_refused_in_a_sentence(lab, tmp_path, cli, name, cause):
    whole = add_recording(lab, "whole", [], 2).read_bytes()
    (tmp_path / "folder").mkdir()
    (tmp_path / "empty").touch()
    (tmp_path / "cut").write_bytes(whole[: len(whole) // 2])
    (tmp_path / "zeroed").write_bytes(whole[:100] + bytes(8000) + whole[8100:])
    h5py.File(tmp_path / "other", "w").close()
    message = cli.refusal("info", tmp_path / name)
    assert name in message
    assert cause in message
