"""A continuous wavelet transform of periodic signals, and its inverse."""

import warnings
from collections.abc import Callable
from functools import lru_cache, partial
from itertools import pairwise
from typing import Any, NamedTuple

import numba
import numpy as np
import pywt
from numpy.typing import NDArray
from scipy import fft

from ...schemas import InputError
from ...schemas.recipe import DEFAULT_WAVELET

_SCALES = 24
_CUTOFF = np.exp(-(3.3**2) / 2)  # A band ends at this share of its peak: 3.3 standard deviations for a Morlet wavelet.
_SPECTRUM_POINTS = 2**16  # Enough for linear interpolation to be as exact as float32.

Spectra = NDArray[np.complex64]
"""(signals, bins), from `rfft`."""
Coefficients = NDArray[np.complex64]
"""(signals, columns): one scale after the other."""
Indices = NDArray[np.int64]


class FilterBank(NamedTuple):
    """Wavelets from the fundamental to the Nyquist frequency.

    Each passes a narrow band, so its coefficients are taken at fewer evenly spaced points, and with the band
    shifted down to zero frequency. Neither loses anything, and together they save nine tenths of the work.
    """

    harmonics: NDArray[np.float64]
    """Each scale's centre. The scale in samples is a cycle's length divided by this."""
    bands: Indices
    """(scales, 2): each one's first and end bin."""
    edges: Indices
    """Where each scale's columns begin, and the last one's end."""
    responses: NDArray[np.float32]
    """(scales, bins)."""
    duals: NDArray[np.float32]
    """What undoes `responses`, all scales together."""

    def transform(self, spectra: Spectra) -> Coefficients:
        """White noise gives the coefficients the mean square of a bin of its spectrum."""
        coefficients = np.empty((len(spectra), self.edges[-1]), np.complex64)
        _split_bands(spectra, self.bands, self.edges, self.responses, coefficients)
        self._by_scale(fft.ifft, coefficients)
        return coefficients

    def invert_below(self, coefficients: Coefficients, limits: NDArray[np.float32]) -> Spectra:
        """Return the spectra of the coefficients whose square is below (signals, scales). It overwrites them."""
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


@lru_cache(maxsize=4)
def frequency_response(name: str) -> Callable[..., Any]:
    """Return a wavelet's gain as a function of frequency, where its centre frequency and its peak are both 1."""
    remedy = f"in the recipe, name a continuous wavelet of PyWavelets, such as {DEFAULT_WAVELET}, morl or gaus8."
    try:
        # PyWavelets warns of a family without its parameters, whose meaning may change.
        with warnings.catch_warnings(action="error", category=FutureWarning):
            wavelet = pywt.ContinuousWavelet(name)  # pyright: ignore[reportAttributeAccessIssue]
            values, times = wavelet.wavefun(length=256)
    except (ValueError, TypeError, FutureWarning) as error:
        raise InputError(f"'{name}' is not a continuous wavelet; {remedy}") from error
    spectrum = np.abs(np.fft.fft(values, _SPECTRUM_POINTS))
    frequencies = np.fft.rfftfreq(_SPECTRUM_POINTS, times[1] - times[0])
    # Some complex wavelets lie on the negative frequencies, which are the same to a real signal.
    gains = np.maximum(spectrum, np.roll(spectrum[::-1], 1))[: len(frequencies)] / spectrum.max()
    if gains[0] > _CUTOFF:
        raise InputError(f"The wavelet {name} passes direct current, so its band is too wide; {remedy}")
    centre = wavelet.center_frequency or frequencies[gains.argmax()]
    response = partial(np.interp, xp=frequencies / centre, fp=gains, right=0)
    # A single cycle has only whole harmonics, and each scale must reach one.
    if not (response([2 / 3, 4 / 3]) > _CUTOFF).all():
        raise InputError(f"The wavelet {name} has too narrow a band for {_SCALES} scales; {remedy}")
    return response


@lru_cache(maxsize=16)
def filter_bank(cycles: int, points: int, wavelet: str = DEFAULT_WAVELET) -> FilterBank:
    """Return the bank for signals of `cycles` of `points` samples."""
    frequency = np.arange(cycles * points // 2 + 1)
    centres = np.geomspace(cycles, cycles * points / 2, _SCALES)[:, None]
    responses = frequency_response(wavelet)(frequency / centres)
    passed = responses > _CUTOFF
    responses *= passed
    responses /= np.linalg.norm(responses, axis=1, keepdims=True)
    # The inverse weighs the scales equally, however many bins each has.
    weights = centres * responses
    duals = weights / np.maximum((weights * responses).sum(0), 1e-2)
    bands = np.column_stack([passed.argmax(1), len(frequency) - passed[:, ::-1].argmax(1)])
    widths = bands[:, 1] - bands[:, 0]
    edges = np.cumsum([0, *(fft.next_fast_len(width, real=True) or width for width in widths.tolist())])
    return FilterBank(centres[:, 0] / cycles, bands, edges, responses.astype("f4"), duals.astype("f4"))


@numba.njit(cache=True, nogil=True)
def _split_bands(
    spectra: Spectra, bands: Indices, edges: Indices, responses: NDArray[np.float32], coefficients: Coefficients
) -> None:
    for signal in range(len(spectra)):
        for scale in range(len(bands)):
            first, end = bands[scale, 0], bands[scale, 1]
            band, response = spectra[signal, first:end], responses[scale, first:end]
            own = coefficients[signal, edges[scale] : edges[scale + 1]]
            for place in range(len(band)):
                own[place] = band[place] * response[place]
            own[len(band) :] = 0


@numba.njit(cache=True, nogil=True)
def _keep_below(coefficients: Coefficients, edges: Indices, limits: NDArray[np.float32]) -> None:
    for signal in range(len(coefficients)):
        for scale in range(len(edges) - 1):
            own, limit = coefficients[signal, edges[scale] : edges[scale + 1]], limits[signal, scale]
            for place in range(len(own)):
                own[place] *= np.float32(own[place].real ** 2 + own[place].imag ** 2 < limit)


@numba.njit(cache=True, nogil=True)
def _add_bands(
    coefficients: Coefficients, bands: Indices, edges: Indices, duals: NDArray[np.float32], spectra: Spectra
) -> None:
    for signal in range(len(spectra)):
        for scale in range(len(bands)):
            first, end = bands[scale, 0], bands[scale, 1]
            band, dual = spectra[signal, first:end], duals[scale, first:end]
            own = coefficients[signal, edges[scale] :]
            for place in range(len(band)):
                band[place] += own[place] * dual[place]
