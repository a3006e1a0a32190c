"""The two scores that every model is set beside: a plain forest, and a control that should know nothing."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..dataset import SampleSet
from ..dataset.features.phasors import phasors
from ..dataset.low_rate.features import rolling_statistics
from ..schemas import Progress, silent
from ..schemas.low_rate import STEPS, LowRate
from ..schemas.run import UNKNOWN
from .metrics import by_class

_HARMONICS = 25
_TREES = 100
_MAX_LESSONS = 20_000
_MAX_PER_TREE = 5_000
_BLOCK = 1024
_MAX_LOW_RATE_SAMPLES = 1000


class Clues(NamedTuple):
    """What the yardsticks see, one row per sample, or of a low-rate set per step."""

    harmonics: NDArray[np.float32]
    """Or rolling statistics of power."""
    control: NDArray[np.float32]
    targets: NDArray[np.uint8]


def read_clues(samples: SampleSet, indices: NDArray[Any]) -> Clues:
    if samples.info.kind == "low-rate":
        return _low_rate_clues(samples, indices)
    harmonics, targets = [], []
    for first in range(0, len(indices), _BLOCK):
        block = samples.read(indices[first : first + _BLOCK])
        current = phasors(block.current.mean(2), _HARMONICS)[..., 1:].reshape(len(block.current), -1)
        harmonics.append(np.hstack([current.real, current.imag, np.abs(current)]))
        targets.append(block.targets)
    return Clues(np.concatenate(harmonics), samples.control[indices], np.concatenate(targets))


def read_lessons(samples: SampleSet, training: NDArray[Any], seed: int = 0) -> Clues:
    """Return the clues of the training samples, or of a draw from a large set."""
    random = np.random.default_rng(seed)
    if samples.info.kind != "low-rate":
        return read_clues(samples, np.sort(random.permutation(training)[:_MAX_LESSONS]))
    clues = read_clues(samples, np.sort(random.permutation(training)[:_MAX_LOW_RATE_SAMPLES]))
    steps = random.permutation(np.flatnonzero((clues.targets != UNKNOWN).any(1)))[:_MAX_LESSONS]
    return Clues._make(part[steps] for part in clues)


def _low_rate_clues(samples: SampleSet[Any], indices: NDArray[Any]) -> Clues:
    """The control sees only the hour of the day, and so scores a household's habits."""
    aggregate, _, start_s, targets = samples.read(indices)
    step_s = (samples.info.recipe.low_rate or LowRate()).chosen_step_s
    times_s = np.nan_to_num(start_s)[:, None] + np.arange(STEPS) * step_s
    hours = (times_s.reshape(-1, 1) // 3600 % 24).astype(np.float32)
    return Clues(rolling_statistics(aggregate).reshape(len(hours), -1), hours, by_class(targets))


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

    if (targets == UNKNOWN).any():  # Each class learns from the rows in which it is known.
        votes = np.zeros((len(asked), targets.shape[1]))
        for number, told in enumerate(targets.T != UNKNOWN):
            if told.any():
                votes[:, [number]] = _forest_votes(known[told], targets[told][:, [number]], asked, seed)
        return votes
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
