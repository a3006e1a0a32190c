"""Windows that hold a load which no label explains."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from ....daq.dsp.zero_crossings import Phasors
from ....schemas import Load
from ....schemas.set_info import SetSource
from ...set_file import Mask, Numbers
from ..candidates import Candidates, quantile_rows
from ..survey import NOTHING_ON, LabSurvey
from .backgrounds import (
    SCATTERS,
    STEP_SHARE,
    Background,
    Stretches,
    WindowTrace,
    corrected_backgrounds,
    measure_stretches,
    own_background,
)
from .label_checks import STANDBY_A, magnitude, median_phasors, resembles

_HELD_WINDOWS = 3
_DRIFT_SHARE = 0.25  # What a background may drift by, unseen, while something else is on.
_BEYOND_OWN, _FAR_BEYOND_OWN = 1.5, 3
_FOLLOWED_WINDOWS = 20_000  # About an hour, which keeps the work linear in a house that is never idle.


def find_unexplained(table: Candidates, survey: LabSurvey, sources: Sequence[SetSource]) -> Mask:
    """Say which windows of a lab draw more than their labels and a steady background account for."""
    edges = np.searchsorted(table["recording"], np.arange(len(sources) + 1))

    def traces() -> Iterator[WindowTrace]:
        return (
            WindowTrace.of(table, np.arange(*span), source)
            for span, source in zip(pairwise(edges), sources, strict=True)
        )

    backgrounds, measured = [], []
    for number, trace in enumerate(traces()):
        backgrounds.append(own_background(trace))
        measured.append(measure_stretches(table, number, trace, backgrounds[-1]))
    stretches = Stretches(*map(np.concatenate, zip(*measured, strict=True)))
    rigs = [(source.simulated, *(channel.name for channel in source.channels)) for source in survey.sources]
    corrected = corrected_backgrounds(backgrounds, stretches, sources, rigs)
    takes = _Takes(stretches, survey.loads)
    found, shared = np.zeros(len(table), bool), takes.with_another_appliance()
    for number, trace in enumerate(traces()):
        background = corrected.get(number) or backgrounds[number]
        added = trace.current - (background.current if background else 0)
        steps = _steps_under_labels(trace)
        unexplained = _stepped_up(trace, added, steps, takes, number)
        unexplained |= np.isin(trace.part, shared.part[shared.recording == number])
        if background:
            idle = trace.loads == NOTHING_ON
            unexplained[idle] = True if number in corrected else _raised(trace, idle, background)
            unexplained |= _still_on(trace, added, steps, unexplained & idle, takes, number)
        found[trace.rows] = unexplained
    return found


class _Takes:
    """What the lab's labelled stretches say of each load."""

    def __init__(self, stretches: Stretches, loads: Sequence[tuple[Load, ...]]) -> None:
        self._stretches = stretches
        self._types = [{load.appliance for load in on} for on in loads]
        self._alone = stretches.usual(np.array([len(on) == 1 for on in loads])[stretches.loads])

    def others(self, trace: WindowTrace, recording: int, window: int) -> Stretches:
        """Return the other stretches in which the same loads are on as in this window."""
        takes = self._stretches.select(self._stretches.loads == trace.loads[window])
        return takes.select((takes.recording != recording) | (takes.part != trace.part[window]))

    def with_another_appliance(self) -> Stretches:
        """Return the stretches that draw what most takes of their loads do, plus a far larger appliance's current."""
        added, loads = self._stretches.added, self._stretches.loads
        usual = np.zeros((len(self._types), added.shape[1]), added.dtype)
        typical = self._stretches.usual(np.ones(len(loads), bool))
        usual[loads[typical]] = added[typical]
        agreeing = np.bincount(loads, resembles(added, usual[loads]))
        is_known = agreeing > np.maximum(np.bincount(loads) / 2, 1)
        found = is_known[loads] & (magnitude(added) > _FAR_BEYOND_OWN * magnitude(usual[loads]))
        for entry in np.flatnonzero(found):
            found[entry] = self.is_another_appliance(added[entry] - usual[loads[entry]], loads[entry])
        return self._stretches.select(found)

    def is_another_appliance(self, current: Phasors, loads: int) -> bool:
        alike = self._alone[resembles(current, self._stretches.added[self._alone])]
        return any(not self._types[other] & self._types[loads] for other in self._stretches.loads[alike])


def _raised(trace: WindowTrace, idle: Mask, background: Background) -> Mask:
    """Say which idle windows have left the background by a step, or too far for a drift."""
    current, size_a = trace.current[idle], magnitude(background.current)
    distance = magnitude(current - background.current)
    steps = np.diff(current, axis=0, prepend=current[:1])
    after_label = np.diff(trace.part[idle], prepend=trace.part[idle][0]) > 0
    steps[magnitude(steps) <= np.maximum(background.tolerance_a, _DRIFT_SHARE * size_a * after_label)] = 0
    moved = steps.cumsum(0)
    has_stepped = magnitude(moved - moved[distance.argmin()]) > background.tolerance_a
    return (distance > background.tolerance_a) & (has_stepped | (distance > size_a))


def _steps_under_labels(trace: WindowTrace) -> Phasors:
    """Return each labelled window's change from the one before, where that is a step and no label changes."""
    steps = np.diff(trace.current, axis=0, prepend=trace.current[:1])
    steps[(np.diff(trace.loads, prepend=-1) != 0) | (trace.loads == NOTHING_ON)] = 0
    sizes = magnitude(steps)
    _, part = np.unique(trace.part, return_inverse=True)
    scatter = sizes[quantile_rows(part, sizes)][part]
    steps[sizes <= np.maximum(SCATTERS * scatter, STANDBY_A)] = 0
    return steps


def _stepped_up(trace: WindowTrace, added: Phasors, steps: Phasors, takes: _Takes, recording: int) -> Mask:
    """Find the levels inside a labelled stretch that its loads do not reach in their other takes.

    An appliance may switch by itself, so the step must also be another appliance's current, or go far beyond them all.
    """
    found, stepping = np.zeros(len(added), bool), np.flatnonzero(magnitude(steps))
    for part in np.unique(trace.part[stepping]).tolist():
        first, end = np.searchsorted(trace.part, [part, part + 1]).tolist()
        edges = [first, *stepping[slice(*np.searchsorted(stepping, [first, end]))].tolist(), end]
        held = [(low, high) for low, high in pairwise(edges) if high - low >= _HELD_WINDOWS]
        levels = [median_phasors(added[low:high]) for low, high in held]
        loaded = sorted(
            (level for level in levels if magnitude(level) > STANDBY_A), key=lambda level: float(magnitude(level))
        )
        if len(loaded) < 2:
            continue
        loads = int(trace.loads[first])
        highest_a = np.sort(takes.others(trace, recording, first).highest_a)
        usual_a = highest_a[(len(highest_a) - 1) // 2] if len(highest_a) else 0
        limit_a = _BEYOND_OWN * max(highest_a[-1], float(magnitude(loaded[0]))) if len(highest_a) > 1 else np.inf
        # Each level reaches to its neighbours, so that the windows in which it switches go with it.
        lows, highs = [first, *(high for _, high in held[:-1])], [*(low for low, _ in held[1:]), end]
        for level, low, high in zip(levels, lows, highs, strict=True):
            size_a, extra = magnitude(level), level - loaded[0]
            is_unusual = size_a > max(usual_a, float(magnitude(loaded[0]))) + magnitude(extra) / 4
            if size_a > limit_a or (is_unusual and takes.is_another_appliance(extra, loads)):
                found[low:high] = True
                for is_at_edge, edge, direction in ((low == first, first, -1), (high == end, end - 1, 1)):
                    if is_at_edge:
                        found[_until_switched(extra, _labelled_beyond(trace, edge, direction), steps, direction)] = True
    return found


def _still_on(trace: WindowTrace, added: Phasors, steps: Phasors, raised: Mask, takes: _Takes, recording: int) -> Mask:
    """Follow a load that is unexplained in idle time into the labelled time beside it."""
    found, labelled = np.zeros(len(added), bool), trace.loads != NOTHING_ON
    if not raised.any():
        return found
    for first, end in np.flatnonzero(np.diff(labelled, prepend=False, append=False)).reshape(-1, 2).tolist():
        before = np.arange(max(first - _HELD_WINDOWS, 0), first)
        after = np.arange(end, min(end + _HELD_WINDOWS, len(added)))
        for near, far, direction in ((before, after, 1), (after, before, -1)):
            if not (len(near) and raised[near].all()):
                continue
            load, inward = median_phasors(added[near]), np.arange(first, end)[::direction]
            if magnitude(load) > STANDBY_A and not _is_labelled_load(load, trace, added, inward, takes, recording):
                with_it = _until_switched(load, inward, steps, direction)
                found[inward if raised[far].all() and not len(with_it) else with_it] = True
    return found


def _labelled_beyond(trace: WindowTrace, edge: int, direction: int) -> Numbers:
    """Return the windows from the one next to `edge` up to the nearest idle one, in that direction of time."""
    windows = np.arange(
        edge + direction, np.clip(edge + direction * _FOLLOWED_WINDOWS, -1, len(trace.loads)), direction
    )
    return windows[np.logical_and.accumulate(trace.loads[windows] != NOTHING_ON)]


def _until_switched(load: Phasors, windows: Numbers, steps: Phasors, direction: int) -> Numbers:
    """Return these windows up to the one in which steps have taken the load away, or none if that is not seen."""
    change = steps[windows].cumsum(0) if direction > 0 else steps[windows] - steps[windows].cumsum(0)
    is_gone = magnitude(change + load) < magnitude(load) / 4
    return windows[: is_gone.argmax() + 1 if is_gone.any() else 0]


def _is_labelled_load(
    load: Phasors, trace: WindowTrace, added: Phasors, inward: Numbers, takes: _Takes, recording: int
) -> bool:
    """Say whether a current beside a label is that label's own, because it starts late or ends early."""
    edge = inward[:_HELD_WINDOWS]
    level = median_phasors(added[edge])
    others = takes.others(trace, recording, int(edge[0]))
    if len(others.added):
        usual = median_phasors(others.added)
        return bool(magnitude(load - usual) < magnitude(level - load - usual))
    scatter = magnitude(np.diff(added[edge], axis=0)).max(initial=0)
    return bool(magnitude(level - load) <= max(SCATTERS * scatter, STEP_SHARE / 5 * magnitude(load)))
