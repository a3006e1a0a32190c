"""A recording as mean watts and status at each step. A step without a reading is left out, never filled in."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...daq import Recording, iter_cycles
from ...daq.cycles import Mains, require_mains
from ...daq.recording import Segment, Signals
from ...schemas import Load, Span
from ...schemas.appliances import folded
from ...schemas.low_rate import LowRate
from ...schemas.recipe import Recipe
from ...schemas.run import UNKNOWN
from ..building.survey import Part
from ..polarity import Signs
from ..set_file import Mask, class_name
from .meters import aggregate_channels
from .status import Status, Steps, status_of

_BLOCK_VALUES = 2**21
_UNTIMED_GAP_STEPS = 10_000
_STUCK_S = 2 * 3600
_MOST_STUCK = 0.2


class Reading(NamedTuple):
    """What a worker needs to read one recording."""

    path: Path
    recipe: Recipe
    low_rate: LowRate
    signs: Signs
    submeters: tuple[tuple[int, str], ...] = ()
    """Each one's channel and appliance."""
    parts: tuple[Part, ...] = ()
    loads: tuple[tuple[Load, ...], ...] = ()
    """The table of what is on, to which `parts` refer."""
    flagged: tuple[Span, ...] = ()


@dataclass(frozen=True)
class Series:
    steps: Steps
    """Counted from 1970, if `is_timed`."""
    is_timed: bool
    start: NDArray[np.int64]
    """The recording's first sample in each step."""
    end: NDArray[np.int64]
    aggregate: Signals
    submeters: Signals
    """(classes, steps), NaN where the class has no meter or no reading."""
    status: Status
    stuck_steps: int
    """How many were left out because the mains meter read zero or stood still."""


def read_series(task: Reading) -> Series:
    recipe, low_rate, step_s = task.recipe, task.low_rate, task.low_rate.chosen_step_s
    with Recording(task.path) as recording:
        is_meter = bool(aggregate_channels(recording.header.channels))
        is_timed = all(segment.start_ns for segment in recording.segments)
        steps, samples, means = _step_means(recording, task, is_timed)
        step_samples = math.ceil(step_s * recording.sample_rate_hz)
        ends = np.minimum(np.append(samples[1:], recording.samples).clip(samples + 1), samples + step_samples)
    stuck = _is_stuck(means[0], step_s) & (is_meter and recipe.cleaning.dropouts)
    read = np.isfinite(means[0]) & ~stuck
    if recipe.cleaning.flagged:
        for start, end in task.flagged:
            read[np.searchsorted(ends, start, "right") : np.searchsorted(samples, end)] = False
    steps, (submeters, labelled) = steps[read], np.split(means[1:, read], 2)
    status = np.where(np.isnan(labelled), UNKNOWN, labelled > 0.5).astype(np.uint8)
    for name, watts, own in zip(recipe.classes, submeters, status, strict=True):
        rule, metered = low_rate.rules[name], np.isfinite(watts)
        own[metered] = status_of(steps[metered], watts[metered] > rule.on_w, rule, step_s)
    return Series(steps, is_timed, samples[read], ends[read], means[0, read], submeters, status, int(stuck.sum()))


def _step_means(recording: Recording, task: Reading, is_timed: bool) -> tuple[Steps, NDArray[np.int64], Signals]:
    """Return the steps, their first samples, and rows of means: the aggregate, the sub-meters, the labels."""
    rate_hz, step_s = recording.sample_rate_hz, task.low_rate.chosen_step_s
    read = _power_readings if aggregate_channels(recording.header.channels) else _cycle_readings
    label_ends, labels = _label_table(task)
    parts = [(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros((2, 1 + 2 * len(labels), 0)))]
    for number, segment in enumerate(recording.segments):
        untimed_s = (segment.start // (rate_hz * step_s) + number * _UNTIMED_GAP_STEPS) * step_s
        began_s = segment.start_ns / 1e9 if is_timed else untimed_s
        for middles, aggregate, watts in read(recording, segment, task):
            steps = ((began_s + (middles - segment.start) / rate_hz) / step_s).astype(np.int64)
            on = labels[:, np.searchsorted(label_ends, middles, "right")]
            values = np.vstack([aggregate, _by_class(watts, task), on])
            known = np.isfinite(values)
            parts.append(_summed(steps, middles.astype(np.int64), np.stack([np.where(known, values, 0), known])))
    steps, samples, totals = (np.concatenate(column, -1) for column in zip(*parts, strict=True))
    order = np.argsort(steps, kind="stable")
    steps, samples, (sums, counts) = _summed(steps[order], samples[order], totals[..., order])
    return steps, samples, (sums / np.where(counts, counts, np.nan)).astype(np.float32)


def _summed(steps: Steps, samples: NDArray[np.int64], values: NDArray[Any]) -> tuple[Steps, Steps, NDArray[Any]]:
    firsts = np.flatnonzero(np.diff(steps, prepend=steps[:1] - 1))
    return steps[firsts], samples[firsts], np.add.reduceat(values, firsts, -1)


Readings = Iterator[tuple[NDArray[np.float64], Signals, Signals]]
"""Blocks of the readings' middles in samples, the aggregate, and a row for each sub-meter."""


def _power_readings(recording: Recording, segment: Segment, task: Reading) -> Readings:
    mains = aggregate_channels(recording.header.channels)
    block = _BLOCK_VALUES // len(recording.header.channels)
    for start in range(segment.start, segment.end, block):
        watts = recording.read(start, min(start + block, segment.end), [*mains, *dict(task.submeters)])
        aggregate = np.minimum(watts[: len(mains)].sum(0), task.low_rate.max_aggregate_w)
        yield start + 0.5 + np.arange(watts.shape[1]), aggregate, watts[len(mains) :]


def _cycle_readings(recording: Recording, segment: Segment, task: Reading) -> Readings:
    channels, mains, submeters = recording.header.channels, require_mains(recording), list(dict(task.submeters))
    voltage_of = {channels[number].phase: number for number in mains.voltage}
    voltages = [voltage_of.get(channels[number].phase, mains.voltage[0]) for number in submeters]
    pairs = Mains((*mains.voltage, *voltages), (*mains.current, *submeters))
    for cycles in iter_cycles(recording, segment.start, segment.end, pairs):
        phases, metered = np.split(cycles.active_w, [len(mains.current)], 1)
        yield (cycles.start + cycles.end) / 2, phases @ np.array(task.signs, np.float32), np.abs(metered.T)


def _by_class(watts: Signals, task: Reading) -> Signals:
    """Add up each class's sub-meters."""
    names = np.array([folded(appliance) for _, appliance in task.submeters], object)
    rows = np.full((len(task.recipe.classes), watts.shape[1]), np.nan, np.float32)
    for row, name in zip(rows, task.recipe.classes, strict=True):
        if len(own := watts[names == folded(name)]):
            row[:] = np.where(own < task.low_rate.floor_w, 0, np.minimum(own, task.low_rate.rules[name].max_w)).sum(0)
    return rows


def _label_table(task: Reading) -> tuple[NDArray[np.int64], Signals]:
    """Return where each part of the recording ends, and (classes, parts): 1, 0, or NaN where it is not reviewed."""
    recipe, parts = task.recipe, task.parts
    table = np.full((len(recipe.classes), len(parts) + 1), np.nan, np.float32)
    for column, part in zip(table.T, parts, strict=False):
        if part.reviewed:
            on = {folded(class_name(load, recipe.target)) for load in task.loads[part.loads]}
            column[:] = [folded(name) in on for name in recipe.classes]
    return np.array([part.end for part in parts], np.int64), table


def _is_stuck(aggregate: Signals, step_s: float) -> Mask:
    """Loggers fill their gaps with zeros or with the last reading. Where that is common, it is what the load does."""
    runs = np.cumsum(np.diff(aggregate, prepend=np.nan) != 0)
    stuck = (aggregate == 0) | (np.bincount(runs)[runs] > max(_STUCK_S / step_s, 10))
    return stuck & bool(stuck.sum() < _MOST_STUCK * np.isfinite(aggregate).sum())
