"""The V-I trajectory as an image, plain or coloured by instantaneous power."""

from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from .raster import Images, Waveforms, draw_lines, unit_range

PowerScale = Literal["watts", "sample"]
"""`watts` is one logarithmic scale for all samples; `sample` stretches each sample's own range, as published."""

_LOWEST_W, _HIGHEST_W = 1.0, 10_000.0
# Jet's corners: for red, green and blue, the positions and the values there.
_JET = (
    ((0, 0.35, 0.66, 0.89, 1), (0, 0, 1, 1, 0.5)),
    ((0, 0.125, 0.375, 0.64, 0.91, 1), (0, 0, 1, 1, 0, 0)),
    ((0, 0.11, 0.34, 0.65, 1), (0.5, 1, 1, 0, 0)),
)
_COLOURS = np.stack([np.interp(np.linspace(0, 1, 256), *corners) for corners in _JET], -1).astype(np.float32)


def jet(values: NDArray[Any]) -> NDArray[np.float32]:
    """Return RGB on a new last axis, from dark blue at 0 to dark red at 1."""
    return _COLOURS.take((values * 256).astype(np.intp), axis=0, mode="clip")


def vi_image(voltage: Waveforms, current: Waveforms, size: int = 128) -> Images:
    """Return the white trajectory, one channel per phase, each axis stretched to fill the image."""
    lines = draw_lines(unit_range(_traces(voltage)), unit_range(_traces(current)), size)
    return lines.reshape(len(voltage), voltage.shape[1], size, size)


def colour_vi_image(
    voltage: Waveforms, current: Waveforms, size: int = 128, power_scale: PowerScale = "watts"
) -> Images:
    """Return the trajectory with instantaneous power as a Jet colour, three channels per phase."""
    volts, amperes = _traces(voltage), _traces(current)
    power_w = volts * amperes
    if power_scale == "sample":
        level = unit_range(power_w)
    else:
        level = np.log(np.maximum(np.abs(power_w), _LOWEST_W) / _LOWEST_W) / np.log(np.float32(_HIGHEST_W / _LOWEST_W))
    lines = draw_lines(unit_range(volts), unit_range(amperes), size, jet(level))
    return lines.reshape(len(voltage), 3 * voltage.shape[1], size, size)


def _traces(waveforms: Waveforms) -> NDArray[np.float32]:
    """Return one row per sample and phase: all cycles, then the first point again to close the loop."""
    rows = waveforms.reshape(-1, waveforms.shape[2] * waveforms.shape[3])
    return np.concatenate([rows, rows[:, :1]], axis=1)
