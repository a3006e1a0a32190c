"""The numbers behind a study's figures, as lines and dots in the unit square."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...dataset.features.raster import unit_range
from ...schemas.study import TableResult
from ..engine.plan import TrainingPlan
from ..reports.figures import png_uri, svg_points
from ..scoring.metrics import precision_recall
from .scoring import TrialOutcome

_MAX_DOTS = 400
_COMPONENTS = 30
_MAX_EXAMPLES = 16


@dataclass(frozen=True)
class Chart:
    title: str
    up: Sequence[object]
    """The labels of the vertical axis, evenly spaced from the origin."""
    along: Sequence[object]
    lines: Sequence[tuple[str, str]] = ()
    """Each one's name and SVG points."""
    marks: Sequence[tuple[str, str]] = ()
    """Each one's name and SVG path; a mark with a line's name has its colour."""

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(name for name, _ in (*self.lines, *self.marks)))


def precision_recall_chart(outcomes: Mapping[str, TrialOutcome]) -> Chart:
    """Return one curve for each row, over the decisions for all classes together."""
    lines = []
    for label, outcome in outcomes.items():
        targets, probabilities = outcome.predictions.targets.ravel(), outcome.predictions.probabilities.ravel()
        if (targets == 1).any():
            recall, precision, average = precision_recall(targets, probabilities)
            lines.append((f"{label} (AP {average:.3f})", svg_points(np.r_[0, recall], np.r_[precision[0], precision])))
    return Chart("Precision against recall, all classes together", (0, 0.5, 1), (0, "recall", 1), lines)


def history_charts(outcomes: Mapping[str, TrialOutcome]) -> list[Chart]:
    histories = {label: outcome.runs[0].history for label, outcome in outcomes.items() if outcome.runs[0].history}
    if (last := max(map(len, histories.values()), default=1)) == 1:
        return []
    losses = {
        label: np.log(np.maximum([epoch.train_loss for epoch in past], 1e-6)) for label, past in histories.items()
    }
    low, high = min(map(min, losses.values())), max(map(max, losses.values()))

    def chart(title: str, up: Sequence[object], curves: Mapping[str, Any]) -> Chart:
        lines = [(label, svg_points(np.arange(len(y)) / (last - 1), np.array(y))) for label, y in curves.items()]
        return Chart(title, up, (1, "epoch", last), lines)

    heights = {label: (loss - low) / (high - low or 1) for label, loss in losses.items()}
    f1 = {label: [epoch.validation_f1 or 0 for epoch in past] for label, past in histories.items()}
    return [
        chart("Training loss, logarithmic", [f"{np.exp(end):.2g}" for end in (low, high)], heights),
        chart("Macro F1 on validation", (0, 0.5, 1), f1),
    ]


def sweep_chart(table: TableResult) -> Chart:
    """Return macro F1 against the rows, one line for each protocol, with a bar of one standard deviation."""
    labels = list(dict.fromkeys(line.label for line in table.lines if line.origin == "model"))
    points: dict[str, list[tuple[float, float, float]]] = {}
    for line in table.lines:
        if line.origin == "model" and not line.appliance and (f1 := line.scores.get("f1")):
            across = labels.index(line.label) / max(len(labels) - 1, 1)
            points.setdefault(line.setting, []).append((across, f1.mean, f1.deviation or 0))
    low = np.floor(10 * min((mean - bar for each in points.values() for _, mean, bar in each), default=0)) / 10
    low = float(np.clip(low, 0, 0.9))
    lines, marks = [], []
    for name, each in points.items():
        x, y, bar = (np.array(each) - (0, low, 0)).T / [[1], [1 - low], [1 - low]]
        lines.append((name, svg_points(x, y)))
        marks.append((name, _strokes(x, np.maximum(y - bar, 0), np.minimum(y + bar, 1))))
    return Chart("Macro F1", (f"{low:g}", f"{(low + 1) / 2:g}", 1), labels, lines, marks)


def tsne_chart(label: str, plan: TrainingPlan) -> Chart:
    """Return a map of what the row's network is given, before any learning, coloured by appliance."""
    from sklearn.decomposition import PCA
    from sklearn.manifold import TSNE

    samples = plan.samples.read(np.sort(np.random.default_rng(0).permutation(len(plan.samples))[:_MAX_DOTS]))
    inputs = np.hstack([part.reshape(len(part), -1) for part in plan.spec.inputs(samples, plan.settings)])
    single = np.flatnonzero(samples.targets.reshape(len(inputs), -1).sum(1) == 1)
    if len(single) < 5 or not np.ptp(inputs[single], axis=0).any():
        return Chart(f"{label}: too few distinct samples", (), ())
    reduced = PCA(min(_COMPONENTS, len(single), inputs.shape[1]), random_state=0).fit_transform(inputs[single])
    x, y = unit_range(TSNE(perplexity=min(30, len(single) / 4), max_iter=500, random_state=0).fit_transform(reduced).T)
    members = dict(zip(plan.samples.info.classes, samples.targets[single].T == 1, strict=True))
    return Chart(label, (), (), marks=[(name, _strokes(x[on], y[on], y[on])) for name, on in members.items()])


def example_images(plan: TrainingPlan) -> list[tuple[str, list[str]]]:
    """Return for each class the pictures that the row's network is given of one sample, if it is given pictures."""
    targets, examples = plan.samples.read_array("targets"), []
    for name, column in list(zip(plan.samples.info.classes, targets.T, strict=True))[:_MAX_EXAMPLES]:
        if len(alone := np.flatnonzero((column == 1) & (targets.sum(1) == 1))):
            parts = plan.spec.inputs(plan.samples.read(alone[[len(alone) // 2]]), plan.settings)
            if pictures := [_picture(part[0]) for part in parts if part.ndim == 4]:
                examples.append((name, pictures))
    return examples


def _picture(image: NDArray[Any]) -> str:
    """Three channels are shown as colours; of more, the last ones, which are a current's."""
    shown = image[-3:] if len(image) % 3 == 0 else image[-1:]
    return png_uri(shown / max(shown.max(), 1))


def _strokes(x: NDArray[Any], low: NDArray[Any], high: NDArray[Any]) -> str:
    """Return upright strokes; one without length shows as a dot."""
    ends = 100 * np.column_stack([x, 1 - low, 1 - high])
    return "".join(f"M{across:.1f} {bottom:.1f}V{top:.1f}" for across, bottom, top in ends)
