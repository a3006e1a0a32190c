import ast
import subprocess
import sys
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
LAYERS = ["schemas", "daq", "dataset", "training", "workflows", "labeler", "cli"]
HEAVY = {"torch", "PyQt6", "numba", "sklearn", "scipy", "matplotlib", "pyarrow", "pandas"}


def imports_of(layer):
    for path in (ROOT / layer).rglob("*.py*"):
        if path.suffix in (".py", ".pyi"):
            package = ".".join(["nilmlab", *path.parent.relative_to(ROOT).parts])
            for node in ast.walk(ast.parse(path.read_bytes())):
                if isinstance(node, ast.Import | ast.ImportFrom):
                    base = "." * node.level + (node.module or "") if isinstance(node, ast.ImportFrom) else ""
                    prefix = resolve_name(base, package).split(".") if base else []
                    yield from ((path, prefix + alias.name.split(".")) for alias in node.names)


@pytest.mark.parametrize("layer", LAYERS)
def test_a_folder_imports_only_those_below_it_and_qt_stays_in_the_app(layer):
    for path, name in imports_of(layer):
        assert name[0] != "nilmlab" or name[1] in LAYERS[: LAYERS.index(layer) + 1], path
        assert name[0] not in ("PyQt6", "pyqtgraph") or layer == "labeler", path
        assert name[0] != "torch" or layer == "training", path


@pytest.mark.parametrize("command", ["--help", "info"])
def test_quick_commands_load_no_heavy_library(lab, command):
    arguments = [sys.executable, "-X", "importtime", "-m", "nilmlab", command, lab.root]
    log = subprocess.run(arguments, capture_output=True, text=True, check=True).stderr
    loaded = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "typer" in loaded
    assert not loaded & HEAVY
