"""An export's SHA256SUMS, as `sha256sum --check` reads it."""

import hashlib
import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from ...schemas import Progress, silent
from ..parallel import on_threads

_NAME = "SHA256SUMS"
_BATCHES = 100


def write_checksums(folder: Path, progress: Progress) -> list[int]:
    """Return the sizes of the folder's files, this one included."""
    content, sizes = _checksums(folder, progress)
    return [*sizes, (folder / _NAME).write_bytes(content)]


def is_unchanged(folder: Path) -> bool:
    """Say whether a folder holds an export's files as they were written, and no others."""
    return (folder / _NAME).exists() and (folder / _NAME).read_bytes() == _checksums(folder, silent)[0]


def _checksums(folder: Path, progress: Progress) -> tuple[bytes, list[int]]:
    names = [name for name in _visible_files(folder) if name != _NAME]
    step, hashed = len(names) // _BATCHES + 1, []
    for batch in on_threads(partial(_hash, folder), (names[low : low + step] for low in range(0, len(names), step))):
        hashed += batch
        progress("Computing checksums", len(hashed), len(names))
    return "".join(line for line, _ in hashed).encode(), [size for _, size in hashed]


def _visible_files(folder: str | Path, prefix: str = "") -> Iterator[str]:
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        if not entry.name.startswith("."):
            name = prefix + entry.name
            yield from _visible_files(entry.path, f"{name}/") if entry.is_dir() else [name]


def _hash(folder: Path, names: list[str]) -> list[tuple[str, int]]:
    hashed = []
    for name in names:
        with (folder / name).open("rb", buffering=0) as file:
            hashed.append((f"{hashlib.file_digest(file, 'sha256').hexdigest()}  {name}\n", file.tell()))
    return hashed
