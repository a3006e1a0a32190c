"""Each sample's colour V-I trajectory and spectrum as PNG files, with a table of labels."""

import struct
import zlib
from collections.abc import Iterator
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ...schemas import InputError, Progress
from ...schemas.set_info import SPLITS
from ..csv_text import write_csv
from ..features.raster import Images
from ..features.spectrum import spectrum_image
from ..features.vi_trajectory import colour_vi_image
from ..parallel import on_threads
from ..sample_set import SampleSet
from ..set_file import Numbers
from .batches import COLUMNS, columns, split_indices

_KINDS = ("vi", "spectrum")
_BATCH = 32  # Stays in the processor's cache.


def write(samples: SampleSet, folder: Path, progress: Progress) -> None:
    if not samples.kind.has_waveforms:
        raise InputError(f"{samples.path} holds no waveforms to draw; export it as npz or parquet.")
    for split, kind in product(SPLITS, _KINDS):
        (folder / split / kind).mkdir(parents=True)
    batches = [
        (split, indices[first : first + _BATCH])
        for split, indices in split_indices(samples).items()
        for first in range(0, len(indices), _BATCH)
    ]
    for done, _ in enumerate(on_threads(partial(_draw, samples, folder), batches), 1):
        progress("Drawing", done, len(batches))
    header = ["vi_image", "spectrum_image", "split", *COLUMNS, *samples.info.classes]
    write_csv(folder / "labels.csv", header, _rows(samples, batches))


def _name(split: str, kind: str, index: int) -> str:
    return f"{split}/{kind}/{index:06}.png"


def _draw(samples: SampleSet, folder: Path, batch: tuple[str, Numbers]) -> None:
    split, indices = batch
    voltage, current = (samples.read_array(name, indices) for name in ("voltage", "current"))
    for kind, images in zip(_KINDS, (colour_vi_image(voltage, current), spectrum_image(current)), strict=True):
        for index, pixels in zip(indices.tolist(), _pixels(images, samples.info.phases), strict=True):
            (folder / _name(split, kind, index)).write_bytes(_png(pixels))


def _png(pixels: NDArray[np.uint8]) -> bytes:
    """Encode grey or RGB pixels with no row filter. Pillow always tries the filters, which takes twice as long."""
    height, width, colours = pixels.shape
    rows = np.zeros((height, 1 + width * colours), np.uint8)  # Each begins with its filter's number.
    rows[:, 1:] = pixels.reshape(height, -1)
    header = struct.pack(">2I5B", width, height, 8, {1: 0, 3: 2}[colours], 0, 0, 0)
    chunks = b"IHDR" + header, b"IDAT" + zlib.compress(rows.data, 1), b"IEND"
    framed = (struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


def _pixels(images: Images, phases: int) -> NDArray[np.uint8]:
    """Return 8 bits with colour last, and the phases from left to right."""
    count, _, height, width = images.shape
    images *= 255
    images += 0.5
    planes = images.astype(np.uint8).reshape(count, phases, -1, height, width).transpose(2, 0, 3, 1, 4)
    return np.stack(list(planes), -1).reshape(count, height, phases * width, -1)


def _rows(samples: SampleSet, batches: list[tuple[str, Numbers]]) -> Iterator[list[object]]:
    described, targets = columns(samples).values(), samples.read_array("targets")
    for split, indices in batches:
        cells = (array[indices].tolist() for array in (*described, *targets.T))
        for index, *row in zip(indices.tolist(), *cells, strict=True):
            yield [*(_name(split, kind, index) for kind in _KINDS), split, *row]
