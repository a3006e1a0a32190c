"""The two scores that every model is set beside: a plain forest, and a control that should know nothing."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..dataset import SampleSet
from ..dataset.features.phasors import phasors
from ..schemas import Progress, silent

_HARMONICS = 25
_TREES = 100
_MAX_LESSONS = 20_000
_MAX_PER_TREE = 5_000
_BLOCK = 1024


class Clues(NamedTuple):
    """What the yardsticks see, one row per sample."""

    harmonics: NDArray[np.float32]
    control: NDArray[np.float32]
    targets: NDArray[np.uint8]


def read_clues(samples: SampleSet, indices: NDArray[Any]) -> Clues:
    harmonics, targets = [], []
    for first in range(0, len(indices), _BLOCK):
        block = samples.read(indices[first : first + _BLOCK])
        current = phasors(block.current.mean(2), _HARMONICS)[..., 1:].reshape(len(block.current), -1)
        harmonics.append(np.hstack([current.real, current.imag, np.abs(current)]))
        targets.append(block.targets)
    return Clues(np.concatenate(harmonics), samples.control[indices], np.concatenate(targets))


def read_lessons(samples: SampleSet, training: NDArray[Any], seed: int = 0) -> Clues:
    """Return the clues of the training samples, or of a draw from a large set."""
    return read_clues(samples, np.sort(np.random.default_rng(seed).permutation(training)[:_MAX_LESSONS]))


def yardstick_votes(lessons: Clues, test: Clues, seed: int = 0, progress: Progress = silent) -> list[NDArray[Any]]:
    """Return the probabilities of the forest on current harmonics, and of the control."""
    votes = []
    for known, asked in ((lessons.harmonics, test.harmonics), (lessons.control, test.control)):
        progress("Yardsticks", len(votes), 2)
        votes.append(_forest_votes(known, lessons.targets, asked, seed))
    progress("Yardsticks", 2, 2)
    return votes


def _forest_votes(known: NDArray[Any], targets: NDArray[Any], asked: NDArray[Any], seed: int) -> NDArray[Any]:
    from sklearn.ensemble import RandomForestRegressor

    # On targets of 0 and 1, squared error is Gini impurity: these are a classifier's trees, grown faster.
    forest = RandomForestRegressor(
        _TREES,
        max_features="sqrt",  # pyright: ignore[reportArgumentType]
        max_samples=min(len(known), _MAX_PER_TREE),
        n_jobs=-1,
        random_state=seed,
    )
    forest.fit(known, targets[:, 0] if targets.shape[1] == 1 else targets)
    return forest.predict(asked).reshape(len(asked), -1)
