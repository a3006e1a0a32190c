"""Running a command that cannot finish writing."""

import subprocess
import sys

import pytest

_LIMITED = """import resource, sys
from nilmlab.cli.main import main
resource.setrlimit(resource.RLIMIT_FSIZE, (int(sys.argv[1]),) * 2)
main(sys.argv[2:])"""


def with_file_size_limit(limit_bytes, *arguments):
    """Return the finished process. Writing past the limit fails as it does on a full disk."""
    pytest.importorskip("resource")
    command = [sys.executable, "-B", "-c", _LIMITED, str(limit_bytes), *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=300)


def contents(folder):
    """Return every file's bytes, and None for every folder, but for locks and what can be made again."""
    names = {path.relative_to(folder).as_posix(): path for path in folder.rglob("*")}
    return {
        name: path.read_bytes() if path.is_file() else None
        for name, path in names.items()
        if not {".locks", ".cache"} & set(name.split("/"))
    }
