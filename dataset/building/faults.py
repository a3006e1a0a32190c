"""Faults of the measurement itself: missing values, clipping, dropouts and lost voltage."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...daq import Cycles, Recording, measure_cycles, require_mains, to_signals
from ...daq.recording import Signals
from ...schemas.recipe import Cleaning
from .candidates import Reason

_SAG = 0.8
_MAX_SLIP = 0.02  # Of a cycle's length, from one cycle to the next: no grid does that, but lost samples do.
_GLITCH = 0.05
_HAIR_S = 2e-4


class Excerpt(NamedTuple):
    """A gap-free span of a recording, measured."""

    first_sample: int
    codes: Signals
    """The mains channels as stored."""
    rails: NDArray[np.float32]
    """For each of them, the converter's lowest and highest code, or NaN."""
    cycles: Cycles
    sample_rate_hz: float


@np.errstate(invalid="ignore", over="ignore")
def read_excerpt(recording: Recording, start: int, end: int, needed_cycles: int) -> Excerpt:
    mains, channels, rate = require_mains(recording), recording.channels, recording.sample_rate_hz
    codes = recording.read_codes(start, end)
    signals = to_signals(codes, channels)
    cycles = measure_cycles(signals, channels, mains, rate, start)
    if len(cycles) < needed_cycles:
        # A scope that triggers on the zero crossing puts others a hair outside its capture.
        hair = min(int(_HAIR_S * rate), signals.shape[1] // 50) + 1
        padded = np.pad(signals, ((0, 0), (hair, hair)), "reflect", reflect_type="odd")
        cycles = measure_cycles(padded, channels, mains, rate, start - hair)
    numbers = [*mains.voltage, *mains.current]
    rails = np.array([channels[number].code_range or (np.nan, np.nan) for number in numbers], np.float32)
    return Excerpt(start, np.ascontiguousarray(codes[numbers], np.float32), rails, cycles, rate)


def find_faults(excerpt: Excerpt, cycles: Cycles, count: int, cleaning: Cleaning) -> NDArray[np.uint8]:
    """Return a `Reason` for each window of `count` of these cycles of the excerpt."""
    from .code_scans import inspect_windows

    edges = np.column_stack([cycles.start.reshape(-1, count), cycles.end[count - 1 :: count]]) - excerpt.first_sample
    bounds = np.clip(np.ceil(edges), 0, excerpt.codes.shape[1]).astype(np.int64)
    missing, clipped, frozen = inspect_windows(excerpt.codes, excerpt.rails, bounds)

    def in_any_cycle(found: NDArray[np.bool_]) -> NDArray[np.bool_]:
        return np.any(found.reshape(len(edges), -1), axis=1)

    rms_v, everywhere = np.nan_to_num(cycles.voltage_rms_v), np.nan_to_num(excerpt.cycles.voltage_rms_v)
    sagged = in_any_cycle(rms_v < _SAG * np.sort(everywhere, axis=0)[len(everywhere) * 9 // 10])
    lengths = np.diff(edges)
    slipped = np.ptp(lengths, axis=1) > _MAX_SLIP * lengths[:, 0]
    ragged_v = np.sqrt(np.fmax(rms_v**2 - (np.abs(cycles.voltage[..., 1:]) ** 2).sum(-1), 0))
    glitched = in_any_cycle(ragged_v > np.maximum(_GLITCH * rms_v, 3 * np.median(ragged_v, axis=0)))
    found = {
        Reason.MISSING_VALUES: missing,
        Reason.LOST_VOLTAGE: sagged & cleaning.lost_voltage,
        Reason.CLIPPING: clipped & cleaning.clipping,
        Reason.DROPOUT: (frozen | slipped | glitched) & ~sagged & ~clipped & cleaning.dropouts,
    }
    return np.select(list(found.values()), list(found), Reason.KEPT).astype(np.uint8)
