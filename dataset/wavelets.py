"""A continuous Morlet transform of periodic signals, and its inverse."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import fft

SCALES = 24
BANDWIDTH = 2.0
"""The wavelet is PyWavelets' `cmor2.0-1.0`: exp(-t²/2) exp(2πit)."""
_REACH = 3.3 / (np.pi * np.sqrt(2 * BANDWIDTH))  # 3.3 standard deviations, as a share of the centre frequency.

Spectra = NDArray[np.complex64]


class Scale(NamedTuple):
    """One wavelet, applied to spectra from `rfft`.

    It passes a narrow band, so its coefficients are taken at `times` evenly spaced points only, and with the
    band shifted down to zero frequency. Neither loses anything, and together they save nine tenths of the work.
    """

    centre: float
    """In bins. The scale in samples is the signal's length divided by this."""
    bins: slice
    times: int
    response: NDArray[np.float32]
    dual: NDArray[np.float32]
    """What undoes `response`, together with the other scales."""

    def transform(self, spectra: Spectra) -> Spectra:
        """Return the coefficients. White noise gives them the mean square of a bin of its spectrum."""
        return np.asarray(fft.ifft(spectra[..., self.bins] * self.response, self.times, norm="forward"))

    def invert(self, coefficients: Spectra) -> Spectra:
        """Return what these coefficients contribute to the spectrum's `bins`."""
        return np.multiply(np.asarray(fft.fft(coefficients, norm="forward"))[..., : len(self.dual)], self.dual)


@lru_cache(maxsize=16)
def morlet_scales(cycles: int, points: int) -> tuple[Scale, ...]:
    """Return the scales for `cycles` of `points` samples, from the fundamental to the Nyquist frequency."""
    frequency = np.arange(cycles * points // 2 + 1)
    centres = np.geomspace(cycles, cycles * points / 2, SCALES)[:, None]
    detuning = frequency / centres - 1
    responses = np.exp(-(np.pi**2) * BANDWIDTH * detuning**2) * (np.abs(detuning) < _REACH)
    responses /= np.maximum(np.linalg.norm(responses, axis=1, keepdims=True), 1e-9)
    # The inverse weighs the scales equally, however many bins each has.
    weights = centres * responses
    duals = weights / np.maximum((weights * responses).sum(0), 1e-2)
    scales = []
    for centre, response, dual in zip(centres[:, 0], responses.astype("f4"), duals.astype("f4"), strict=True):
        if len(passed := np.flatnonzero(response)):
            bins = slice(passed[0], passed[-1] + 1)
            times = fft.next_fast_len(len(passed), real=True) or len(passed)
            scales.append(Scale(float(centre), bins, times, response[bins], dual[bins]))
    return tuple(scales)
