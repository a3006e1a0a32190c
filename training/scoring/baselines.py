"""The two baselines that every model is set beside: a plain forest, and a control that should know nothing."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...dataset import Samples, SampleSet
from ...dataset.features.harmonics import harmonic_features
from ...schemas import Progress, silent, worker_count
from ...schemas.run import UNKNOWN
from .control_baseline import CURRENT_NOISE, read_control
from .low_rate_baselines import scored_steps, status_probabilities, training_steps

if TYPE_CHECKING:
    from ..engine.plan import TrainingPlan
    from ..models.base import Augmentation

_TREES = 100
_MAX_PER_TREE = 5_000
_BLOCK = 128
# A network gets its samples augmented anew in each epoch. The forests get several copies of each, up to these totals.
_MIXED_ROWS, _VARIED_ROWS, _MAX_VARIED_COPIES = 20_000, 2_000, 10


class BaselineFeatures(NamedTuple):
    """What the baselines see, one row per sample, or of a low-rate set per step."""

    harmonics: NDArray[np.float32]
    """Or rolling statistics of power."""
    control: NDArray[np.float32]
    targets: NDArray[np.uint8]


def read_features(samples: SampleSet[Any], indices: NDArray[Any]) -> BaselineFeatures:
    """Return the features of samples as they were recorded."""
    if samples.info.kind == "low-rate":
        return BaselineFeatures(*scored_steps(samples, indices))
    return _waveform_features(samples, indices, lambda block: [block])


def read_train_features(plan: "TrainingPlan", augmentations: Sequence["Augmentation"]) -> BaselineFeatures:
    """Return the features of the plan's training samples, as recorded and after the model's augmentations."""
    if plan.samples.info.kind == "low-rate":
        return BaselineFeatures(*training_steps(plan.samples, plan.training, augmentations, plan.seed))  # pyright: ignore[reportArgumentType]
    random, count = np.random.default_rng(plan.seed), len(plan.training)
    copies = -(-_MIXED_ROWS // count) if plan.mix else min(-(-_VARIED_ROWS // count), _MAX_VARIED_COPIES)

    def augmented_copies(recorded: Samples) -> Iterator[Samples]:
        reduced = plan.preset.reduce(recorded)
        yield reduced  # A forest does not carry over from noisy samples to clean ones, as a network does.
        for _ in range(copies if augmentations else 0):
            block = reduced
            for vary in augmentations:
                block = vary(block, random)
            yield block

    return _waveform_features(plan.samples, plan.training, augmented_copies)


def with_control_of(
    train_features: BaselineFeatures, stored_names: Sequence[str], samples: SampleSet
) -> BaselineFeatures:
    """Return a run's stored features with the control columns of another set, which may be of another version."""
    if samples.info.kind == "low-rate":
        return train_features
    stored = dict(zip(stored_names, train_features.control.T, strict=True))
    stored.pop(CURRENT_NOISE, None)
    unknown = np.full(len(train_features.control), np.nan, np.float32)
    return train_features._replace(
        control=np.column_stack([stored.get(name, unknown) for name in samples.info.control_names])
    )


def baseline_probabilities(
    train_features: BaselineFeatures,
    samples: SampleSet,
    indices: NDArray[Any],
    seed: int = 0,
    progress: Progress = silent,
) -> list[NDArray[Any]]:
    """Return the probabilities of the forest and of the control for these samples, shaped like a model's."""
    test, votes = read_features(samples, indices), []
    seen = ~(np.isnan(train_features.control).all(0) | np.isnan(test.control).all(0))
    for known, asked in (
        (train_features.harmonics, test.harmonics),
        (train_features.control[:, seen], test.control[:, seen]),
    ):
        progress("Baselines", len(votes), 2)
        votes.append(_forest_probabilities(known, train_features.targets, asked, seed))
    progress("Baselines", 2, 2)
    return list(map(status_probabilities, votes)) if samples.info.kind == "low-rate" else votes


def _waveform_features(
    samples: SampleSet, indices: NDArray[Any], copies: Callable[[Samples], Iterable[Samples]]
) -> BaselineFeatures:
    """An augmented copy has the control values of the sample that it was made from."""
    control, parts = read_control(samples, indices), []
    for first in range(0, len(indices), _BLOCK):
        for block in copies(samples.read(indices[first : first + _BLOCK])):
            parts.append((harmonic_features(block.current), control[first : first + _BLOCK], block.targets))
    return BaselineFeatures._make(map(np.concatenate, zip(*parts, strict=True)))


def _forest_probabilities(known: NDArray[Any], targets: NDArray[Any], asked: NDArray[Any], seed: int) -> NDArray[Any]:
    from sklearn.ensemble import RandomForestRegressor

    if (targets == UNKNOWN).any():  # Each class learns from the rows in which it is known.
        votes = np.zeros((len(asked), targets.shape[1]))
        for number, told in enumerate(targets.T != UNKNOWN):
            if told.any():
                votes[:, [number]] = _forest_probabilities(known[told], targets[told][:, [number]], asked, seed)
        return votes
    # On targets of 0 and 1, squared error is Gini impurity: these are a classifier's trees, grown faster.
    forest = RandomForestRegressor(
        _TREES,
        max_features="sqrt",  # pyright: ignore[reportArgumentType]
        max_samples=min(len(known), _MAX_PER_TREE),
        n_jobs=worker_count(),
        random_state=seed,
    )
    forest.fit(known, targets[:, 0] if targets.shape[1] == 1 else targets)
    return forest.predict(asked).reshape(len(asked), -1)
