"""The figures of a report, as HTML and SVG in which users' names stay text."""

import base64
import io
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from numpy.typing import NDArray
from PIL import Image

from ...schemas.run import augmentation_text, score_text, versions_text
from ...schemas.study import HEADINGS
from ...schemas.wording import counted
from ..scoring.metrics import by_class, confusion, precision_recall

_CURVE_STEPS = 400


@cache
def templates() -> Environment:
    """Return the templates in the folder `templates`. A page extends page.html."""
    environment = Environment(
        loader=PackageLoader(__package__ or ""), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    environment.filters.update(score=score_text, augmentation=augmentation_text, versions=versions_text)
    environment.globals.update(counted=counted, headings=HEADINGS)
    return environment


def confusion_figure(targets: NDArray[Any], decisions: NDArray[Any], classes: Sequence[str]) -> Markup:
    counts, names = confusion(targets, decisions), [*classes, "nothing"]
    if not (counts[-1].any() or counts[:, -1].any()):
        counts, names = counts[:-1, :-1], names[:-1]
    shares = counts / np.maximum(counts.sum(1, keepdims=True), 1)
    return _figure("confusion", names=names, counts=counts.tolist(), shares=shares.tolist())


def precision_recall_figure(targets: NDArray[Any], probabilities: NDArray[Any], classes: Sequence[str]) -> Markup:
    curves = []
    for name, wanted, predicted in zip(classes, by_class(targets).T, by_class(probabilities).T, strict=True):
        if (wanted == 1).any():
            recall, precision, average = precision_recall(wanted, predicted)
            # As steps, whose area is the average precision.
            x, y = np.repeat([0, *recall], 2)[1:-1], np.repeat(precision, 2)
            curves.append((name, average, svg_points(x, y)))
    return _figure("precision_recall", curves=curves)


def svg_points(x: NDArray[Any], y: NDArray[Any]) -> str:
    """Return a line through the unit square for a view box of 100 by 100, without points too close to tell apart."""
    points = np.round(np.column_stack([x, 1 - y]) * _CURVE_STEPS) * 100 / _CURVE_STEPS
    moved = np.diff(points, axis=0, prepend=np.nan).any(1)
    return " ".join(f"{across:g},{down:g}" for across, down in points[moved])


def png_uri(image: NDArray[Any]) -> str:
    """Return one of the rasteriser's (1 or 3 channels, size, size) images as the `src` of an `img`."""
    pixels = np.broadcast_to(np.moveaxis(image, 0, -1), (*image.shape[1:], 3))
    Image.fromarray((pixels * 255).astype(np.uint8)).save(file := io.BytesIO(), "png")
    return "data:image/png;base64," + base64.b64encode(file.getvalue()).decode()


def _figure(name: str, **values: Any) -> Markup:
    return Markup(templates().get_template(f"{name}.html").render(**values))
