"""Each sample's colour V-I trajectory and spectrum as PNG files, with a table of labels."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from PIL import Image

from ...schemas import InputError, Progress
from ..csv_text import write_csv
from ..features.raster import Images
from ..features.spectrum import spectrum_image
from ..features.vi_image import colour_vi_image
from ..sample_set import SampleSet
from .batches import COLUMNS, batches, columns, split_indices


def write(samples: SampleSet, folder: Path, progress: Progress) -> None:
    if "current" not in samples.array_names:
        raise InputError(f"{samples.path} holds no waveforms to draw; export it as npz or parquet.")
    header = ["vi_image", "spectrum_image", "split", *COLUMNS, *samples.info.classes]
    write_csv(folder / "labels.csv", header, _saved_rows(samples, folder, progress))


def _saved_rows(samples: SampleSet, folder: Path, progress: Progress) -> Iterator[list[object]]:
    described, phases = columns(samples), samples.info.phases
    with ThreadPoolExecutor() as pool:
        for split, indices in split_indices(samples).items():
            for batch in batches(samples, indices, f"Drawing {split}", progress, most=128):
                voltage, current, targets = samples.read(batch)
                drawn = {"vi": colour_vi_image(voltage, current), "spectrum": spectrum_image(current)}
                names = {kind: [f"{split}/{kind}/{index:06}.png" for index in batch] for kind in drawn}
                for kind, images in drawn.items():
                    (folder / split / kind).mkdir(parents=True, exist_ok=True)
                    list(pool.map(_save, _side_by_side(images, phases), (folder / name for name in names[kind])))
                for index, vi, spectrum, target in zip(batch, *names.values(), targets.tolist(), strict=True):
                    yield [vi, spectrum, split, *(column[index] for column in described.values()), *target]


def _side_by_side(images: Images, phases: int) -> np.ndarray:
    """Return 8-bit pixels with colour last, and the phases from left to right."""
    count, channels, height, width = images.shape
    pixels = (images * 255 + 0.5).astype(np.uint8).reshape(count, phases, -1, height, width)
    pixels = pixels.transpose(0, 3, 1, 4, 2).reshape(count, height, phases * width, -1)
    return pixels if channels > phases else pixels[..., 0]


def _save(pixels: np.ndarray, path: Path) -> None:
    Image.fromarray(pixels).save(path, compress_level=1)
