"""WAV and FLAC files, whose integer codes are kept."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from ....schemas import ImportOptions, InputError
from ..items import Capture, CaptureBlock, Importer, reading
from ..text.columns import Column, choose_channels
from ..text.time_base import rate_notes

_BLOCK_VALUES = 1 << 20
_BITS = {"PCM_U8": 8, "PCM_S8": 8, "PCM_16": 16, "PCM_24": 24, "PCM_32": 32}


@contextmanager
def read_audio(path: Path, options: ImportOptions) -> Iterator[Capture]:
    import soundfile

    with reading(path, "WAV or FLAC", soundfile.SoundFileError), soundfile.SoundFile(path) as file:
        if not options.allow_truncated and _is_cut_wav(path):
            raise InputError(f"{path} is shorter than its header says; copy it again, or pass --allow-truncated.")
        bits = _BITS.get(file.subtype)
        full_scale = 2.0 ** (bits - 1) if bits else 1.0
        code_range = (-full_scale, full_scale - 1) if bits else None
        names = tuple(f"CH{number + 1}" for number in range(file.channels))
        columns = [Column(name, name, "", 1 / full_scale, code_range) for name in names]
        channels = choose_channels(columns, options, path)
        dtype = "float32" if not bits else "int16" if bits <= 16 else "int32"
        blocks = _blocks(file, list(channels), dtype, bits)
        notes = rate_notes(file.samplerate, options)
        facts = {"encoding": file.subtype, "frames": file.frames, "channels": file.channels}
        yield Capture(tuple(channels.values()), file.samplerate, dtype, blocks, notes, names, source=facts)


def _blocks(file: Any, chosen: list[int], dtype: str, bits: int | None) -> Iterator[CaptureBlock]:
    while len(frames := file.read(_BLOCK_VALUES // file.channels, dtype, always_2d=True)):
        if bits:
            frames >>= 8 * np.dtype(dtype).itemsize - bits  # libsndfile puts the code in the top bits.
        yield CaptureBlock(frames[:, chosen].T, done=file.tell() / file.frames)


def _is_cut_wav(path: Path) -> bool:
    """libsndfile reads what there is of a cut WAV without a word."""
    with path.open("rb") as file:
        tag, stated = file.read(4), int.from_bytes(file.read(4), "little")
    # Programs that write to a pipe state the largest size there is, and some count the first 8 bytes too.
    return tag == b"RIFF" and path.stat().st_size < stated < 0x7FFF0000


IMPORTER = Importer.for_files(read_audio, ".wav", ".flac")
