"""A waveform as a NumPy array."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ....schemas import ImportOptions, InputError
from ..items import Capture, CaptureBlock, Importer, reading
from ..text.columns import Column, choose_channels
from ..text.time_base import no_time_base

_BLOCK_VALUES = 1 << 20


@contextmanager
def read_array(path: Path, options: ImportOptions) -> Iterator[Capture]:
    """Read samples, or samples by channels in either order."""
    array = load_array(path)
    if array.ndim not in (1, 2) or array.dtype.kind not in "iuf" or not array.size:
        raise InputError(f"{path} is not a waveform; save numbers of the shape (samples, channels).")
    array = np.atleast_2d(array.T if array.shape[0] > array.shape[-1] else array)
    names = tuple(f"CH{number + 1}" for number in range(len(array)))
    channels = choose_channels([Column(name, name) for name in names], options, path)
    if not options.sample_rate:
        raise no_time_base(path)
    dtype = "int16" if array.dtype == np.int16 else "float32"
    length, step = array.shape[1], _BLOCK_VALUES // len(channels)
    blocks = (
        CaptureBlock(array[list(channels), start : start + step].astype(dtype), done=start / length)
        for start in range(0, length, step)
    )
    yield Capture(tuple(channels.values()), options.sample_rate, dtype, blocks, columns=names)


def load_array(path: Path) -> NDArray[Any]:
    with reading(path, "a NumPy array of numbers or text", ValueError, EOFError):
        return np.lib.format.open_memmap(path, mode="r")


IMPORTER = Importer.for_files(read_array, ".npy")
