"""Writing files and folders so that they appear whole or not at all."""

import os
import platform
import re
import shutil
import sys
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import TypeVar

from .errors import ConflictError

StrPath = str | os.PathLike[str]
Result = TypeVar("Result")

_MAX_NAME_BYTES = 160
# A process's id follows. Those of another computer on a shared disk, or of WSL beside Windows, mean nothing here.
_SCRATCH_PREFIX = f".partial-{zlib.crc32(ascii((platform.node(), sys.platform)).encode()):08x}-"


@contextmanager
def atomic_file(path: StrPath, *, force: bool = False) -> Iterator[Path]:
    """Yield a scratch path that becomes `path` if the block succeeds, and vanishes if it does not."""
    path = Path(path)
    if path.is_dir():
        raise ConflictError(f"{path} is a folder; give the name of a file to write.")
    if path.exists() and not force:
        raise ConflictError(f"{path} already exists; choose another name or pass --force.")
    scratch = _scratch_in(path.parent, path.suffix)
    try:
        yield scratch
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
        patiently(scratch.replace, path)
    finally:
        with suppress(OSError):
            scratch.unlink()


@contextmanager
def atomic_folder(path: StrPath, *, force: bool = False) -> Iterator[Path]:
    """Yield a scratch folder whose contents move into `path` if the block succeeds.

    `force` replaces entries of the same name only, so a mistyped path cannot wipe out other work.
    """
    path = Path(path)
    if path.is_file():
        raise ConflictError(f"{path} is a file; give the name of a folder to write.")
    # A folder that exists may be another disk, or lie in one that cannot be written.
    scratch = _scratch_in(path if path.exists() else path.parent)
    if path.exists() and not force and any(not one.name.startswith(_SCRATCH_PREFIX) for one in path.iterdir()):
        raise ConflictError(f"{path} is not empty; choose another folder or pass --force.")
    scratch.mkdir()
    try:
        yield scratch
        if not path.exists():
            patiently(scratch.replace, path)
            return
        for entry in scratch.iterdir():
            if (path / entry.name).is_dir():
                shutil.rmtree(path / entry.name)
            patiently(entry.replace, path / entry.name)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def safe_file_name(text: str) -> str:
    """Return `text` as one path component that is legal on Windows, macOS and Linux."""
    name = re.sub(r'[<>:"/\\|?*\x00-\x1f]', "_", text)
    name = name.encode(errors="replace")[:_MAX_NAME_BYTES].decode(errors="ignore").strip(" .")
    is_device = re.fullmatch(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", name, re.IGNORECASE)
    return f"_{name}" if is_device or not name else name


def patiently(action: Callable[[Path], Result], path: Path) -> Result:
    """On Windows, a virus scanner, a reader or a replacement holds a file for a moment."""
    for pause_s in (0.01, 0.05, 0.2, 1.0):
        try:
            return action(path)
        except PermissionError:
            time.sleep(pause_s)
    return action(path)


def _scratch_in(folder: Path, suffix: str = "") -> Path:
    folder = folder.absolute()
    folder.mkdir(parents=True, exist_ok=True)
    _remove_abandoned(folder)
    return folder / f"{_SCRATCH_PREFIX}{os.getpid()}-{os.urandom(4).hex()}{suffix}"


@cache  # Once for each folder, or importing into a large lab would take quadratic time.
def _remove_abandoned(folder: Path) -> None:
    """Remove what processes were writing when they were killed."""
    for path in folder.glob(f"{_SCRATCH_PREFIX}*"):
        from psutil import pid_exists

        with suppress(OSError, ValueError):
            if not pid_exists(int(path.name.split("-")[2])):
                (shutil.rmtree if path.is_dir() else Path.unlink)(path)
