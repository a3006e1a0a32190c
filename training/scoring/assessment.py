"""Scoring a model on samples, beside the baselines, with the caveats that the scores need."""

import time
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ...dataset import SampleSet
from ...schemas import Progress
from ...schemas.run import Evaluation, Task
from ...schemas.set_info import SetSource, known_recordings
from ..runs.folder import Predictions
from .baselines import BaselineFeatures, baseline_probabilities
from .metrics import absent_class_notes, score
from .power_errors import mae_notes

if TYPE_CHECKING:
    from ..engine.classifier import Classifier

_NEAR = 0.8  # The control is near the model from this share of its score.


def usable_indices(samples: SampleSet, split: str, task: Task) -> NDArray[np.intp]:
    """Return the split's samples that a model of this task can learn from or be scored on."""
    indices = samples.indices(split)
    return indices[samples.read_array("targets", indices).sum(1) == 1] if task == "single-label" else indices


def assess(
    classifier: "Classifier",
    samples: SampleSet,
    indices: NDArray[Any],
    train_features: BaselineFeatures | None,
    *,
    augmentation: tuple[str, ...] | None,
    seed: int,
    learned: Sequence[SetSource],
    progress: Progress,
) -> tuple[Evaluation, Predictions]:
    """Score these test samples; with `train_features` to fit them on, the baselines too.

    `augmentation` is what both the model and `train_features` had.
    `learned` are the recordings that the model knows from outside this set's own split.
    """
    info, task, extra_scores = samples.info, classifier.task, classifier.preset.extra_scores
    began = time.perf_counter()
    targets, probabilities = classifier.scan(samples, indices, progress)
    ms_per_sample = 1000 * (time.perf_counter() - began) / len(indices)
    decisions = classifier.decisions(probabilities, samples)
    scores = score(targets, decisions, info.classes, task)
    forest = control = None
    if train_features is not None:
        votes = baseline_probabilities(train_features, samples, indices, seed, progress)
        forest, control = (score(targets, classifier.decisions(each, samples), info.classes, task) for each in votes)
    notes = [] if info.kind == "low-rate" else control_note(scores.f1_macro, control.f1_macro if control else None)
    scored = set(samples.column("recording")[indices].tolist())
    known = known_recordings(info.sources, learned)
    trained_on = [each.name for each in info.sources if each.name in scored and each.name in known]
    if trained_on:
        names = ", ".join(trained_on[:5]) + (f" and {len(trained_on) - 5} more" if len(trained_on) > 5 else "")
        notes.insert(0, f"The run was trained on {names}, so this score leaks.")
    if left_out := info.splits["test"] - len(indices):
        notes.append(f"This model names one appliance, so {left_out:,} samples with none or several are not scored.")
    extra = extra_scores(samples, indices, decisions) if extra_scores else {}
    notes += [*absent_class_notes(scores), *mae_notes(extra)]
    evaluation = Evaluation(
        **dict(scores),
        held_out=info.held_out,
        leaks=info.leaks or bool(trained_on),
        simulated=info.simulated,
        trained_on=tuple(trained_on),
        forest=forest,
        control=control,
        baseline_augmentation=None if train_features is None else augmentation,
        extra=extra,
        ms_per_sample=ms_per_sample,
        notes=tuple(notes),
    )
    if info.kind == "low-rate":
        evaluation = evaluation.replace(clues=("rolling statistics of power", "the hour of the day"))
    return evaluation, Predictions(indices, targets, probabilities, decisions)


def control_note(model_f1: float | None, control_f1: float | None) -> list[str]:
    """Return the warning that a score needs if the control comes near it, or nothing."""
    if not control_f1 or control_f1 < _NEAR * (model_f1 or 0):
        return []
    return [
        f"The control reaches {control_f1:.3f} from voltage and sensor offsets alone, so this score may show "
        "this setup, not recognition; test on other days, houses or combinations."
    ]
