import subprocess
import sys

import pytest

from nilmlab.schemas import ConflictError, atomic_file, atomic_folder, safe_file_name


@pytest.mark.parametrize("atomic", [atomic_file, atomic_folder])
def test_a_failure_leaves_nothing_behind(tmp_path, atomic):
    with pytest.raises(KeyboardInterrupt), atomic(tmp_path / "out") as scratch:
        (scratch / "part" if scratch.is_dir() else scratch).write_text("half")
        raise KeyboardInterrupt
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("atomic", [atomic_file, atomic_folder])
def test_the_next_write_removes_what_a_killed_one_left_and_spares_a_running_one(tmp_path, atomic):
    script = f"""import sys
from nilmlab.schemas import {atomic.__name__} as atomic
with atomic(sys.argv[1]) as scratch:
    (scratch / "part" if scratch.is_dir() else scratch).write_text("half")
    print(flush=True)
    sys.stdin.read()"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with (
        subprocess.Popen([sys.executable, "-c", script, tmp_path / "running"], **pipes) as running,
        subprocess.Popen([sys.executable, "-c", script, tmp_path / "killed"], **pipes) as killed,
    ):
        running.stdout.readline(), killed.stdout.readline()
        killed.kill()
        killed.wait()
        with atomic_file(tmp_path / "next") as scratch:
            scratch.touch()
    assert {path.name for path in tmp_path.iterdir()} == {"running", "next"}


def test_a_folder_that_exists_is_written_from_inside_as_it_may_be_another_disk(tmp_path):
    with atomic_folder(tmp_path) as scratch:
        assert scratch.is_relative_to(tmp_path)


def test_a_file_is_overwritten_only_by_force(tmp_path):
    (path := tmp_path / "out").write_text("old")
    with pytest.raises(ConflictError, match="force=True"), atomic_file(path):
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
