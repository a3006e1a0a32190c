"""Scores from targets and decisions. A class with no positives scores n/a and counts in no mean."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..schemas.run import UNKNOWN, Scores, Task

_IDLE_W = 1.5


def decide(probabilities: NDArray[Any], task: Task) -> NDArray[np.bool_]:
    """Return the likeliest class for a single label, else all that are likelier on than off."""
    if task == "single-label":
        return probabilities.argmax(1)[:, None] == np.arange(probabilities.shape[1])
    return probabilities > 0.5


def decide_on(probabilities: NDArray[Any], task: Task, watts: NDArray[Any]) -> NDArray[np.bool_]:
    """Like `decide`, where nothing may be on, for which a model that knows one label at a time has no answer."""
    on = decide(probabilities, task)
    return on & (watts > _IDLE_W)[:, None] if task == "single-label" else on


def score(targets: NDArray[Any], decisions: NDArray[Any], classes: Sequence[str], task: Task = "multi-label") -> Scores:
    """Score (samples, classes) or (samples, classes, steps); an `UNKNOWN` target is left out."""
    targets, on = by_class(targets), by_class(decisions).astype(bool)
    tp, fp, fn, tn = (
        ((targets == truth) & (on == said)).sum(0, dtype=float) for truth, said in ((1, 1), (0, 1), (1, 0), (0, 0))
    )
    present = tp + fn > 0
    known = targets != UNKNOWN
    exact = ((targets == on) | ~known).all(1)[known.any(1)]

    def each(values: NDArray[Any]) -> dict[str, float | None]:
        return {name: float(value) if has else None for name, value, has in zip(classes, values, present, strict=True)}

    def mean(values: NDArray[Any]) -> float | None:
        return float(values[present].mean()) if present.any() else None

    f1, precision, recall = _ratio(2 * tp, 2 * tp + fp + fn), _ratio(tp, tp + fp), _ratio(tp, tp + fn)
    specificity = np.where(tn + fp > 0, _ratio(tn, tn + fp), 1)
    mcc = _ratio(tp * tn - fp * fn, np.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn)))
    return Scores(
        samples=len(exact),
        f1_macro=mean(f1),
        precision_macro=mean(precision),
        recall_macro=mean(recall),
        specificity_macro=mean(specificity),
        mcc_macro=_multiclass_mcc(tp.sum(), tp + fn, tp + fp) if task == "single-label" else mean(mcc),
        exact_match=float(_ratio(exact.sum(), len(exact))),
        label_accuracy=float(_ratio((tp + tn).sum(), known.sum())),
        f1=each(f1),
        precision=each(precision),
        recall=each(recall),
        specificity=each(specificity),
        mcc=each(mcc),
        counts={name: (int(tp[k]), int(fp[k]), int(fn[k]), int(tn[k])) for k, name in enumerate(classes)},
    )


def by_class(values: NDArray[Any]) -> NDArray[Any]:
    """Return (moments, classes), in which each step of a status sequence is a row."""
    return np.moveaxis(values, 1, -1).reshape(-1, values.shape[1])


def confusion(targets: NDArray[Any], decisions: NDArray[Any]) -> NDArray[np.float64]:
    """Return counts of what was on (rows) against what was named (columns), with a last row and column for nothing.

    A missed appliance is shared among the wrongly named ones, or goes to "nothing"; so each class's row sums to
    its positives. With one label per sample this is the ordinary confusion matrix.
    """
    targets, on = by_class(targets), by_class(decisions).astype(bool)
    missed, invented = (targets == 1) & ~on, (targets == 0) & on
    rows = np.column_stack([missed, ~missed.any(1) & invented.any(1)]).astype(float)
    columns = np.column_stack([invented, ~invented.any(1) & missed.any(1)]).astype(float)
    shares = np.where(missed.any(1), 1 / np.maximum(columns.sum(1), 1), 1)
    quiet = (targets == 0).any(1) & ~((targets == 1) | invented).any(1)
    return rows.T @ (columns * shares[:, None]) + np.diag([*((targets == 1) & on).sum(0), quiet.sum()])


def precision_recall(targets: NDArray[Any], probabilities: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any], float]:
    """Return recall and precision at each threshold from the highest, and average precision, for one present class."""
    known = targets != UNKNOWN
    order = np.argsort(-probabilities[known])
    last_of_value = np.flatnonzero(np.diff(probabilities[known][order], append=-1))
    found = np.cumsum(targets[known][order] == 1)[last_of_value]
    recall, precision = found / found[-1], found / (last_of_value + 1)
    return recall, precision, float(np.diff(recall, prepend=0) @ precision)


def _multiclass_mcc(correct: float, true: NDArray[Any], named: NDArray[Any]) -> float:
    total = true.sum()
    return float(_ratio(correct * total - true @ named, np.sqrt((total**2 - true @ true) * (total**2 - named @ named))))


def _ratio(top: Any, bottom: Any) -> NDArray[np.float64]:
    return top / np.where(bottom > 0, bottom, 1)
