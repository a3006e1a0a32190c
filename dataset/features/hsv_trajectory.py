"""The V-I trajectory unrolled along time and seen in three dimensions, coloured in hue, saturation and value."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .raster import Images, Waveforms, draw_lines, unit_range

_AZIMUTH, _ELEVATION = np.radians(-60), np.radians(30)
# Rows: what voltage, current and time add to the picture's right and to its top.
_VIEW = np.array(
    [
        [-np.sin(_AZIMUTH), -np.sin(_ELEVATION) * np.cos(_AZIMUTH)],
        [np.cos(_AZIMUTH), -np.sin(_ELEVATION) * np.sin(_AZIMUTH)],
        [0, np.cos(_ELEVATION)],
    ]
)
_CAMERA = (_VIEW / np.abs(_VIEW).sum(0)).astype(np.float32)  # The unit cube just fills the picture.
_DIMMEST = 0.5  # Of a load without a third harmonic, which would otherwise be black on black.


def hsv_trajectory(voltage: Waveforms, current: Waveforms, size: int = 128, time: bool = True) -> Images:
    """Draw the mean cycle, three channels per phase; without `time`, flat in the V-I plane.

    Hue is the direction of travel in the V-I plane, saturation the power factor, and value grows with the
    third harmonic's share of the fundamental.
    """
    volts, amperes = (waveforms.mean(2).reshape(-1, waveforms.shape[3]) for waveforms in (voltage, current))
    x, y = (unit_range(np.hstack([cycle, cycle[:, :1]])) for cycle in (volts, amperes))
    hue = np.arctan2(np.diff(y, append=y[:, 1:2]), np.diff(x, append=x[:, 1:2])) / (2 * np.pi)
    power_factor = _share(
        np.abs((volts * amperes).sum(1)), np.linalg.norm(volts, axis=1) * np.linalg.norm(amperes, axis=1)
    )
    harmonics = np.abs(np.fft.rfft(amperes))
    value = _DIMMEST + (1 - _DIMMEST) * _share(harmonics[:, 3], harmonics[:, 1])
    if time:
        moments = np.broadcast_to(np.linspace(0, 1, x.shape[1], dtype=np.float32), x.shape)
        x, y = np.moveaxis((np.stack([x, y, moments], -1) - 0.5) @ _CAMERA + 0.5, -1, 0)
    lines = draw_lines(x, y, size, _rgb(hue, power_factor[:, None], value[:, None]))
    return lines.reshape(len(voltage), 3 * voltage.shape[1], size, size)


def _share(part: NDArray[Any], whole: NDArray[Any]) -> NDArray[Any]:
    return np.minimum(part / np.where(whole > 0, whole, 1), 1)


def _rgb(hue: NDArray[Any], saturation: NDArray[Any], value: NDArray[Any]) -> NDArray[Any]:
    """Matplotlib's `hsv_to_rgb` in closed form, which is quicker and spares its import."""
    sector = (6 * hue[..., None] + np.array([5, 3, 1], np.float32)) % 6
    return value[..., None] * (1 - saturation[..., None] * np.clip(np.minimum(sector, 4 - sector), 0, 1))
