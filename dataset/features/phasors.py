"""Harmonics of aligned cycles."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .raster import Waveforms


def phasors(waveforms: Waveforms, harmonics: int) -> NDArray[np.complex64]:
    """Replace the last axis, one cycle, by its mean and then each harmonic's RMS phasor.

    A sine that rises through zero at the cycle's start has angle 0. Harmonics beyond the Nyquist limit are 0.
    """
    points = waveforms.shape[-1]
    terms = np.asarray(waveforms, np.float32).reshape(-1, points) @ _analyser(points, harmonics)
    return terms.view(np.complex64).reshape(*waveforms.shape[:-1], 1 + harmonics)


def synthesise(harmonics: NDArray[Any], points: int) -> Waveforms:
    """Return the cycles that have these `phasors`."""
    terms = np.ascontiguousarray(harmonics, np.complex64).view(np.float32)
    cycles = terms.reshape(-1, terms.shape[-1]) @ (points * _analyser(points, harmonics.shape[-1] - 1).T)
    return cycles.reshape(*terms.shape[:-1], points)


@cache
def _analyser(points: int, harmonics: int) -> NDArray[np.float32]:
    numbers = np.arange(1 + harmonics)
    basis = 1j * np.sqrt(2) * np.exp(-2j * np.pi * np.outer(np.arange(points), numbers) / points)
    basis[:, 0] = 1
    return (basis * (numbers < points / 2) / points).astype(np.complex64).view(np.float32)
