"""A continuous Morlet transform of periodic signals, and its inverse."""

from collections.abc import Callable
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray
from scipy import fft

_SCALES = 24
_BANDWIDTH = 2.0  # The wavelet is PyWavelets' `cmor2.0-1.0`: exp(-t²/2) exp(2πit).
_REACH = 3.3 / (np.pi * np.sqrt(2 * _BANDWIDTH))  # 3.3 standard deviations, as a share of the centre frequency.

Spectra = NDArray[np.complex64]
"""(signals, bins), from `rfft`."""
Coefficients = NDArray[np.complex64]
"""(signals, columns): one scale after the other."""
Floats = NDArray[np.float32]
Places = NDArray[np.int64]


class FilterBank(NamedTuple):
    """Wavelets from the fundamental to the Nyquist frequency.

    Each passes a narrow band, so its coefficients are taken at fewer evenly spaced points, and with the band
    shifted down to zero frequency. Neither loses anything, and together they save nine tenths of the work.
    """

    harmonics: NDArray[np.float64]
    """Each scale's centre. The scale in samples is a cycle's length divided by this."""
    bands: Places
    """(scales, 2): each one's first and end bin."""
    edges: Places
    """Where each scale's columns begin, and the last one's end."""
    responses: Floats
    """(scales, bins)."""
    duals: Floats
    """What undoes `responses`, all scales together."""

    def transform(self, spectra: Spectra) -> Coefficients:
        """White noise gives the coefficients the mean square of a bin of its spectrum."""
        coefficients = np.empty((len(spectra), self.edges[-1]), np.complex64)
        _split_bands(spectra, self.bands, self.edges, self.responses, coefficients)
        self._by_scale(fft.ifft, coefficients)
        return coefficients

    def invert_below(self, coefficients: Coefficients, limits: Floats) -> Spectra:
        """Return the spectra of the coefficients, used up by this, whose square is below (signals, scales)."""
        _keep_below(coefficients, self.edges, limits)
        self._by_scale(fft.fft, coefficients)
        spectra = np.zeros((len(coefficients), self.duals.shape[1]), np.complex64)
        _add_bands(coefficients, self.bands, self.edges, self.duals, spectra)
        return spectra

    def _by_scale(self, transform: Callable[..., Any], coefficients: Coefficients) -> None:
        for first, end in pairwise(self.edges.tolist()):
            own = coefficients[:, first:end]
            # SciPy works in place, but does not promise to.
            if not np.may_share_memory(own, transformed := transform(own, norm="forward", overwrite_x=True)):
                own[:] = transformed


@lru_cache(maxsize=16)
def morlet_bank(cycles: int, points: int) -> FilterBank:
    """Return the bank for signals of `cycles` of `points` samples."""
    frequency = np.arange(cycles * points // 2 + 1)
    centres = np.geomspace(cycles, cycles * points / 2, _SCALES)[:, None]
    detuning = frequency / centres - 1
    passed = np.abs(detuning) < _REACH
    responses = np.exp(-(np.pi**2) * _BANDWIDTH * detuning**2) * passed
    responses /= np.linalg.norm(responses, axis=1, keepdims=True)
    # The inverse weighs the scales equally, however many bins each has.
    weights = centres * responses
    duals = weights / np.maximum((weights * responses).sum(0), 1e-2)
    firsts, widths = passed.argmax(1), passed.sum(1)
    edges = np.cumsum([0, *(fft.next_fast_len(width, real=True) or width for width in widths.tolist())])
    bands = np.column_stack([firsts, firsts + widths])
    return FilterBank(centres[:, 0] / cycles, bands, edges, responses.astype("f4"), duals.astype("f4"))


@numba.njit(cache=True, nogil=True)
def _split_bands(spectra: Spectra, bands: Places, edges: Places, responses: Floats, coefficients: Coefficients) -> None:
    for signal in range(len(spectra)):
        for scale in range(len(bands)):
            first, end = bands[scale, 0], bands[scale, 1]
            band, response = spectra[signal, first:end], responses[scale, first:end]
            own = coefficients[signal, edges[scale] : edges[scale + 1]]
            for place in range(len(band)):
                own[place] = band[place] * response[place]
            own[len(band) :] = 0


@numba.njit(cache=True, nogil=True)
def _keep_below(coefficients: Coefficients, edges: Places, limits: Floats) -> None:
    for signal in range(len(coefficients)):
        for scale in range(len(edges) - 1):
            own, limit = coefficients[signal, edges[scale] : edges[scale + 1]], limits[signal, scale]
            for place in range(len(own)):
                own[place] *= np.float32(own[place].real ** 2 + own[place].imag ** 2 < limit)


@numba.njit(cache=True, nogil=True)
def _add_bands(coefficients: Coefficients, bands: Places, edges: Places, duals: Floats, spectra: Spectra) -> None:
    for signal in range(len(spectra)):
        for scale in range(len(bands)):
            first, end = bands[scale, 0], bands[scale, 1]
            band, dual = spectra[signal, first:end], duals[scale, first:end]
            own = coefficients[signal, edges[scale] :]
            for place in range(len(band)):
                band[place] += own[place] * dual[place]
