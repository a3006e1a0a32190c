"""report.html: one file, with no script and nothing to fetch."""

from typing import Any

import numpy as np

from ...dataset import SampleSet
from ...dataset.features.raster import unit_range
from ...dataset.features.spectrum import spectrum_image
from ...dataset.features.vi_trajectory import colour_vi_image
from ...schemas.run import Evaluation, RunInfo
from ..runs.folder import Predictions
from .figures import confusion_figure, png_uri, precision_recall_figure, svg_points, templates
from .status_figure import status_figure

_MAX_EXAMPLES = 24
_MAX_MISTAKES = 8


def render_report(
    info: RunInfo, evaluation: Evaluation | None, predictions: Predictions | None, samples: SampleSet
) -> str:
    """Return the page for a run, scored on some of `samples`."""
    figures: dict[str, Any] = {"examples": [], "mistakes": [], "status": ""}
    if predictions is not None:
        figures["confusion"] = confusion_figure(predictions.targets, predictions.decisions, info.classes)
        figures["precision_recall"] = precision_recall_figure(
            predictions.targets, predictions.probabilities, info.classes
        )
        if info.task == "status":
            figures["status"] = status_figure(samples, predictions)
        else:
            figures["examples"] = _cards(samples, predictions, _typical_rows(predictions))
            figures["mistakes"] = _cards(samples, predictions, _worst_rows(predictions, samples))
    page = templates().get_template("report.html")
    simulated = info.dataset.simulated or samples.info.simulated
    return page.render(
        run=info, scores=evaluation, scored=samples.info, simulated=simulated, **figures, **_curves(info)
    )


def _typical_rows(predictions: Predictions) -> list[int]:
    """For each class, the middle one of its samples with the fewest other appliances on."""
    rows, loads = [], predictions.targets.sum(1)
    for column in predictions.targets.T:
        if column.any():
            simplest = np.flatnonzero(column & (loads == loads[column == 1].min()))
            rows.append(int(simplest[len(simplest) // 2]))
    return list(dict.fromkeys(rows))[:_MAX_EXAMPLES]


def _worst_rows(predictions: Predictions, samples: SampleSet) -> list[int]:
    """The most confident mistakes, no two from one recording."""
    wrong = np.flatnonzero((predictions.targets != predictions.decisions).any(1))
    wrong = wrong[np.argsort(-np.abs(predictions.probabilities - predictions.targets)[wrong].max(1))]
    _, firsts = np.unique(samples.column("recording")[predictions.indices[wrong]], return_index=True)
    return wrong[np.sort(firsts)[:_MAX_MISTAKES]].tolist()


def _cards(samples: SampleSet, predictions: Predictions, rows: list[int]) -> list[dict[str, Any]]:
    classes, cards = np.array(samples.info.classes), []
    recordings, starts = samples.column("recording"), samples.column("start")
    rates_hz = {source.name: source.sample_rate_hz for source in samples.info.sources}
    for row in rows:
        index = int(predictions.indices[row])
        voltage, current, _ = samples.read([index])
        phase = [np.square(current).sum((0, 2, 3)).argmax()]
        cards.append(
            {
                "on": classes[predictions.targets[row] == 1].tolist(),
                "named": classes[predictions.decisions[row]].tolist(),
                "recording": recordings[index],
                "time_s": starts[index] / rates_hz[recordings[index]],
                "power_w": float((voltage * current).mean((2, 3)).sum()),
                "trajectory": png_uri(colour_vi_image(voltage[:, phase], current[:, phase])[0]),
                "spectrum": png_uri(spectrum_image(current[:, phase])[0]),
            }
        )
    return cards


def _curves(info: RunInfo) -> dict[str, Any]:
    """Loss on a logarithmic axis and validation F1, against the epoch."""
    across = unit_range(np.arange(len(info.history)))
    validated = info.history[0].validation_loss is not None
    losses = np.array([[epoch.train_loss, epoch.validation_loss or 0][: 1 + validated] for epoch in info.history]).T
    losses = np.maximum(losses, 1e-6)
    heights = unit_range(np.log(losses).ravel()).reshape(losses.shape)
    f1 = np.array([epoch.validation_f1 or 0 for epoch in info.history])
    return {
        "loss_lines": [svg_points(across, line) for line in heights],
        "loss_range": (losses.min(), losses.max()),
        "f1_line": svg_points(across, f1) if validated else None,
        "best_across": 100 * float(across[info.best_epoch - 1]),
    }
