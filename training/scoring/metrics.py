"""Scores from targets and decisions. A class that is neither present nor predicted is n/a and counts in no mean."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...schemas.run import UNKNOWN, Scores, Task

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
        ((targets == truth) & (on == said)).sum(0).tolist() for truth, said in ((1, 1), (0, 1), (1, 0), (0, 0))
    )
    counts = dict(zip(classes, zip(tp, fp, fn, tn, strict=True), strict=True))
    known = targets != UNKNOWN
    exact = ((targets == on) | ~known).all(1)[known.any(1)]
    return Scores(
        samples=len(exact),
        exact_match=float(_ratio(exact.sum(), len(exact))),
        label_accuracy=float(_ratio(sum(tp) + sum(tn), known.sum())),
        counts=counts,
        **class_scores(counts, task),
    )


def class_scores(counts: Mapping[str, tuple[int, int, int, int]], task: Task) -> dict[str, Any]:
    """Return the fields of `Scores` that follow from its `counts`: each class's scores, and their means."""
    tp, fp, fn, tn = np.array(list(counts.values()), float).reshape(-1, 4).T
    counted = tp + fp + fn > 0
    columns = {
        "f1": _ratio(2 * tp, 2 * tp + fp + fn),
        "precision": _ratio(tp, tp + fp),
        "recall": _ratio(tp, tp + fn),
        "specificity": np.where(tn + fp > 0, _ratio(tn, tn + fp), 1),
        "mcc": _ratio(tp * tn - fp * fn, np.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn))),
    }
    fields: dict[str, Any] = {}
    for name, values in columns.items():
        fields[name] = dict(zip(counts, np.where(counted, values, np.array(None)).tolist(), strict=True))
        fields[f"{name}_macro"] = float(values[counted].mean()) if counted.any() else None
    if task == "single-label":
        fields["mcc_macro"] = _multiclass_mcc(tp.sum(), tp + fn, tp + fp)
    return fields


def absent_class_notes(scores: Scores) -> list[str]:
    """Say how the classes that no scored sample has are counted."""
    absent = {name: fp for name, (tp, fp, fn, _) in scores.counts.items() if not tp + fn}
    notes = [
        f"No scored sample has {name}, but the model named it in {count:,} of {scores.samples:,}: its F1 is 0."
        for name, count in absent.items()
        if count
    ]
    if unnamed := [name for name, count in absent.items() if not count]:
        notes.append(f"No scored sample has {', '.join(unnamed)}: n/a, and left out of the means.")
    return notes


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
