"""Telling a current sensor's offset from a half-wave load's real DC."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...daq.dsp.cycles import HARMONICS, Cycles
from ...daq.storage.reader import Signals

_NEGLIGIBLE_SHARE = 0.005
_NEGLIGIBLE_A_PER_V = 1e-5  # 2 mA at 220 V.
_CREDIBLE_SHARE = 0.03  # A coarse converter's own distortion can pass for less DC than this.


class OffsetReadings(NamedTuple):
    """(windows, phases)."""

    offset_a: Signals
    exact: NDArray[np.bool_]


def read_offsets(cycles: Cycles, count: int) -> OffsetReadings:
    """Read the offset in each window of `count` cycles.

    A load with real DC also has even harmonics, so without them the mean is the offset, exactly. With them,
    the offset is estimated as the current's even part at the voltage's zeros, where no diode conducts.
    """
    shape = (len(cycles) // count, count, cycles.current.shape[1])
    phasors = cycles.current.reshape(*shape, 1 + HARMONICS).mean(1)
    fundamental = cycles.voltage[..., 1].reshape(shape).mean(1)
    mean_square = (cycles.current_rms_a**2).reshape(shape).mean(1)
    mean, even = phasors[..., 0].real, phasors[..., 2::2]
    rest = np.maximum(mean_square - (np.abs(phasors[..., 1:]) ** 2).sum(-1), 0)
    samples = (cycles.end - cycles.start).reshape(shape[:2]).sum(1, keepdims=True)
    by_chance = 3 * HARMONICS * rest / samples
    negligible = _NEGLIGIBLE_SHARE**2 * mean_square + np.abs(_NEGLIGIBLE_A_PER_V * fundamental) ** 2
    exact = (np.abs(even) ** 2).sum(-1) < by_chance + negligible
    orders = np.arange(2, 1 + HARMONICS, 2)
    at_zero = (even * np.exp(-1j * orders * np.angle(fundamental)[..., None])).imag.sum(-1) * np.sqrt(2)
    # The factor stands for the harmonics of a half-wave that lie beyond those measured.
    real_dc = -at_zero * (orders[-1] + 1) / orders[-1]
    believed = ~exact & (real_dc**2 > _CREDIBLE_SHARE**2 * mean_square)
    return OffsetReadings((mean - np.where(believed, real_dc, 0)).astype(np.float32), exact)


def settle_offsets(positions: NDArray[np.float64], readings: OffsetReadings) -> Signals:
    """Replace the estimates in one run of signal by the exact readings around them, if there are any."""
    offsets = readings.offset_a.copy()
    for offset, exact in zip(offsets.T, readings.exact.T, strict=True):
        if exact.any():
            offset[~exact] = np.interp(positions[~exact], positions[exact], offset[exact])
    return offsets
