"""Killing a command before each of its changes to a folder's entries, one after the other."""

import os
import shutil
import subprocess
import sys
from itertools import count
from pathlib import Path

import pytest

_CHANGES = ("os.rename", "os.remove", "os.rmdir")
_KILLED = 9


def states_after_kills(lab, *arguments):
    """Return a copy of the lab for each kill of `nilmlab import COPY ARGUMENTS`, and last one that was not killed."""
    if not hasattr(os, "fork"):
        pytest.skip("needs fork")
    root = Path(lab)
    subprocess.run([sys.executable, "-P", __file__, root, *arguments], check=True, capture_output=True, cwd=root.parent)
    return sorted(root.parent.glob("killed-*"))


def _kill_at(step):
    steps = count()
    sys.addaudithook(lambda event, _: event in _CHANGES and next(steps) == step and os._exit(_KILLED))


if __name__ == "__main__":
    import nilmlab.dataset.exports.label_table
    import nilmlab.dataset.importers.api  # noqa: F401  Loaded once, for all the forks.
    from nilmlab.cli.main import main

    for step in count():
        copy = shutil.copytree(sys.argv[1], Path(sys.argv[1]).with_name(f"killed-{step:03}"))
        if not os.fork():
            _kill_at(step)
            main(["import", str(copy), *sys.argv[2:]])
        if (status := os.waitstatus_to_exitcode(os.wait()[1])) != _KILLED:
            sys.exit(status)
