"""One NumPy archive for each split."""

from pathlib import Path
from zipfile import ZipFile

import numpy as np

from ...schemas import Progress
from ..sample_set import SampleSet
from .batches import batches, columns, split_indices


def write(samples: SampleSet, folder: Path, progress: Progress) -> None:
    described = columns(samples)
    for split, indices in split_indices(samples).items():
        path = folder / f"{split}.npz"
        small = {name: column[indices] for name, column in described.items()}
        np.savez(path, allow_pickle=False, classes=np.array(samples.info.classes), **small)
        # `savez` would need the whole split in memory, so the large arrays are appended piece by piece.
        with ZipFile(path, "a") as archive:
            for name in samples.array_names:
                empty = samples.read_array(name, [])
                header = np.lib.format.header_data_from_array_1_0(empty) | {"shape": (len(indices), *empty.shape[1:])}
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    np.lib.format.write_array_header_1_0(member, header)
                    for batch in batches(samples, indices, f"Writing {split} {name}", progress):
                        member.write(samples.read_array(name, batch).data)
