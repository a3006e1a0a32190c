"""The current's magnitude spectrum as a line graph."""

import numpy as np
from scipy.fft import rfft

from .raster import Images, Waveforms, draw_lines, unit_range

HIGHEST_HARMONIC = 40
_LOWEST_A, _HIGHEST_A = 1e-4, 100.0


def spectrum_image(current: Waveforms, size: int = 128, fixed_axes: bool = True) -> Images:
    """Return log RMS amperes against frequency up to the 40th harmonic, one channel per phase.

    Fixed axes run from 0.1 mA to 100 A and so keep amplitude; otherwise each graph fills its image, as published.
    """
    samples, phases, cycles, points = current.shape
    bins = np.asarray(rfft(current.reshape(-1, cycles * points)))[:, : HIGHEST_HARMONIC * cycles + 1]
    decades = np.log10(np.abs(bins) * np.float32(np.sqrt(2) / (cycles * points * _LOWEST_A)) + 1)
    height = decades / np.log10(np.float32(_HIGHEST_A / _LOWEST_A)) if fixed_axes else unit_range(decades)
    frequency = np.arange(bins.shape[1]) / (HIGHEST_HARMONIC * cycles)
    return draw_lines(np.broadcast_to(frequency, height.shape), height, size).reshape(samples, phases, size, size)
