"""Drawing a batch of polylines into images."""

from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

Images = NDArray[np.float32]
"""(samples, channels, size, size), from 0 to 1, on a black background."""


def draw_lines(x: NDArray[Any], y: NDArray[Any], size: int, colours: NDArray[Any] | None = None) -> Images:
    """Join each row's (samples, points) with lines one pixel wide; later lines cover earlier ones.

    `x` runs from 0 (left) to 1 and `y` from 0 (bottom) to 1; what lies outside is drawn at the edge.
    A line has its first point's colour, from (samples, points, channels); without colours, one white channel.
    """
    colours = np.ones((*x.shape, 1), np.float32) if colours is None else np.ascontiguousarray(colours, np.float32)
    images = np.zeros((len(x), colours.shape[-1], size, size), np.float32)
    _draw(np.ascontiguousarray(x, np.float32), np.ascontiguousarray(y, np.float32), colours, images)
    return images


def unit_range(values: NDArray[Any]) -> NDArray[np.float32]:
    """Scale the last axis to run from 0 to 1; a constant row becomes 0.5."""
    low, high = values.min(-1, keepdims=True), values.max(-1, keepdims=True)
    span = np.where(high > low, high - low, 1)
    return ((values - (low + high) / 2) / span + 0.5).astype(np.float32, copy=False)


@njit(cache=True, nogil=True, inline="always")
def _pixel(position: float, size: int) -> int:
    return min(int(position * size), size - 1) if 0 < position < 1 else (size - 1 if position >= 1 else 0)


@njit(cache=True, nogil=True)
def _draw(x: NDArray[np.float32], y: NDArray[np.float32], colours: NDArray[np.float32], images: Images) -> None:
    size = images.shape[-1]
    for sample in range(x.shape[0]):
        column, row = _pixel(x[sample, 0], size), size - 1 - _pixel(y[sample, 0], size)
        for point in range(x.shape[1] - 1):
            across = _pixel(x[sample, point + 1], size) - column
            down = size - 1 - _pixel(y[sample, point + 1], size) - row
            steps = max(abs(across), abs(down), 1)
            for step in range(steps + 1):
                at_row, at_column = int(row + 0.5 + down * step / steps), int(column + 0.5 + across * step / steps)
                for channel in range(images.shape[1]):
                    images[sample, channel, at_row, at_column] = colours[sample, point, channel]
            column, row = column + across, row + down
