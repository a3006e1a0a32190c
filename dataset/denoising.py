"""Denoising whole mains cycles by thresholding their continuous wavelet transform."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from ..daq.recording import Signals
from .wavelets import Scale, Spectra, morlet_scales

# A coefficient is kept if its square is this many times the noise's mean square.
_REPEATING_THRESHOLD = 3.0
_CHANGING_THRESHOLD = 5.0
_STANDING = 1.2
# Loads change far less here than at low harmonics, and any rate from 4 kHz up has its noise here.
_QUIET_HARMONICS = (18, 45)
_BATCH_POINTS = 100_000  # Stays in the processor's cache.


def denoise(waveforms: Signals) -> Signals:
    """Return (..., cycles, points) of whole cycles with less noise.

    What repeats in every cycle and what changes between them are thresholded apart. The first has a fraction
    of the noise, so weak harmonics survive; the second keeps every change that stands above the noise.
    """
    cycles, points = waveforms.shape[-2:]
    signals = np.asarray(waveforms, np.float32).reshape(-1, cycles * points)
    denoised = np.empty_like(signals)
    step = max(_BATCH_POINTS // (cycles * points), 1)
    for first in range(0, len(signals), step):
        denoised[first : first + step] = _denoise(signals[first : first + step], cycles, points)
    return denoised.reshape(waveforms.shape)


def _denoise(signals: Signals, cycles: int, points: int) -> Signals:
    spectra = np.asarray(fft.rfft(signals))
    repeating = spectra[:, ::cycles].copy()
    # A single cycle has no change to show the noise, but nearly all loads leave the even harmonics empty.
    changing = spectra.copy()
    changing[:, slice(None, None, cycles) if cycles > 1 else slice(1, None, 2)] = 0
    scales = morlet_scales(cycles, points)
    coefficients = [scale.transform(changing) for scale in scales]
    harmonics = np.array([scale.centre for scale in scales]) / cycles
    noise = _noise_by_scale(coefficients, harmonics)
    if cycles > 1:
        spectra -= _below(scales, coefficients, _CHANGING_THRESHOLD * noise, spectra.shape)

    noise /= 1 - 1 / max(cycles, 2)
    scales = morlet_scales(1, points)
    coefficients = [scale.transform(repeating) for scale in scales]
    limits = _REPEATING_THRESHOLD * noise[_nearest(harmonics, np.array([scale.centre for scale in scales]))]
    removed = _below(scales, coefficients, limits, repeating.shape)
    # Thresholding trims a pulse's skirts, which would shrink its harmonics; those above the noise stay whole.
    standing = np.abs(repeating) ** 2 > _STANDING * noise[_nearest(harmonics, np.arange(repeating.shape[1]))].T
    spectra[:, ::cycles] = np.where(standing, repeating, repeating - removed)
    return np.asarray(fft.irfft(spectra, cycles * points))


def _nearest(harmonics: NDArray[np.float64], wanted: NDArray[Any]) -> NDArray[np.intp]:
    return np.abs(harmonics - wanted[:, None]).argmin(1)


def _noise_by_scale(coefficients: Sequence[Spectra], harmonics: NDArray[np.float64]) -> Signals:
    """Return the noise's mean square as (scales, signals)."""
    low, high = np.searchsorted(harmonics, _QUIET_HARMONICS)
    low = min(low, len(harmonics) - 2)
    noise = np.empty((len(coefficients), len(coefficients[0])), np.float32)
    for number in range(low, len(coefficients)):
        # Neighbouring coefficients are alike, so every second one tells as much.
        magnitudes = np.sort(np.abs(coefficients[number][:, ::2]))
        noise[number] = magnitudes[:, magnitudes.shape[1] // 2] ** 2 / np.log(2)
    # Further down, a scale's own median would be the load's changes, not noise.
    noise[:low] = np.median(noise[low:high], axis=0)
    return np.minimum(noise, 2 * noise[0])


def _below(scales: Sequence[Scale], coefficients: Sequence[Spectra], limits: Signals, shape: Sequence[int]) -> Spectra:
    """Return the spectra of all whose square is below the limits. Subtracting it leaves a clean signal as it was."""
    removed = np.zeros(shape, np.complex64)
    for scale, values, limit in zip(scales, coefficients, np.sqrt(limits), strict=True):
        removed[:, scale.bins] += scale.invert(values * (np.abs(values) < limit[:, None]))
    return removed
