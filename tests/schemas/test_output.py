import pytest

from nilmlab.schemas import ConflictError, atomic_file, atomic_folder, safe_file_name


@pytest.mark.parametrize("atomic", [atomic_file, atomic_folder])
def test_a_failure_leaves_nothing_behind(tmp_path, atomic):
    with pytest.raises(KeyboardInterrupt), atomic(tmp_path / "out") as scratch:
        (scratch / "part" if scratch.is_dir() else scratch).write_text("half")
        raise KeyboardInterrupt
    assert not list(tmp_path.iterdir())


def test_a_file_is_overwritten_only_by_force(tmp_path):
    (path := tmp_path / "out").write_text("old")
    with pytest.raises(ConflictError, match="--force"), atomic_file(path):
        pass
    with atomic_file(path, force=True) as scratch:
        scratch.write_text("new")
        assert path.read_text() == "old"
    assert path.read_text() == "new"


def test_forcing_a_folder_spares_the_files_it_does_not_write(tmp_path):
    (tmp_path / "thesis.tex").write_text("years of work")
    (tmp_path / "train.npz").write_text("old")
    with atomic_folder(tmp_path, force=True) as scratch:
        (scratch / "train.npz").write_text("new")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {
        "thesis.tex": "years of work",
        "train.npz": "new",
    }


@pytest.mark.parametrize(
    ("text", "name"), [("../x", "_x"), ("a:b?", "a_b_"), ("NUL", "_NUL"), ("..", "_"), ("水 壶", "水 壶")]
)
def test_any_text_becomes_one_legal_file_name(text, name):
    assert safe_file_name(text) == name
