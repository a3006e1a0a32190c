"""A report's examples of status: the aggregate, and under it what was on and what the model said."""

from datetime import UTC, datetime
from typing import Any

import numpy as np
from markupsafe import Markup
from numpy.typing import NDArray

from ...dataset import SampleSet
from ...schemas.low_rate import STEPS, LowRate
from ...schemas.run import UNKNOWN
from ..runs.folder import Predictions
from .figures import svg_points, templates

_MAX_CLASSES = 6


def status_figure(samples: SampleSet, predictions: Predictions) -> Markup:
    """Show for each class the sample with the median number of mistakes among those that have it, and the worst."""
    targets = predictions.targets
    mistakes = ((targets != predictions.decisions) & (targets != UNKNOWN)).sum(2)
    titles: dict[int, str] = {}
    for number in np.flatnonzero((targets == 1).any((0, 2)))[:_MAX_CLASSES]:
        name, having = samples.info.classes[number], np.flatnonzero((targets[:, number] == 1).any(1))
        titles.setdefault(int(having[np.argsort(mistakes[having, number])[len(having) // 2]]), f"Typical for {name}")
        titles.setdefault(int(mistakes[:, number].argmax()), f"Worst for {name}")
    cards = [_card(samples, predictions, row) | {"title": title} for row, title in titles.items()]
    return Markup(templates().get_template("status.html").render(cards=cards))


def _card(samples: SampleSet[Any], predictions: Predictions, row: int) -> dict[str, Any]:
    index, low_rate = int(predictions.indices[row]), samples.info.recipe.low_rate or LowRate()
    sample = samples[index]
    watts = sample.aggregate[low_rate.context_steps : -low_rate.context_steps]
    low_w, high_w = min(np.nanmin(watts), 0), max(np.nanmax(watts), 1)
    heights, across = (watts - low_w) / (high_w - low_w), (np.arange(STEPS) + 0.5) / STEPS
    lanes = [
        (name, {"on": _runs(truth == 1), "unknown": _runs(truth == UNKNOWN), "said": _runs(said & (truth != UNKNOWN))})
        for name, truth, said in zip(samples.info.classes, sample.targets, predictions.decisions[row], strict=True)
        if (truth == 1).any() or (said & (truth == 0)).any()
    ]
    began = None if np.isnan(sample.start_s) else datetime.fromtimestamp(sample.start_s, UTC)
    return {
        "recording": samples.column("recording")[index],
        "began": began,
        "length_s": STEPS * low_rate.chosen_step_s,
        "range_w": (low_w, high_w),
        "lines": [svg_points(across[start:end], heights[start:end]) for start, end in _runs(np.isfinite(watts))],
        "lanes": lanes,
        "steps": STEPS,
    }


def _runs(on: NDArray[np.bool_]) -> list[list[int]]:
    return np.flatnonzero(np.diff(on, prepend=False, append=False)).reshape(-1, 2).tolist()
