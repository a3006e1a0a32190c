"""Feeding a network: features are kept on the device if they fit, else made ahead of it by worker threads."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

from ...dataset import SampleSet
from ...dataset.parallel import on_threads
from ...schemas import Progress, worker_count
from ..models.spec import Augmentation
from .network_classifier import NetworkClassifier

Batch = tuple[Tensor, ...]
"""The network's arguments, then the targets."""

_HOST_CACHE_BYTES = 500_000_000
_MAX_WORKERS = 8
_SMALL_JOB = 1024


class Batches:
    """Some of a set's samples. A row is a position in `indices`."""

    def __init__(
        self,
        classifier: NetworkClassifier,
        samples: SampleSet,
        indices: NDArray[Any],
        augmentations: Sequence[Augmentation] = (),
    ) -> None:
        self.classifier, self.samples, self.indices, self.augmentations = classifier, samples, indices, augmentations
        # A CPU is busy with the network. Low-rate windows are made in plain Python, which threads only slow down.
        threads_help = classifier.device.type != "cpu" and classifier.task != "status"
        self.workers = worker_count(at_most=_MAX_WORKERS) if threads_help else 0
        self._cache: Batch | None = None
        self._in_memory: Any = None
        if augmentations and len(self) * sum(part.nbytes for part in self._read([0])) < _HOST_CACHE_BYTES:
            self._in_memory = self._read_all()

    def __len__(self) -> int:
        return len(self.indices)

    def keep(self, progress: Progress) -> None:
        """Compute all features once, if there is room. Any augmentation is then the same in every epoch."""
        device = self.classifier.device
        room = torch.cuda.mem_get_info(device)[0] // 2 if device.type == "cuda" else _HOST_CACHE_BYTES
        if not 0 < 4 * self.classifier.input_values * len(self) < room:
            return
        cache, done = (), 0
        for batch in self.in_order():
            cache = cache or tuple(part.new_empty((len(self), *part.shape[1:])) for part in batch)
            for whole, part in zip(cache, batch, strict=True):
                whole[done : done + len(part)] = part
            done += len(batch[0])
            progress("Computing features", done, len(self))
        self._cache = cache

    def in_order(self) -> Iterator[Batch]:
        """Yield every sample, augmented in the same way each time."""
        return self.draw(self._blocks(), seed=(0,))

    def draw(self, batches: Sequence[NDArray[Any]], seed: tuple[int, ...]) -> Iterator[Batch]:
        """Yield a batch for each list of rows. The result does not depend on the number of workers."""
        if (cache := self._cache) is not None:
            rows = torch.from_numpy(np.concatenate(batches)).to(self.classifier.device)
            yield from (tuple(whole[part] for whole in cache) for (part,) in _split((rows,), batches))
            return
        # A small network's batches are made several at a time, or most of the time would be spent in Python's calls.
        together = max(1, _SMALL_JOB // len(batches[0])) if self.classifier.small else 1
        groups = [batches[first : first + together] for first in range(0, len(batches), together)]
        jobs = ((np.concatenate(group), (*seed, number)) for number, group in enumerate(groups))
        made = on_threads(self._make, jobs, self.workers) if self.workers else map(self._make, jobs)
        for group, tensors in zip(groups, map(self.classifier.tensors, made), strict=True):
            yield from _split(tensors, group)

    def _blocks(self) -> list[NDArray[np.intp]]:
        return np.split(np.arange(len(self)), range(self.classifier.block, len(self), self.classifier.block))

    def _read(self, rows: ArrayLike) -> Any:
        return self.classifier.spec.reduce(self.samples.read(self.indices[np.asarray(rows)]))

    def _read_all(self) -> Any:
        first = self._read([0])
        held = first._make(np.empty((len(self), *part.shape[1:]), part.dtype) for part in first)
        for rows in self._blocks():
            for whole, part in zip(held, self._read(rows), strict=True):
                whole[rows] = part
        return held

    def _make(self, job: tuple[NDArray[Any], tuple[int, ...]]) -> tuple[NDArray[Any], ...]:
        rows, seed = job
        held, random = self._in_memory, np.random.default_rng(seed)
        samples = held._make(part[rows] for part in held) if held else self._read(rows)
        for augment in self.augmentations:
            samples = augment(samples, random)
        return (*self.classifier.inputs(samples), samples.targets)


def _split(tensors: Batch, batches: Sequence[NDArray[Any]]) -> Iterator[Batch]:
    return zip(*(tensor.split([len(rows) for rows in batches]) for tensor in tensors), strict=True)
