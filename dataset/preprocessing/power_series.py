"""A recording as mean watts and status at each step. A step without a reading is left out, never filled in."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...daq import Recording, find_mains, iter_cycles
from ...daq.dsp.cycles import Mains, require_mains
from ...daq.dsp.polarity import Signs
from ...daq.storage.reader import Segment, Signals
from ...schemas import Channel, Load, Span
from ...schemas.appliances import normalize_name
from ...schemas.low_rate import LowRate
from ...schemas.recipe import Recipe
from ...schemas.run import UNKNOWN
from ..set_file import Mask, class_name
from .power_faults import (
    LEAST_LOAD_W,
    find_glitches,
    is_mains_in_kw,
    is_stuck,
    is_submeter_in_kw,
    is_unexplained,
)
from .status import StatusArray, Steps

_BLOCK_VALUES = 2**21
_UNTIMED_GAP_STEPS = 10_000
_FIRST_CLOCK_NS = 10**17
"""In 1973. An earlier time counts from the start of a log."""


class SeriesRequest(NamedTuple):
    """What a worker needs to read one recording."""

    path: Path
    recipe: Recipe
    signs: Signs
    submeters: tuple[tuple[int, str], ...] = ()
    """Each one's channel and appliance."""
    labels: tuple[tuple[int, tuple[Load, ...] | None], ...] = ()
    """Where each stretch of the recording ends, and what is on in it: None if it is not reviewed."""
    flagged: tuple[Span, ...] = ()

    @property
    def low_rate(self) -> LowRate:
        return self.recipe.low_rate_settings


class Faults(NamedTuple):
    """What cleaning found in a recording."""

    stuck_steps: int
    """How many were left out because the mains meter read zero or stood still."""
    glitch_steps: int
    """How many lost a reading that cannot be true."""
    unexplained_steps: int
    """How many have no status, because they are labelled as idle and show a load."""
    powerless_steps: int
    """How many have no status, because they are labelled as on and show no power."""
    mains_in_kw: bool
    submeters_in_kw: tuple[str, ...]
    """By channel name. Their classes have no readings."""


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
    status: StatusArray
    """By the labels. A build then fills it in from the sub-meters."""
    faults: Faults


def aggregate_channels(channels: Sequence[Channel]) -> tuple[int, ...]:
    """Return the mains' power channels, which add up; or none, where there are waveforms to measure."""
    powers = (number for number, one in enumerate(channels) if one.quantity == "power" and not one.submeter)
    return () if find_mains(channels) else tuple(powers)


def is_fine_enough(period_s: float, step_s: float) -> bool:
    """Readings are averaged, and never made up between those that exist."""
    return period_s < 1.001 * step_s


def read_series(task: SeriesRequest) -> Series:
    recipe, step_s = task.recipe, task.low_rate.chosen_step_s
    with Recording(task.path) as recording:
        channels = recording.header.channels
        is_timed = all((segment.start_ns or 0) > _FIRST_CLOCK_NS for segment in recording.segments)
        steps, samples, means = _step_means(recording, task, is_timed)
        step_samples = math.ceil(step_s * recording.sample_rate_hz)
        ends = np.minimum(np.append(samples[1:], recording.samples).clip(samples + 1), samples + step_samples)
    is_meter = bool(aggregate_channels(channels))
    stuck = is_stuck(means[0], step_s) & (is_meter and recipe.cleaning.dropouts)
    read = np.isfinite(means[0]) & ~stuck
    if recipe.cleaning.flagged:
        for start, end in task.flagged:
            read[np.searchsorted(ends, start, "right") : np.searchsorted(samples, end)] = False
    groups = np.split(means[:, read], np.cumsum([2, len(task.submeters), len(recipe.classes)]))
    (aggregate, _), unclipped, submeters, labelled = groups

    checks_unit = is_meter and recipe.cleaning.scales
    mains_in_kw = checks_unit and is_mains_in_kw(aggregate, unclipped)
    in_kw = [
        (channels[number].name, normalize_name(appliance))
        for (number, appliance), watts in zip(task.submeters, unclipped, strict=True)
        if checks_unit and is_submeter_in_kw(aggregate, watts)
    ]
    submeters[np.isin([normalize_name(name) for name in recipe.classes], [appliance for _, appliance in in_kw])] = (
        np.nan
    )

    # In a house, labels name only some of what the mains shows.
    idle = (labelled[-1] == 0) & (not is_meter and recipe.cleaning.unexplained)
    unexplained = is_unexplained(aggregate, idle)
    powerless = (
        (labelled[-1] == 1) & (np.abs(aggregate) < LEAST_LOAD_W) & (not is_meter and recipe.cleaning.contradictions)
    )
    status = np.where(np.isnan(labelled) | unexplained | powerless, UNKNOWN, labelled > 0.5)[:-1].astype(np.uint8)
    counts = (int(np.count_nonzero(found)) for found in (stuck, means[1], unexplained, powerless))
    faults = Faults._make((*counts, mains_in_kw, tuple(name for name, _ in in_kw)))
    watts = aggregate.copy(), submeters.copy()  # Views would keep all the other rows in memory.
    return Series(steps[read], is_timed, samples[read], ends[read], *watts, status, faults)


def _step_means(recording: Recording, task: SeriesRequest, is_timed: bool) -> tuple[Steps, NDArray[np.int64], Signals]:
    """Return the steps, their first samples, and rows of means.

    The rows are the aggregate, the share of glitches, each sub-meter, each class's watts, and the labels.
    """
    rate_hz, step_s = recording.sample_rate_hz, task.low_rate.chosen_step_s
    read = _power_readings if aggregate_channels(recording.header.channels) else _cycle_readings
    label_ends, labels = _label_table(task)
    rows = 2 + len(task.submeters) + len(task.recipe.classes) + len(labels)
    parts = [(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros((2, rows, 0), np.float32))]
    for number, segment in enumerate(recording.segments):
        untimed_s = (segment.start // (rate_hz * step_s) + number * _UNTIMED_GAP_STEPS) * step_s
        began_s = segment.start_ns / 1e9 if is_timed else untimed_s
        for middles, aggregate, watts in read(recording, segment, task):
            steps = ((began_s + (middles - segment.start) / rate_hz) / step_s).astype(np.int64)
            on = labels[:, np.searchsorted(label_ends, middles, "right")]
            period_s = np.ptp(middles) / max(len(middles) - 1, 1) / rate_hz or step_s
            aggregate, glitch, watts = _without_glitches(aggregate, watts, period_s, task)
            values = np.vstack([aggregate, glitch, watts, _by_class(watts, task), on])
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


def _power_readings(recording: Recording, segment: Segment, task: SeriesRequest) -> Readings:
    mains = aggregate_channels(recording.header.channels)
    block = _BLOCK_VALUES // len(recording.header.channels)
    for start in range(segment.start, segment.end, block):
        watts = recording.read(start, min(start + block, segment.end), [*mains, *dict(task.submeters)])
        aggregate = np.minimum(watts[: len(mains)].sum(0), task.low_rate.max_aggregate_w or np.inf)
        yield start + 0.5 + np.arange(watts.shape[1]), aggregate, watts[len(mains) :]


def _cycle_readings(recording: Recording, segment: Segment, task: SeriesRequest) -> Readings:
    channels, mains, submeters = recording.header.channels, require_mains(recording), list(dict(task.submeters))
    voltage_of = {channels[number].phase: number for number in mains.voltage}
    voltages = [voltage_of.get(channels[number].phase, mains.voltage[0]) for number in submeters]
    pairs = Mains((*mains.voltage, *voltages), (*mains.current, *submeters))
    for cycles in iter_cycles(recording, segment.start, segment.end, pairs):
        phases, metered = np.split(cycles.active_w, [len(mains.current)], 1)
        yield (cycles.start + cycles.end) / 2, phases @ np.array(task.signs, np.float32), np.abs(metered.T)


def _without_glitches(
    aggregate: Signals, watts: Signals, period_s: float, task: SeriesRequest
) -> tuple[Signals, Mask, Signals]:
    """Return the aggregate, which readings had a glitch, and the sub-meters. A meter that has a cap is left alone."""
    caps_w = {normalize_name(name): rule.max_w for name, rule in task.low_rate.rules.items()}
    in_mains, in_submeters = find_glitches(aggregate, watts, period_s)
    in_mains &= task.recipe.cleaning.spikes and task.low_rate.max_aggregate_w is None
    for found, (_, appliance) in zip(in_submeters, task.submeters, strict=True):
        found &= task.recipe.cleaning.spikes and caps_w[normalize_name(appliance)] is None
    glitch = in_mains | in_submeters.any(0)
    return np.where(in_mains, np.nan, aggregate), glitch, np.where(in_submeters, np.nan, watts)


def _by_class(watts: Signals, task: SeriesRequest) -> Signals:
    """Add up each class's sub-meters."""
    names = np.array([normalize_name(appliance) for _, appliance in task.submeters], object)
    rows = np.full((len(task.recipe.classes), watts.shape[1]), np.nan, np.float32)
    for row, name in zip(rows, task.recipe.classes, strict=True):
        if len(own := watts[names == normalize_name(name)]):
            clipped = np.minimum(own, task.low_rate.rules[name].max_w or np.inf)
            row[:] = np.where(own < (task.low_rate.floor_w or 0), 0, clipped).sum(0)
    return rows


def _label_table(task: SeriesRequest) -> tuple[NDArray[np.int64], Signals]:
    """Return where each part of the recording ends, and (classes, parts): 1, 0, or NaN where it is not reviewed.

    One more row says whether any appliance is on, be it a class or not.
    """
    recipe = task.recipe
    table = np.full((len(recipe.classes) + 1, len(task.labels) + 1), np.nan, np.float32)
    for column, (_, loads) in zip(table.T, task.labels, strict=False):
        if loads is not None:
            on = {normalize_name(class_name(load, recipe.target)) for load in loads}
            column[:] = [*(normalize_name(name) in on for name in recipe.classes), bool(on)]
    return np.array([end for end, _ in task.labels], np.int64), table
