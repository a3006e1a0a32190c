"""One Parquet table for each split, with a row for each sample."""

import json
from math import prod
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyarrow.parquet import ParquetWriter

from ...schemas import Progress
from ..sample_set import SampleSet
from ..set_file import Numbers
from .batches import COLUMNS, batches, columns, split_indices


def write(samples: SampleSet, folder: Path, progress: Progress) -> None:
    described = columns(samples)
    shapes = {name: samples.read_array(name, []).shape[1:] for name in samples.array_names}
    metadata = {"classes": json.dumps(samples.info.classes), "shapes": json.dumps(shapes)}

    def table(indices: Numbers) -> pa.Table:
        arrays = {
            name: pa.FixedSizeListArray.from_arrays(samples.read_array(name, indices).ravel(), prod(shape))
            for name, shape in shapes.items()
        }
        return pa.table({name: column[indices] for name, column in described.items()} | arrays, metadata=metadata)

    # Dictionaries and statistics only cost time on waveforms.
    options: dict[str, Any] = {"use_dictionary": COLUMNS, "write_statistics": COLUMNS}
    for split, indices in split_indices(samples).items():
        with ParquetWriter(folder / f"{split}.parquet", table(indices[:0]).schema, **options) as writer:
            for batch in batches(samples, indices, f"Writing {split}", progress):
                writer.write_table(table(batch))
