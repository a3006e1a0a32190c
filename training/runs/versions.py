"""The versions of all that decides a training's outcome, apart from its samples and settings."""

import hashlib
import platform
from contextlib import suppress
from importlib import metadata
from pathlib import Path

_LIBRARIES = ("torch", "torchvision", "numpy", "scipy", "numba", "PyWavelets", "scikit-learn")
# The front ends cannot change a score.
_FOLDERS = ("schemas", "daq", "dataset", "training")


def current_versions() -> dict[str, str]:
    """Return the versions of nilmlab, Python and the libraries by name, and as `source` a hash of nilmlab's code."""
    source = _hash_source()
    if source != _SOURCE_AT_IMPORT:
        # Whether this process runs the old code or the new one is unknown, so it must pass for neither.
        source = f"{_SOURCE_AT_IMPORT}, then {source}"
    return _installed("nilmlab") | {"source": source, "python": platform.python_version()} | _installed(*_LIBRARIES)


def _installed(*names: str) -> dict[str, str]:
    versions = {}
    for name in names:
        with suppress(metadata.PackageNotFoundError):
            versions[name] = metadata.version(name)
    return versions


def _hash_source() -> str:
    root, digest = Path(__file__).parents[2], hashlib.sha256()
    for name in sorted(path.relative_to(root).as_posix() for one in _FOLDERS for path in (root / one).rglob("*.py")):
        digest.update(name.encode() + b"\0" + (root / name).read_bytes())
    return digest.hexdigest()[:16]


_SOURCE_AT_IMPORT = _hash_source()
