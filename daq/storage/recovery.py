"""Turning interrupted recordings into ordinary closed files."""

import os
import struct
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from ...schemas import InputError, Lab, NilmlabError, Progress, StrPath, lock_for, silent
from .hdf5 import HDF5_ERRORS, WRITING_FLAGS_AT, is_unclosed
from .reader import Recording
from .writer import open_for_swmr

_END_ADDRESS_AT = 28
_CHECKSUM_AT = 44
_CLOSING_S = 1.5  # A recorder whose app has just died needs a moment to close its file.


@dataclass(frozen=True)
class Recovered:
    name: str
    samples: int
    duration_s: float


@dataclass(frozen=True)
class Recovery:
    """What `recover` did with each recording that was not closed."""

    recovered: tuple[Recovered, ...]
    live: tuple[str, ...]
    """Left alone, since a recorder is still writing them."""
    failed: tuple[str, ...]
    """A sentence for each file that is damaged beyond an interruption."""


def state_of(path: Path) -> Literal["closed", "live", "interrupted"]:
    """The file alone cannot tell the last two apart; the recorder's lock can."""
    if not is_unclosed(path):
        return "closed"
    try:
        with lock_for(path).acquire(blocking=False):
            return "interrupted" if is_unclosed(path) else "closed"
    except TimeoutError:
        return "live"
    except OSError:
        return "interrupted"  # Where no lock can be made, as in a read-only copy, nobody records.


def recover(lab: StrPath, *, progress: Progress = silent) -> Recovery:
    """Close each interrupted recording at its last committed sample, so that any HDF5 reader opens it."""
    recovered, live, failed = [], [], []
    paths = [path for path in Lab(lab).recording_paths() if is_unclosed(path)]
    for number, path in enumerate(paths):
        progress("Recovering", number, len(paths))
        try:
            with lock_for(path).acquire(timeout=_CLOSING_S):
                if is_unclosed(path):
                    recovered.append(_close(path))
        except TimeoutError:
            live.append(path.stem)
        except NilmlabError as error:
            failed.append(str(error))
    return Recovery(tuple(recovered), tuple(live), tuple(failed))


def _close(path: Path) -> Recovered:
    with Recording(path) as recording:
        samples, segments = recording.samples, len(recording.segments)
    _mend_superblock(path)
    try:
        # What lies beyond the counter may be false zeros, which a plain reader would take for samples.
        with open_for_swmr(path) as file:
            file["samples"].resize(samples, axis=0)
            file["segments"].resize(segments, axis=0)
    except HDF5_ERRORS as error:
        raise InputError(f"{path} cannot be trimmed ({error}); close what has it open, and recover again.") from error
    return Recovered(recording.name, samples, recording.duration_s)


def _mend_superblock(path: Path) -> None:
    """Do what closing would have done: clear the mark of a writer, and state the file's true length."""
    with path.open("rb+") as file:
        superblock = bytearray(file.read(_CHECKSUM_AT))
        length = max(struct.unpack_from("<Q", superblock, _END_ADDRESS_AT)[0], path.stat().st_size)
        file.truncate(length)
        superblock[WRITING_FLAGS_AT] = 0
        struct.pack_into("<Q", superblock, _END_ADDRESS_AT, length)
        file.seek(0)
        file.write(superblock + struct.pack("<I", lookup3(bytes(superblock))))
        file.flush()
        os.fsync(file.fileno())


def lookup3(data: bytes) -> int:
    """Return Bob Jenkins's lookup3 hash of one or more bytes, which is HDF5's checksum of metadata."""
    mask = 0xFFFFFFFF

    def rotated(value: int, bits: int) -> int:
        return (value << bits | value >> 32 - bits) & mask

    a = b = c = 0xDEADBEEF + len(data)
    for offset in range(0, len(data), 12):
        words = struct.unpack("<3I", data[offset : offset + 12].ljust(12, b"\0"))
        a, b, c = ((value + word) & mask for value, word in zip((a, b, c), words, strict=True))
        # After each round, the three words change roles.
        if offset + 12 < len(data):
            for bits in (4, 6, 8, 16, 19, 4):
                a, b, c = b, (c + b) & mask, (a - c) & mask ^ rotated(c, bits)
    for bits in (14, 11, 25, 16, 4, 14, 24):
        a, b, c = b, ((c ^ b) - rotated(b, bits)) & mask, a
    return b
