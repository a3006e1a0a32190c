"""Mixing: sums of recorded currents, which stand in for combinations that were never recorded."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .sample_set import Samples, SampleSet


class Mixer:
    def __init__(self, samples: SampleSet, indices: NDArray[Any]) -> None:
        self._pool = samples.read(indices[:4000])

    def __call__(self, batch: Samples, random: np.random.Generator) -> Samples:
        current, targets = batch.current.copy(), batch.targets.copy()
        for _ in range(3):
            donors = random.integers(len(self._pool.targets), size=len(targets))
            adding = ~(targets & self._pool.targets[donors]).any(1) & (random.random(len(targets)) < 0.6)
            current[adding] += self._pool.current[donors[adding]]
            targets[adding] |= self._pool.targets[donors[adding]]
        return Samples(batch.voltage, current, targets)
