"""A close look at one instant: the waveforms after it, and what changed there."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...daq import Cycles, Recording, Signals, find_mains, read_cycles
from ...dataset import added_current, denoise, read_aligned
from ...dataset.features import phasors
from ...schemas import Span

_POINTS = 230
_CYCLES = 10
_HARMONICS = 25
_MAX_SAMPLES = 4_000_000
_LOW_RATE_READINGS = 5


@dataclass(frozen=True)
class Waves:
    """Waveforms are (phases, points) of one cycle, and spectra (phases, harmonics) in RMS amperes."""

    cycle_s: float
    voltage: Signals
    raw: Signals
    denoised: Signals
    spectrum: Signals
    added: Signals | None
    """The mean cycle after the instant minus the mean cycle before it; `None` at a segment's edge."""
    added_spectrum: Signals | None


class Inspection(NamedTuple):
    """Powers are totals over the phases; `None` where the recording cannot tell."""

    active_w: float | None = None
    reactive_var: float | None = None
    delta_w: float | None = None
    delta_var: float | None = None
    waves: Waves | None = None


def inspect(recording: Recording, signs: Sequence[int], instant: Span, quiet: Span) -> Inspection:
    """Compare the cycles before `instant` with those after it; it lasts as long as an inrush does.

    Nothing else changes within `quiet`. `signs` is -1 for each phase whose clamp is reversed.
    """
    segment = next((each for each in reversed(recording.segments) if each.start <= instant.start), None)
    if segment is None:
        return Inspection()
    low, high = max(quiet.start, segment.start), min(quiet.end, segment.end)
    if (mains := find_mains(recording.header.channels)) is None:
        return _inspect_power(recording, instant.start, low, high)
    reach = min(int((_CYCLES + 1) / 50 * recording.sample_rate_hz), _MAX_SAMPLES)
    before = read_cycles(recording, max(instant.start - reach, low), instant.start, mains)
    after = read_cycles(recording, instant.end, min(instant.end + reach, high), mains)
    if not len(after):
        # Too little is left for a whole cycle, as in a scope's capture: show the nearest ones.
        nearest = max(instant.start - reach, segment.start), min(instant.start + reach, segment.end)
        before, after = before[:0], read_cycles(recording, *nearest, mains)
    if not len(after):
        return Inspection()
    sign = np.array(signs, np.float32)
    aligned = _aligned(recording, after)
    voltage, current = aligned[0, 0], aligned[0, 1] * sign[:, None, None]
    added = added_current(aligned, _aligned(recording, before), 1)[0, 1, :, 0] * sign[:, None] if len(before) else None
    middle = len(after) // 2
    waves = Waves(
        float(np.mean(after.end - after.start)) / recording.sample_rate_hz,
        voltage[:, middle],
        current[:, middle],
        denoise(current)[:, middle],
        _spectrum(current.mean(1)),
        added,
        None if added is None else _spectrum(added),
    )
    active_w, reactive_var = _power(after, sign)
    if not len(before):
        return Inspection(active_w, reactive_var, waves=waves)
    earlier_w, earlier_var = _power(before, sign)
    return Inspection(active_w, reactive_var, active_w - earlier_w, reactive_var - earlier_var, waves)


def _inspect_power(recording: Recording, sample: int, low: int, high: int) -> Inspection:
    channels = enumerate(recording.header.channels)
    meters = [number for number, channel in channels if channel.quantity == "power" and channel.submeter is None]
    spans = (max(sample - _LOW_RATE_READINGS, low), sample), (sample, min(sample + _LOW_RATE_READINGS, high))
    before, after = (total[np.isfinite(total)] for total in (recording.read(*span, meters).sum(0) for span in spans))
    if not meters or not len(after):
        return Inspection()
    active_w = float(np.median(after))
    return Inspection(active_w, delta_w=active_w - float(np.median(before)) if len(before) else None)


def _aligned(recording: Recording, cycles: Cycles) -> Signals:
    """Return the cycles as one window, cut as a dataset cuts it: with the channels' delays corrected."""
    return read_aligned(recording, cycles.start[:1], cycles.end[-1:], (len(cycles), _POINTS))


def _spectrum(cycle: Signals) -> Signals:
    return np.abs(phasors(cycle, _HARMONICS))[:, 1:]


def _power(cycles: Cycles, sign: Signals) -> tuple[float, float]:
    return float(np.median(cycles.active_w @ sign)), float(np.median(cycles.reactive_var @ sign))
