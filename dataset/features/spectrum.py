"""The current's magnitude spectrum as a line graph."""

import numpy as np
from scipy.fft import rfft

from .harmonics import Waveforms
from .raster import Images, draw_lines, unit_range

HIGHEST_HARMONIC = 40
_LOWEST_A, _HIGHEST_A = 1e-4, 100.0


def spectrum_image(current: Waveforms, size: int = 128, fixed_axes: bool = True) -> Images:
    """Draw the logarithm of the current's spectrum up to the 40th harmonic.

    Parameters
    ----------
    current : ndarray of shape (samples, phases, cycles, points)
    size : int
        The image's width and height in pixels.
    fixed_axes : bool
        Draw from 0.1 mA to 100 A RMS, which keeps the amplitude. Otherwise each graph fills its image, as published.

    Returns
    -------
    ndarray of shape (samples, phases, size, size)
    """
    samples, phases, cycles, points = current.shape
    bins = np.asarray(rfft(current.reshape(-1, cycles * points)))[:, : HIGHEST_HARMONIC * cycles + 1]
    decades = np.log10(np.abs(bins) * np.float32(np.sqrt(2) / (cycles * points * _LOWEST_A)) + 1)
    height = decades / np.log10(np.float32(_HIGHEST_A / _LOWEST_A)) if fixed_axes else unit_range(decades)
    frequency = np.arange(bins.shape[1]) / (HIGHEST_HARMONIC * cycles)
    return draw_lines(np.broadcast_to(frequency, height.shape), height, size).reshape(samples, phases, size, size)
