"""Compiled passes over a converter's codes."""

from typing import Any

import numba
import numpy as np
from numpy.typing import NDArray

from ...daq.recording import Signals

_FLAT_SAMPLES = 4  # A noisy peak holds one code for three samples now and then.


@numba.njit(cache=True, nogil=True)
def hash_cycles(words: NDArray[np.uint32], starts: NDArray[np.int64], length: int) -> NDArray[np.uint64]:
    hashes = np.empty(len(starts), np.uint64)
    for cycle in range(len(starts)):
        value = np.uint64(0xCBF29CE484222325)
        for channel in range(len(words)):
            for sample in range(starts[cycle], min(starts[cycle] + length, words.shape[1])):
                value = (value ^ np.uint64(words[channel, sample])) * np.uint64(0x9E3779B97F4A7C15)
                value ^= value >> np.uint64(29)
        hashes[cycle] = value
    return hashes


@numba.njit(cache=True, nogil=True)
def inspect_windows(codes: Signals, rails: Signals, bounds: NDArray[np.int64]) -> NDArray[np.bool_]:
    """Return for each window whether it has missing values, is clipped, and is frozen in places."""
    found = np.empty((3, len(bounds)), np.bool_)
    found[:] = False
    holds = np.empty(bounds.shape[1] - 1, np.int64)
    for window in range(len(bounds)):
        for channel in range(len(codes)):
            signal = codes[channel]
            peak, step = np.float32(0), np.float32(np.inf)
            for cycle in range(len(holds)):
                held = holds[cycle] = 1
                for sample in range(bounds[window, cycle], bounds[window, cycle + 1]):
                    value = signal[sample]
                    change = abs(value - signal[max(sample - 1, 0)])
                    held = held + 1 if change == 0 else 1
                    holds[cycle] = max(holds[cycle], held)
                    peak, step = max(peak, abs(value)), min(step, change if change > 1e-5 * peak else step)
                    if not abs(value) < 1e30:  # Oscilloscopes write 9.9e37 for no reading.
                        found[0, window] = True
                    elif value <= rails[channel, 0] or value >= rails[channel, 1]:
                        found[1, window] = True
            longest, stuck_cycles = 0, 0
            for hold in holds:
                longest = max(longest, hold)
            for hold in holds:
                stuck_cycles += 6 * hold > longest
            if longest >= _FLAT_SAMPLES and _has_flat_top(signal[bounds[window, 0] : bounds[window, -1]], peak, step):
                found[1, window] = True
            # A coarse converter holds its value in every cycle alike; a dropout does so in some.
            elif longest >= 8 and stuck_cycles < len(holds) and peak > 0:
                found[2, window] = True
    return found


@numba.njit(cache=True, nogil=True)
def _has_flat_top(signal: Signals, peak: Any, step: Any) -> bool:
    """Say whether the peak is held, and is entered and left more steeply than a quantised curve can be."""
    first = 0
    for end in range(1, len(signal)):
        if signal[end] != signal[first]:
            length, top = end - first, signal[first]
            if length >= _FLAT_SAMPLES and abs(top) == peak and first > 0:
                before, after = signal[max(first - length, 0)], signal[min(end + length, len(signal)) - 1]
                if min(abs(top - before), abs(top - after)) > max(30 * step, 0.02 * peak):
                    return True
            first = end
    return False
