"""Reading set.h5."""

import copy
import os
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, Generic, NamedTuple, Self, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray
from typing_extensions import TypeVar

from ..daq.storage.hdf5 import open_hdf5
from ..daq.storage.reader import Signals
from ..schemas import ConflictError, InputError, StrPath
from ..schemas.recipe import Grouping, SplitRecipe
from ..schemas.set_info import SPLITS, SetInfo
from .kinds import KINDS, DatasetKind, PowerSamples, Samples
from .set_file import FORMAT, NOT_SAMPLE_ARRAYS, Mask, Numbers, SampleIndex, read_index

Layout = TypeVar("Layout", bound=Samples | PowerSamples, default=Samples)


class Dropped(NamedTuple):
    """A sample that was left out. Positions are the recording's sample numbers."""

    recording: str
    start: int
    end: int
    reason: str


class SampleSet(Generic[Layout]):
    """A dataset, or with `split` one part of it. PyTorch's DataLoader takes it as it is.

    To a type checker, a low-rate set is a `SampleSet[PowerSamples]`.
    """

    def __init__(self, path: StrPath, split: str | None = None) -> None:
        self.path = Path(path)
        self._handle: tuple[int, Any] | None = None
        self._stored_info: bytes | None = None
        self.info = SetInfo.parse(self._file["info"][()], self.path.name + " (its description)")
        self.catalogue: SampleIndex = read_index(self._file, self.info)
        self._stored_rows = np.arange(len(self.catalogue))
        if split is not None:
            self._keep(self.indices(split))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Let go of the file, which Windows needs before it can be replaced. Reading opens it again."""
        if self._handle:
            self._handle[1].close()
        self._handle = None

    def __getstate__(self) -> dict[str, Any]:
        """Copies and worker processes open the file for themselves."""
        return {name: value for name, value in vars(self).items() if name != "control"} | {"_handle": None}

    def __len__(self) -> int:
        return len(self.catalogue)

    def __getitem__(self, index: int) -> Layout:
        samples = self.read([index])
        return samples._make(array[0] for array in samples)

    @property
    def kind(self) -> DatasetKind:
        return KINDS[self.info.kind]

    def indices(self, split: str) -> Numbers:
        if split not in SPLITS:
            raise InputError(f"{self.path} has no split '{split}'; use {', '.join(SPLITS)}.")
        return np.flatnonzero(self.catalogue.rows["split"] == SPLITS.index(split))

    def read(self, indices: ArrayLike | None = None) -> Layout:
        """Return samples by number or by mask, or all: as `Samples`, or of a low-rate set as `PowerSamples`."""
        layout = self.kind.layout
        return cast(Layout, layout._make(self.read_array(name, indices) for name in layout._fields))

    def read_array(self, name: str, indices: ArrayLike | None = None) -> NDArray[Any]:
        """Return rows of one of the file's per-sample arrays, such as `targets`."""
        stored = self._file[name]
        rows = self._stored_rows if indices is None else self._stored_rows[_as_index(indices)]
        values = np.empty((len(rows), *stored.shape[1:]), stored.dtype)
        firsts = np.flatnonzero(np.diff(rows, prepend=-2) != 1).tolist()
        for first, end in zip(firsts, [*firsts[1:], len(rows)], strict=False):
            # In pieces, so that a long run is not held twice.
            for low in range(first, end, 1024):
                count, row = min(end - low, 1024), int(rows[low])
                values[low : low + count] = stored[row : row + count]
        return values

    def read_stored(self, name: str) -> NDArray[Any]:
        """Return one of the file's arrays whole, also the rows that a subset leaves out."""
        return self._file[name][:]

    @property
    def array_names(self) -> list[str]:
        """The per-sample arrays: a model's inputs and its targets."""
        return [name for name in self._file if name not in NOT_SAMPLE_ARRAYS]

    def class_counts(self, indices: ArrayLike) -> NDArray[np.int64]:
        """Return for each class the number of these samples in which it is on."""
        return self.catalogue.class_counts(_as_index(indices))

    @cached_property
    def control(self) -> Signals:
        """(samples, len(info.control_names)): what should say nothing of the appliance."""
        return self._file["control"][:][self._stored_rows]

    def column(self, name: str) -> NDArray[Any]:
        """Return each sample's `start` or `end`, or as text its `recording`, `original`, `house`, `day`, `split`,
        `combination` (fan+kettle), `units` (fan#2+kettle#1) or `loads` (fan#2:speed_1+kettle)."""
        if name in ("start", "end"):
            return self.catalogue.rows[name].copy()
        numbers, names = self.catalogue.groups(name)
        return np.array(names)[numbers]

    def dropped(self, reason: str | None = None) -> list[Dropped]:
        """Return the samples that the build left out, for one of `info.dropped` or for any reason."""
        reasons = list(self.info.dropped)
        return [
            Dropped(self.info.sources[recording].name, start, end, reasons[number])
            for recording, start, end, number in self._file["dropped"][:].tolist()
            if reason in (None, reasons[number])
        ]

    def subset(self, indices: ArrayLike) -> Self:
        """Return a set of these samples alone, in their stored order, with `info` to match."""
        subset = copy.copy(self)
        subset._keep(np.unique(np.arange(len(self))[_as_index(indices)]))
        return subset._with_split(subset.catalogue, self.info.split_by, self.info.validation_by)

    def resplit(self, split: SplitRecipe, seed: int = 0) -> Self:
        """Return the same samples, split another way. The file stays as it is."""
        from .splits import assign_splits
        from .splits.low_rate import split_samples

        recipe = self.info.recipe.replace(split=split, seed=seed)
        if not self.kind.has_waveforms:
            assigned, recipe = split_samples(self.catalogue, PowerSamples._make(self.read()), recipe)
        else:
            assigned = assign_splits(self.catalogue, split, seed)
        resplit = self._with_split(assigned.catalogue, assigned.by, assigned.validation_by)
        resplit.info = resplit.info.replace(recipe=recipe)
        return resplit

    def folds(self, by: Grouping, count: int | None = None, seed: int = 0) -> Iterator[Self]:
        """Yield the sets of a `count`-fold cross-validation, or without a count leave each group out."""
        from .splits import fold_recipes

        for split in fold_recipes(self.catalogue, by, count):
            yield self.resplit(split, seed)

    def _with_split(self, catalogue: SampleIndex, by: Grouping, validation_by: Grouping) -> Self:
        from .splits import describe_split

        other = copy.copy(self)
        other.catalogue = catalogue
        other.info = self.info.replace(**describe_split(catalogue, by, validation_by))
        return other

    def _keep(self, indices: Numbers) -> None:
        self.catalogue, self._stored_rows = self.catalogue[indices], self._stored_rows[indices]

    @property
    def _file(self) -> Any:
        if self._handle is None or self._handle[0] != os.getpid():
            file = open_hdf5(self.path, FORMAT, "dataset")
            stored_info = file["info"][()]
            if self._stored_info not in (None, stored_info):
                file.close()
                raise ConflictError(f"{self.path} was rebuilt while it was in use; start again.")
            self._handle, self._stored_info = (os.getpid(), file), stored_info
        return self._handle[1]


def _as_index(indices: ArrayLike) -> Mask | Numbers:
    """An empty list would become floats, and a mask must not become the numbers 0 and 1."""
    array = np.asarray(indices)
    return array if array.dtype == bool else array.astype(np.intp)
