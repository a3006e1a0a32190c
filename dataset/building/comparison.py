"""Checking where a recording repeats others, at the places that their hashes suggest."""

from bisect import bisect_right
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...daq import Recording
from ...daq.mains import Phasors
from .noise_hashes import ROUNDING_ERROR, Span, changes, even_harmonics, measure_frames, read_span

_SPANS_S = (2.0, 0.5, 0.125)  # Coarse rounding needs a long span, and a file joined from pieces a short one.
_TRIED_PLACES, _TRIED_LEADS = 3, 6
_HARMONICS, _SHORT_HARMONICS, _SHORT_FRAMES = 15, 64, 8
_SHORT_S, _SAME_FRAME_S = 0.09, 0.004
_STRONG_PATTERNS = 6
_UNRELATED_FRAMES, _FEW_FRAMES = 4, 20
_ORDERED_SAMPLES = 10_000
_SIGNIFICANT = 7.0  # Standard deviations.


class Lead(NamedTuple):
    """Another recording that has some of the same hashes, `shift_s` later."""

    original: int
    path: Path
    shift_s: float
    times_s: NDArray[np.float64]


class Suspect(NamedTuple):
    number: int
    path: Path
    leads: list[Lead]


class Repeat(NamedTuple):
    """A span of the recording `copy`, whose signal `original` has `shift_s` later. Times do not count gaps."""

    copy: int
    original: int
    start_s: float
    end_s: float
    shift_s: float


def find_repeats(suspect: Suspect) -> list[Repeat]:
    """Follow the leads in their order, until too many have come to nothing."""
    repeats: list[Repeat] = []
    failures = 0
    with Recording(suspect.path) as copy:
        for lead in suspect.leads:
            times_s = lead.times_s
            for repeat in repeats:
                times_s = times_s[(times_s < repeat.start_s) | (times_s > repeat.end_s)]
            if len(times_s):
                with Recording(lead.path) as original:
                    spans = list(_Pair(copy, original, lead.shift_s).shared_spans(times_s))
                repeats += [Repeat(suspect.number, lead.original, *span, lead.shift_s) for span in spans]
                failures += not spans
            if failures == _TRIED_LEADS:
                break
    return repeats


class _Pair:
    """Two recordings, in the time of the copy."""

    def __init__(self, copy: Recording, original: Recording, shift_s: float) -> None:
        self._sides, self._shift_s = ((copy, 0.0), (original, shift_s)), shift_s
        self._is_resampled = abs(copy.sample_rate_hz / original.sample_rate_hz - 1) > 1e-3

    def shared_spans(self, times_s: NDArray[np.float64]) -> Iterator[tuple[float, float]]:
        """Yield the spans round these rising times in which both have one signal."""
        apart_s = times_s[np.unique(times_s // _SPANS_S[1], return_index=True)[1]]
        tried = np.unique(((np.arange(_TRIED_PLACES) + 0.5) * len(apart_s) / _TRIED_PLACES).astype(int))
        if not any(self._shared_at(time_s) for time_s in apart_s[tried].tolist()):
            return
        reached_s = -np.inf
        for time_s in apart_s.tolist():
            if time_s > reached_s and (span := self._shared_at(time_s)):
                first_s, last_s = self._limits(time_s)
                start_s, reached_s = self._extend(*span, max(first_s, reached_s)), self._extend(*span[::-1], last_s)
                yield start_s, reached_s

    def _limits(self, time_s: float) -> tuple[float, float]:
        """Return the span round a time in which neither recording has a gap or ends."""
        firsts_s, lasts_s = [], []
        for recording, shift_s in self._sides:
            rate = recording.sample_rate_hz
            number = bisect_right(recording.segments, (time_s + shift_s) * rate, key=lambda segment: segment.start)
            segment = recording.segments[max(number - 1, 0)]
            firsts_s.append(segment.start / rate - shift_s)
            lasts_s.append(segment.end / rate - shift_s)
        return max(firsts_s), min(lasts_s)

    def _shared_at(self, time_s: float) -> tuple[float, float] | None:
        first_s, last_s = self._limits(time_s)
        spans = ((max(time_s - span_s / 2, first_s), min(time_s + span_s / 2, last_s)) for span_s in _SPANS_S[::2])
        return next((span for span in dict.fromkeys(spans) if self._is_shared(*span)), None)

    def _extend(self, edge_s: float, other_edge_s: float, limit_s: float) -> float:
        """Move one edge of a shared span towards a limit, for as long as the signal is shared."""
        direction = np.sign(edge_s - other_edge_s)
        for span_s in _SPANS_S:
            while (room_s := direction * (limit_s - edge_s)) > 0:
                further_s = limit_s if room_s < 1.5 * span_s else edge_s + direction * span_s
                if room_s > _SPANS_S[-1] and not self._is_shared(*sorted((edge_s, further_s))):
                    break
                edge_s = further_s
        return float(edge_s if room_s >= 0 else limit_s)  # pyright: ignore[reportPossiblyUnboundVariable]

    def _is_shared(self, start_s: float, end_s: float) -> bool:
        harmonics = _SHORT_HARMONICS if end_s - start_s < _SHORT_S else _HARMONICS
        spans = [read_span(one, start_s + shift_s, end_s + shift_s) for one, shift_s in self._sides]
        ours, theirs = (measure_frames(span, harmonics) for span in spans)
        own, other = np.nonzero(abs(ours.time_s[:, None] + self._shift_s - theirs.time_s) < _SAME_FRAME_S)
        # Harmonics that either rate cannot hold are zero, and the highest have passed a resampler's filter.
        held = min(int(frames.voltage.any((0, 1)).sum()) for frames in (ours, theirs))
        held = min(held, int(min(span.sample_rate_hz for span in spans) / 130)) if self._is_resampled else held
        if not len(own) or held < 3:
            return False
        voltages, currents = (
            np.stack([first[own, :, :held], second[other, :, :held]]).transpose(2, 0, 1, 3)
            for first, second in zip(ours[1:], theirs[1:], strict=True)
        )
        shift_s = float(np.median(theirs.time_s[other] - ours.time_s[own]))
        return _is_one_signal(voltages, currents, self._is_resampled, _rise_together(*spans, shift_s))


def _rise_together(first: Span, second: Span, shift_s: float) -> bool:
    """Say whether in each channel both put their samples in one order, as any scaling and rounding of one signal do."""
    if first.sample_rate_hz > second.sample_rate_hz:
        first, second, shift_s = second, first, -shift_s
    times_s = first.start_s + np.arange(min(first.signals.shape[1], _ORDERED_SAMPLES)) / first.sample_rate_hz
    others = np.round((times_s + shift_s - second.start_s) * second.sample_rate_hz).astype(int)
    own = np.flatnonzero((others >= 0) & (others < second.signals.shape[1]))
    for ours, theirs in zip(first.signals[:, own], second.signals[:, others[own]], strict=True):
        theirs = theirs * np.sign((ours - ours.mean()) @ (theirs - theirs.mean()))
        if not (np.diff(theirs[np.lexsort((theirs, ours))]) >= 0).all():
            return False
    return True


@np.errstate(all="ignore")
def _is_one_signal(voltages: Phasors, currents: Phasors, is_resampled: bool, rise_together: bool) -> bool:
    """Compare (phases, two recordings, frames, harmonics): every current in shape, and at least one in its noise."""
    is_short = voltages.shape[2] < _SHORT_FRAMES
    noise_of = even_harmonics if is_short else changes
    shares_noise = False
    for voltage, current in zip(voltages, currents, strict=True):
        voltage, current = _to_one_scale(voltage), _to_one_scale(current)
        difference = current[0] - current[1]
        by_noise = 4 * np.mean(noise_of(difference) ** 2)
        by_filters = (0.15 if is_resampled else 0.03) ** 2 / difference.shape[1]
        if not (rise_together or np.mean(abs(difference) ** 2) <= by_noise + by_filters):
            return False
        noise = np.stack([noise_of(one) for one in (*current, *voltage)]).astype(float)
        if rise_together:  # Coarse rounding hides the noise, so it is enough that there is some.
            shares_noise |= any(_is_same_noise(noise[[side, side, side + 2]], False) for side in (0, 1))
        elif is_short:  # A load's own even harmonics could pass for noise, but hardly the grid's as well.
            shares_noise |= all(_is_same_noise(both, is_resampled) for both in (noise[:2], noise[2:]))
        else:
            shares_noise |= _is_same_noise(noise, is_resampled)
    return shares_noise


def _to_one_scale(both: Phasors) -> Phasors:
    """Give two recordings' frames a length of about 1, and the same sign."""
    both = both / abs(both).max((1, 2), keepdims=True)
    both /= np.sqrt((abs(both) ** 2).sum(2, keepdims=True).mean(1, keepdims=True))
    both[1] *= np.sign(np.vdot(both[0], both[1]).real)
    return np.nan_to_num(both)


def _is_same_noise(noise: NDArray[np.float64], is_resampled: bool) -> bool:
    """Say whether one of the first two (frames, values) is the other, at the same scale, plus noise of its own.

    What any further ones explain does not count: two resistors on one line pass on the same voltage.
    """
    frames = noise.shape[1]
    if frames >= _SHORT_FRAMES - 2:
        # What a load does follows a few patterns. A sensor's noise follows none.
        rows = np.concatenate(noise[:2])
        patterns = np.linalg.eigh(rows.T @ rows)[1]
        noise = noise @ patterns[:, : -min(_STRONG_PATTERNS, frames // 2, len(patterns) // 3)]
    size = np.median(abs(noise[:2]), axis=(1, 2)).min()
    for axes in ((0, 2), (0, 1)):  # Neither a few frames nor a few harmonics may decide.
        noise = np.nan_to_num(noise / np.sqrt((noise[:2] ** 2).mean(axes, keepdims=True)))
    both, explaining = np.split(noise.reshape(len(noise), -1).T, [2], axis=1)
    first, second = (both - explaining @ np.linalg.lstsq(explaining, both, 1e-4)[0]).T
    shared, powers = first @ second, (first @ first, second @ second)
    if not size * np.sqrt(min(powers) / (both**2).sum(0).max()) > ROUNDING_ERROR / 2:
        return False
    correlation, gain = min(shared / np.sqrt(powers[0] * powers[1]), 1 - 1e-12), shared / min(powers)
    independent = np.sqrt(len(first) * (frames + 1) / frames / 2)  # Frames overlap by half.
    slack = (0.5 if is_resampled else 0.02) + 4 * np.sqrt(1 / correlation**2 - 1) / independent
    least_correlation = 0.9 if frames < _FEW_FRAMES else 0.2
    is_significant = correlation > least_correlation and np.arctanh(correlation) * independent > _SIGNIFICANT
    if not (is_significant and 0.75 < gain < 1 + slack):
        return False
    # Noise fits at one place only. A load that skips cycles, or a formula, fits some cycles later as well.
    products = first.reshape(frames, -1) @ second.reshape(frames, -1).T
    shifts = range(_UNRELATED_FRAMES, frames * 2 // 3)
    return all(products.diagonal(shift).mean() < products.diagonal().mean() / 2 for shift in shifts)
