import ast
import inspect
import re
import subprocess
import sys
from collections import defaultdict
from functools import cache
from graphlib import TopologicalSorter
from importlib import import_module, metadata
from importlib.util import resolve_name
from pathlib import Path

import pytest

import nilmlab

ROOT = Path(__file__).parents[1]
LIBRARY = ["schemas", "daq", "dataset", "training", "workflows"]
FRONT_ENDS = ["labeler", "cli"]
LAYERS = LIBRARY + FRONT_ENDS
PUBLIC_SUBMODULES = ["daq.simulation", "daq.wiring", "dataset.coverage", "dataset.denoising", "dataset.streaming"]
PUBLIC_SUBMODULES += ["schemas.json_schemas", "schemas.recipe", "schemas.simulator"]
MAIN_FUNCTIONS = ["record", "import_files", "build", "export", "train", "evaluate", "predict"]
MAIN_CLASSES = ["Lab", "Recording", "SampleSet"]
HEAVY = {"torch", "PyQt6", "numba", "sklearn", "scipy", "matplotlib", "pyarrow", "pandas"}


@cache
def modules():
    """Return the path and the syntax tree of each module, by its name."""
    paths = (path for layer in LAYERS for path in (ROOT / layer).rglob("*.py"))
    return {
        ".".join(["nilmlab", *path.relative_to(ROOT).with_suffix("").parts]).removesuffix(".__init__"): (
            path,
            ast.parse(path.read_bytes()),
        )
        for path in paths
    }


def imports_in(path, tree):
    """Yield the dotted name of all that a file imports, inside functions too."""
    package = ".".join(["nilmlab", *path.parent.relative_to(ROOT).parts])
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{base}.{alias.name}" for alias in node.names)


def imports_of(layer):
    for path in (ROOT / layer).rglob("*.py*"):
        if path.suffix in (".py", ".pyi"):
            yield from ((path, name.split(".")) for name in imports_in(path, ast.parse(path.read_bytes())))


@cache
def public_objects():
    """Return what the packages export, by name. A subpackage that is exported stands for its own exports."""
    found, packages = {}, [import_module(f"nilmlab.{layer}") for layer in LIBRARY]
    for package in packages:
        for name in getattr(package, "__all__", ()):
            value = getattr(package, name)
            if inspect.ismodule(value):
                assert value.__name__ == f"{package.__name__}.{name}"
                packages.append(value)
            else:
                found[f"{package.__name__}.{name}"] = value
    return found


def loaded_by(*arguments):
    log = subprocess.run([sys.executable, "-X", "importtime", *arguments], capture_output=True, text=True, check=True)
    return {line.rpartition("|")[2].strip() for line in log.stderr.splitlines()}


@pytest.mark.parametrize("layer", LAYERS)
def test_a_folder_imports_only_those_below_it_and_qt_stays_in_the_app(layer):
    for path, name in imports_of(layer):
        assert name[0] != "nilmlab" or name[1] in LAYERS[: LAYERS.index(layer) + 1], path
        assert name[0] not in ("PyQt6", "pyqtgraph") or layer == "labeler", path
        assert name[0] != "torch" or layer == "training", path


@pytest.mark.parametrize("front_end", FRONT_ENDS)
def test_the_front_ends_use_only_the_public_api(front_end):
    def is_public(*name):
        if len(name) == 1:
            return True
        if ".".join(name[:-1]) in PUBLIC_SUBMODULES and not name[-1].startswith("_"):
            return True
        return is_public(*name[:-1]) and name[-1] in import_module(".".join(["nilmlab", *name[:-1]])).__all__

    used = list(imports_of(front_end))
    for path, tree in modules().values():
        if path.is_relative_to(ROOT / front_end):  # As `daq.simulate`, after `from .. import daq`.
            layers = {name[1] for user, name in used if user == path and name[0] == "nilmlab" and len(name) == 2}
            attributes = (node for node in ast.walk(tree) if isinstance(node, ast.Attribute))
            pairs = ((ast.unparse(node.value), node.attr) for node in attributes)
            used += [(path, ["nilmlab", layer, name]) for layer, name in pairs if layer in layers]
    ours = [(path, name[1:]) for path, name in used if name[0] == "nilmlab" and name[1] in LIBRARY]
    assert len(ours) > 50
    assert not [f"{path.name}: {'.'.join(name)}" for path, name in ours if not is_public(*name)]


def test_no_modules_import_each_other():
    graph = {}
    for module, (path, tree) in modules().items():
        imported = {name if name in modules() else name.rpartition(".")[0] for name in imports_in(path, tree)}
        graph[module] = imported & modules().keys() - {module}
    assert sum(map(len, graph.values())) > 500
    TopologicalSorter(graph).prepare()  # Its CycleError lists the modules.


def test_no_type_name_is_defined_twice():
    homes = defaultdict(list)
    for module, (_, tree) in modules().items():
        for node in tree.body:
            if isinstance(node, ast.ClassDef):
                homes[node.name].append(module)
            elif isinstance(node, ast.Assign) and not ast.unparse(node.value).startswith(("TypeVar(", "ParamSpec(")):
                name = ast.unparse(node.targets[0])
                if re.fullmatch(r"_?[A-Z]+[a-z]\w*", name):  # An alias of a type.
                    homes[name].append(module)
    assert not {name: where for name, where in homes.items() if len(where) > 1}


def test_no_export_shares_its_name_with_a_submodule():
    """Importing the submodule would silently replace the function."""
    assert not public_objects().keys() & modules().keys()


def test_every_public_class_and_function_has_a_docstring():
    defined = (value for value in public_objects().values() if inspect.isclass(value) or inspect.isroutine(value))
    written = {
        (module, node.name)
        for module, (_, tree) in modules().items()
        for node in tree.body
        if isinstance(node, ast.ClassDef | ast.FunctionDef) and ast.get_docstring(node)
    }  # `__doc__` would also hold what dataclasses and named tuples make up.
    ours = {(value.__module__, value.__name__) for value in defined if value.__module__ in modules()}
    assert len(ours) > 100
    assert not sorted(ours - written)


def described_parameters(value):
    """Return the names in the Parameters section of a numpydoc docstring."""
    section = re.search(r"^Parameters\n-+\n(.*?)(?=^[\w ]+\n---|\Z)", inspect.getdoc(value) or "", re.M | re.S)
    entries = re.findall(r"^([*\w]+(?:, [*\w]+)*)(?: :|$)", section[1], re.M) if section else []
    return {name.strip("*") for entry in entries for name in entry.split(", ")}


@pytest.mark.parametrize("name", MAIN_FUNCTIONS + MAIN_CLASSES)
def test_the_main_names_describe_every_parameter(name):
    value = getattr(nilmlab, name)
    assert described_parameters(value) == inspect.signature(value).parameters.keys()


def test_no_docstring_describes_a_parameter_that_does_not_exist():
    for name, value in public_objects().items():
        if (inspect.isclass(value) or inspect.isroutine(value)) and (described := described_parameters(value)):
            assert described <= inspect.signature(value).parameters.keys(), name


def test_public_classes_have_a_repr_of_their_own():
    classes = {name: value for name, value in public_objects().items() if inspect.isclass(value)}
    plain = [name for name, value in classes.items() if value.__repr__ is object.__repr__]
    assert not [name for name in plain if not getattr(classes[name], "_is_protocol", False)]


def test_the_package_gives_the_main_names():
    assert sorted(nilmlab.__all__) == sorted(LAYERS + MAIN_FUNCTIONS + MAIN_CLASSES)
    assert all(getattr(nilmlab, name).__name__.rpartition(".")[2] == name for name in nilmlab.__all__)
    assert nilmlab.__version__ == metadata.version("nilmlab")
    assert not hasattr(nilmlab, "nothing")


def test_importing_the_package_loads_no_library():
    loaded = loaded_by("-c", "import nilmlab")
    assert "nilmlab" in loaded
    assert not loaded & {*HEAVY, "numpy", "h5py", "pydantic", "typer", "importlib.metadata"}


@pytest.mark.parametrize("command", ["--help", "info"])
def test_quick_commands_load_no_heavy_library(lab, command):
    loaded = loaded_by("-m", "nilmlab", command, lab.root)
    assert "typer" in loaded
    assert not loaded & HEAVY
