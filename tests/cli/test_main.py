import tomllib
from pathlib import Path

import pytest

from nilmlab.cli.main import COMMANDS


def test_the_version_is_the_projects(cli):
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text("utf-8"))["project"]
    assert cli("--version").out == f"nilmlab {project['version']}\n"


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_explains_itself(cli, command):
    assert command in cli("--help").out
    assert cli(command, "-h").out.startswith(f"Usage: nilmlab {command}")
