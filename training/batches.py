"""Feeding a network: features are kept on the device if they fit, else made ahead of it by worker threads."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ..dataset import SampleSet
from ..schemas import Progress
from .classifier import Classifier
from .models.base import Variation

Batch = tuple[Tensor, ...]
"""The network's arguments, then the targets."""

_HOST_CACHE_BYTES = 500_000_000
_MAX_WORKERS = 8


class Batches:
    """Some of a set's samples. A row is a position in `indices`."""

    def __init__(
        self, classifier: Classifier, samples: SampleSet, indices: NDArray[Any], variations: Sequence[Variation] = ()
    ) -> None:
        self.classifier, self.samples, self.indices, self.variations = classifier, samples, indices, variations
        # On a CPU the network has every core already.
        self.workers = 0 if classifier.device.type == "cpu" else min(os.cpu_count() or 1, _MAX_WORKERS)
        self._cache: Batch | None = None
        self._in_memory: Any = None
        if variations and len(indices) * sum(part.nbytes for part in samples.read(indices[:1])) < _HOST_CACHE_BYTES:
            self._in_memory = samples.read(indices)

    def __len__(self) -> int:
        return len(self.indices)

    def keep(self, progress: Progress) -> None:
        """Compute all features once, if there is room. Any variation is then the same in every epoch."""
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
        """Yield every sample, varied in the same way each time."""
        block = self.classifier.block
        return self.draw(np.split(np.arange(len(self)), range(block, len(self), block)), seed=(0,))

    def draw(self, batches: Sequence[NDArray[Any]], seed: tuple[int, ...]) -> Iterator[Batch]:
        """Yield a batch for each list of rows. The result does not depend on the number of workers."""
        if (cache := self._cache) is not None:
            rows = torch.from_numpy(np.concatenate(batches)).to(self.classifier.device)
            return (tuple(whole[part] for whole in cache) for part in rows.split([len(rows) for rows in batches]))
        jobs = ((rows, (*seed, number)) for number, rows in enumerate(batches))
        made = _ahead(self._make, jobs, self.workers) if self.workers else map(self._make, jobs)
        return map(self.classifier.tensors, made)

    def _make(self, job: tuple[NDArray[Any], tuple[int, ...]]) -> tuple[NDArray[Any], ...]:
        rows, seed = job
        held, random = self._in_memory, np.random.default_rng(seed)
        samples = type(held)(*(part[rows] for part in held)) if held else self.samples.read(self.indices[rows])
        for vary in self.variations:
            samples = vary(samples, random)
        return (*self.classifier.inputs(samples), samples.targets)


def _ahead(function: Callable[[Any], Any], jobs: Iterable[Any], workers: int) -> Iterator[Any]:
    """`map`, with threads a bounded number of jobs ahead. The rasteriser and NumPy let go of the GIL."""
    pending: deque[Future[Any]] = deque()
    with ThreadPoolExecutor(workers) as pool:
        for job in jobs:
            pending.append(pool.submit(function, job))
            if len(pending) > workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
