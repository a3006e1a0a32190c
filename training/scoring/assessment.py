"""Scoring predictions beside the baselines, with the warnings that the scores need."""

import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ...dataset import SampleSet
from ...dataset.set_file import some_of
from ...schemas import Progress
from ...schemas.run import UNKNOWN, Evaluation, Task
from ...schemas.set_info import SetSource, known_recordings
from ..runs.folder import Predictions
from .baselines import BaselineFeatures, baseline_probabilities
from .metrics import absent_class_notes, score

if TYPE_CHECKING:
    from ..engine.classifier import Classifier

_NEAR = 0.8  # The control is near the model from this share of its score.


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
    """Score a model on these test samples; with `train_features` to fit them on, the baselines too.

    `augmentation` is what both the model and `train_features` had.
    `learned` are the recordings that the model knows from outside this set's own split.
    """
    info, extra_scores = samples.info, classifier.spec.extra_scores
    began = time.perf_counter()
    targets, probabilities = classifier.scan(samples, indices, progress)
    ms_per_sample = 1000 * (time.perf_counter() - began) / len(indices)
    decide = partial(classifier.decisions, info=info)
    predictions = Predictions(indices, targets, probabilities, decide(probabilities))
    evaluation = assess_predictions(samples, predictions, classifier.task, decide, train_features, seed, progress)
    known = known_recordings(info.sources, learned) & set(samples.column("recording")[indices].tolist())
    trained_on = [each.name for each in info.sources if each.name in known]
    leak_notes = [f"The run was trained on {some_of(trained_on)}, so this score leaks."] if trained_on else []
    return evaluation.replace(
        leaks=info.leaks or bool(trained_on),
        trained_on=trained_on,
        baseline_augmentation=None if train_features is None else augmentation,
        extra=evaluation.extra | (extra_scores(samples, indices, predictions.decisions) if extra_scores else {}),
        ms_per_sample=ms_per_sample,
        notes=(*leak_notes, *evaluation.notes),
    ), predictions


def assess_predictions(
    samples: SampleSet,
    predictions: Predictions,
    task: Task,
    decide: Callable[[NDArray[Any]], NDArray[np.bool_]],
    train_features: BaselineFeatures | None,
    seed: int,
    progress: Progress,
) -> Evaluation:
    """Score predictions of test samples, wherever they come from. `decide` is the baselines' decision rule."""
    info, (indices, targets, _, decisions) = samples.info, predictions
    scores = score(targets, decisions, info.classes, task)
    forest = control = None
    if train_features is not None:
        votes = baseline_probabilities(train_features, samples, indices, seed, progress)
        forest, control = (score(targets, decide(each), info.classes, task) for each in votes)
    notes = control_note(scores.f1_macro, control.f1_macro) if control and samples.kind.has_waveforms else []
    if left_out := info.splits["test"] - len(indices):
        notes.append(f"This model names one appliance, so {left_out:,} samples with none or several are not scored.")
    errors = energy_errors(samples, indices, decisions) if task == "status" else {}
    return Evaluation(
        **dict(scores),
        held_out=info.held_out,
        leaks=info.leaks,
        simulated=info.simulated,
        forest=forest,
        control=control,
        clues=samples.kind.baseline_inputs,
        baseline_augmentation=None if train_features is None else (),
        extra=errors,
        ms_per_sample=None,
        notes=(*notes, *absent_class_notes(scores), *mae_notes(errors)),
    )


def control_note(model_f1: float | None, control_f1: float | None) -> list[str]:
    """Return the warning that a score needs if the control comes near it, or nothing."""
    if not control_f1 or control_f1 < _NEAR * (model_f1 or 0):
        return []
    return [
        f"The control reaches {control_f1:.3f} from voltage and sensor offsets alone, so this score may show "
        "this setup, not recognition; test on other days, houses or combinations."
    ]


def energy_errors(
    samples: SampleSet, indices: NDArray[Any], decisions: NDArray[np.bool_]
) -> dict[str, dict[str, float]]:
    """Return by class the mean absolute error in watts, and the signed error in energy as a share of the true one.

    An appliance that is on is taken to draw its mean on-power in the training split, never that of the scored house.
    The errors are given for these decisions, and for comparison those of always predicting off, and of the true status.
    """
    on_power_w = samples.info.recipe.low_rate_settings.on_power_w
    submeters, targets = samples.read_array("submeters", indices), samples.read_array("targets", indices)
    errors: dict[str, dict[str, float]] = {}
    for number, name in enumerate(samples.info.classes):
        known = np.isfinite(submeters[:, number]) & (targets[:, number] != UNKNOWN)
        true_w, predicted = submeters[:, number][known].astype(float), decisions[:, number][known]
        if name in on_power_w and len(true_w):
            statuses = {
                "mae_w": predicted,
                "mae_always_off_w": 0,
                "mae_perfect_status_w": targets[:, number][known] == 1,
            }
            for metric, on in statuses.items():
                errors.setdefault(metric, {})[name] = float(np.abs(on * on_power_w[name] - true_w).mean())
            if true_w.any():
                errors.setdefault("sae", {})[name] = float(predicted.sum() * on_power_w[name] / true_w.sum() - 1)
    return errors


def mae_notes(errors: Mapping[str, Mapping[str, float]]) -> list[str]:
    """Return a warning if some class's MAE is worse than that of predicting 0 W."""
    worse = [name for name, off_w in errors.get("mae_always_off_w", {}).items() if errors["mae_w"][name] > off_w]
    if not worse:
        return []
    return [
        f"The MAE of {', '.join(worse)} is worse than always predicting 0 W. Watts are status times one mean power, "
        "so even a perfect status has the MAE shown beside it. Judge this model by F1 and SAE."
    ]
