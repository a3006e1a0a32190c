"""Faults of the measurement itself: missing values, clipping, dropouts, spikes and lost voltage."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from ....daq import Cycles, Recording, measure_cycles, require_mains, to_signals
from ....daq.storage.reader import Signals
from ....schemas.recipe import Recipe
from ..candidates import Reason

_SAG = 0.8
_MAX_SLIP = 0.02  # Of a cycle's length, from one cycle to the next: no grid does that, but lost samples do.
_GLITCH = 0.05
_HAIR_S = 2e-4
_SPIKE_RATIO = 4
_SMALLEST_SPIKE_A = 5.0
_SPIKE_SAMPLES = 4
_INRUSH_RATIO = 3  # Of the largest steady current that the supply can give.
_FILTER_POINTS = 12  # How far resampling spreads a value.


class Excerpt(NamedTuple):
    """A gap-free span of a recording, measured."""

    first_sample: int
    codes: Signals
    """The mains channels as stored."""
    rails: NDArray[np.float32]
    """For each of them, the converter's lowest and highest code, or NaN."""
    cycles: Cycles
    sample_rate_hz: float
    spikes: NDArray[np.intp]
    """Their places in the recording."""


@np.errstate(invalid="ignore", over="ignore")
def read_excerpt(recording: Recording, start: int, end: int, recipe: Recipe) -> Excerpt:
    mains, channels, rate = require_mains(recording), recording.channels, recording.sample_rate_hz
    codes = recording.read_codes(start, end)
    signals = to_signals(codes, channels)
    cycles = measure_cycles(signals, channels, mains, rate, start)
    if len(cycles) < (recipe.cycles or 1):
        # A scope that triggers on the zero crossing puts others a hair outside its capture.
        hair = min(int(_HAIR_S * rate), signals.shape[1] // 50) + 1
        padded = np.pad(signals, ((0, 0), (hair, hair)), "reflect", reflect_type="odd")
        cycles = measure_cycles(padded, channels, mains, rate, start - hair)
    numbers = [*mains.voltage, *mains.current]
    rails = np.array([channels[number].code_range or (np.nan, np.nan) for number in numbers], np.float32)
    limit = _INRUSH_RATIO * recipe.cleaning.max_current_a
    spikes = np.sort(np.concatenate([start + find_spikes(signals[number], rate, limit) for number in numbers]))
    return Excerpt(start, np.ascontiguousarray(codes[numbers], np.float32), rails, cycles, rate, spikes)


def find_spikes(signal: Signals, sample_rate_hz: float, limit: float) -> NDArray[np.intp]:
    """Return the places of values far above the peaks around them, which are abrupt or beyond any inrush.

    A rectifier's peaks come back in every cycle, and an inrush dies away over several samples.
    """
    sizes, half_cycle = np.abs(signal), int(sample_rate_hz / 100) + 1
    starts = np.arange(0, len(sizes), half_cycle)
    peaks = np.fmax.reduceat(sizes, starts) if len(starts) else sizes
    if not (peaks > np.maximum(_SPIKE_RATIO * np.fmin.reduce(peaks, initial=np.inf), _SMALLEST_SPIKE_A)).any():
        return starts[:0]
    usual = np.sort(sliding_window_view(np.pad(peaks, 3, "reflect"), 7), axis=1)[:, 3]
    places = []
    for block in np.flatnonzero(peaks > np.maximum(_SPIKE_RATIO * usual, _SMALLEST_SPIKE_A)):
        inside = sizes[starts[block] : starts[block] + half_cycle]
        place = starts[block] + np.nanargmax(inside)
        around = sizes[max(place - _SPIKE_SAMPLES, 0) : place + _SPIKE_SAMPLES + 1]
        raised = around[around > max(0.1 * peaks[block], 1.5 * usual[block])]
        if peaks[block] > limit or (len(raised) <= _SPIKE_SAMPLES and raised.min() > 0.7 * peaks[block]):
            places += (starts[block] + np.flatnonzero(inside >= 0.7 * peaks[block])[[0, -1]]).tolist()
    return np.array(places, np.intp)


def find_faults(excerpt: Excerpt, cycles: Cycles, count: int, recipe: Recipe) -> NDArray[np.uint8]:
    """Return a `Reason` for each window of `count` of these cycles of the excerpt."""
    from .code_scans import inspect_windows

    cleaning = recipe.cleaning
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
    reach = _FILTER_POINTS * np.maximum(lengths[:, 0] / recipe.points_per_cycle, 1) + 1
    spikes = excerpt.spikes - excerpt.first_sample
    spiked = np.searchsorted(spikes, edges[:, -1] + reach) > np.searchsorted(spikes, edges[:, 0] - reach)
    found = {
        Reason.MISSING_VALUES: missing,
        Reason.LOST_VOLTAGE: sagged & cleaning.lost_voltage,
        Reason.CLIPPING: clipped & cleaning.clipping,
        Reason.SPIKE: spiked & ~clipped & cleaning.spikes,
        Reason.DROPOUT: (frozen | slipped | glitched) & ~sagged & ~clipped & cleaning.dropouts,
    }
    return np.select(list(found.values()), list(found), Reason.KEPT).astype(np.uint8)
