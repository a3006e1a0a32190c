"""What the baselines see of low-rate power. A forest judges one step at a time, so each step is a row."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...dataset import SampleSet
from ...dataset.features.power import rolling_statistics
from ...dataset.sample_set import PowerSamples
from ...schemas.low_rate import STEPS, LowRate
from ...schemas.run import UNKNOWN
from .metrics import by_class

StepRows = tuple[NDArray[np.float32], NDArray[np.float32], NDArray[np.uint8]]
"""Rolling statistics of power for the forest, the hour of the day for the control, and the targets."""

_WINDOWS = 1000
_MAX_ROWS = 20_000
_EDGE_STEPS = 60
"""An augmented window has little context, so its statistics are whole only this far from the ends."""


def scored_steps(samples: SampleSet[Any], indices: NDArray[Any]) -> StepRows:
    """Return a row for every step of these samples."""
    return _rows(samples.read(indices), samples)


def training_steps(
    samples: SampleSet[Any],
    training: NDArray[Any],
    augmentations: Sequence[Callable[[Any, np.random.Generator], Any]],
    seed: int = 0,
) -> StepRows:
    """Return a draw of steps from the windows that a network with these augmentations learns from."""
    random = np.random.default_rng(seed)
    chosen = random.permutation(training)
    windows = samples.read(np.sort(np.resize(chosen, _WINDOWS) if augmentations else chosen[:_WINDOWS]))
    for augment in augmentations:
        windows = augment(windows, random)
    features, hours, targets = _rows(windows, samples)
    step, edge = np.arange(len(targets)) % STEPS, _EDGE_STEPS if augmentations else 0
    usable = (targets != UNKNOWN).any(1) & (step >= edge) & (step < STEPS - edge)
    rows = random.permutation(np.flatnonzero(usable))[:_MAX_ROWS]
    return features[rows], hours[rows], targets[rows]


def status_probabilities(votes: NDArray[Any]) -> NDArray[np.float32]:
    """From a forest's (steps, classes) to a network's (samples, classes, steps), for the same decision rule."""
    return votes.reshape(-1, STEPS, votes.shape[1]).swapaxes(1, 2).astype(np.float32)


def _rows(windows: PowerSamples, samples: SampleSet[Any]) -> StepRows:
    step_s = (samples.info.recipe.low_rate or LowRate()).chosen_step_s
    times_s = np.nan_to_num(windows.start_s)[:, None] + np.arange(STEPS) * step_s
    hours = (times_s.reshape(-1, 1) // 3600 % 24).astype(np.float32)
    return rolling_statistics(windows.aggregate).reshape(len(hours), -1), hours, by_class(windows.targets)
