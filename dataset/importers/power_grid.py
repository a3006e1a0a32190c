"""Putting meters' readings on one regular grid, in any order and in constant memory."""

import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...schemas import Channel, ImportOptions, InputError, Load, fresh_id
from ...schemas.channels import MAX_CHANNELS
from .items import Block, Capture
from .time_base import Timed, Times, require_possible
from .vocabulary import plain_name

AGGREGATE = "aggregate"

_HOLD_S = 30.0
_PAGE_S = 4 * 86_400
_MAX_PAGE_STEPS = 1 << 17
_MAX_FILLED_STEPS = 1_000_000
"""A longer silence of all meters begins a new segment."""
_MAX_STEPS_PER_READING = 1000

Watts = NDArray[np.float32]


class Meters(NamedTuple):
    """Readings that share a time column."""

    channels: Sequence[int]
    """For each row of values, the channel to which it adds."""
    readings: Iterable[Timed]


@contextmanager
def on_grid(
    path: Path, names: Sequence[str], sources: Sequence[Meters], house: str, options: ImportOptions, notes: list[str]
) -> Iterator[Capture]:
    """Yield a capture of `aggregate` and of appliances by name. Each step holds the mean of its readings."""
    if len(names) > MAX_CHANNELS:
        raise InputError(f"{path} has {len(names)} meters, and a recording holds at most {MAX_CHANNELS}; split it.")
    house = options.house or house
    channels: list[Channel] = []
    submeters = {}
    for name in names:
        own = fresh_id(name, [channel.name for channel in channels])
        channels.append(Channel(name=own, quantity="power"))
        if name != AGGREGATE:
            submeters[own] = Load(name, plain_name(house + own.removeprefix(name)) or "1")
    if AGGREGATE not in names:
        notes.append("There is no mains channel, so this can be viewed but not trained on.")
    readings = iter(sources[0].readings)
    first = next(readings, None)
    if first is None:
        raise InputError(f"{path} holds no readings; export it again.")
    sources = [sources[0]._replace(readings=chain([first], readings)), *sources[1:]]
    period_s = options.period_s or _usual_step_s(first.times, path)
    hold_s = _HOLD_S if options.hold_s is None else options.hold_s
    with tempfile.TemporaryDirectory(prefix="nilmlab-") as scratch:
        blocks = _Grid(path, Path(scratch), sources, period_s, hold_s).blocks(len(names), notes)
        facts = {"period_s": period_s, "hold_s": hold_s}
        yield Capture(tuple(channels), 1 / period_s, "float32", blocks, notes, (), submeters, facts, house)


def _usual_step_s(times: Times, path: Path) -> float:
    steps = np.diff(np.unique(times))
    if not len(steps):
        raise InputError(f"{path} starts with readings of one time only; pass --period-s.")
    usual = float(np.quantile(steps, 0.5, method="lower"))
    return float(round(usual)) if abs(usual - round(usual)) < 0.05 * usual else max(float(f"{usual:.2g}"), 0.01)


class _Grid:
    """Sorts readings into pages of a few days on disk, then turns page after page into steps."""

    def __init__(self, path: Path, scratch: Path, sources: Sequence[Meters], period_s: float, hold_s: float) -> None:
        self._path, self._scratch, self._sources = path, scratch, sources
        self._period_s, self._hold_s = period_s, hold_s
        self._page_steps = min(round(_PAGE_S / period_s), _MAX_PAGE_STEPS)
        self._records = [np.dtype([("time", "f8"), ("watts", "f4", (len(one.channels),))]) for one in sources]
        self._held = [np.full((len(one.channels), 2), np.nan) for one in sources]
        self._pages: set[int] = set()
        self._counts: Counter[str] = Counter()

    def blocks(self, width: int, notes: list[str]) -> Iterator[Block]:
        readings = 0
        for number in range(len(self._sources)):
            for count, done in self._spill(number):
                readings += count
                yield Block(np.empty((width, 0), np.float32), done=0.8 * (number + done) / len(self._sources))
        reached, steps = None, 0
        for count, page in enumerate(sorted(self._pages)):
            records = [self._load(number, page) for number in range(len(self._sources))]
            ends = self._step_of(np.concatenate([one["time"][[0, -1]] for one in records if len(one)]))
            start, end = int(ends.min()), int(ends.max()) + 1
            begins = reached is None or start - reached > _MAX_FILLED_STEPS
            start = start if reached is None or begins else reached
            reached, steps = end, steps + end - start
            if steps > _MAX_FILLED_STEPS + _MAX_STEPS_PER_READING * readings:
                raise InputError(
                    f"{self._path} has far too few readings for a step of {self._period_s:g} s; "
                    "check its times, or pass a longer --period-s."
                )
            watts = np.zeros((width, end - start), np.float32)
            for source, own, held in zip(self._sources, records, self._held, strict=True):
                for row, channel in enumerate(source.channels):
                    watts[channel] += self._steps(own["time"], own["watts"][:, row], start, end, held[row])
            self._counts["Steps in which some meter has no reading"] += int(np.isnan(watts).any(0).sum())
            start_ns = round(start * self._period_s * 1e6) * 1000 if begins else None
            yield Block(watts, start_ns, 0.8 + 0.2 * count / len(self._pages))
        notes += [f"{what}: {count}." for what, count in self._counts.items() if count]

    def _spill(self, number: int) -> Iterator[tuple[int, float]]:
        previous = -np.inf
        for times, values, done in self._sources[number].readings:
            require_possible(times, 1.0, self._path)
            self._counts["Backward steps in time, put in order"] += int(np.sum(np.diff(times, prepend=previous) < 0))
            previous = times[-1]
            order = np.argsort(times, kind="stable")
            records = np.empty(len(times), self._records[number])
            with np.errstate(over="ignore"):
                records["time"], records["watts"] = times[order], values.T[order]
            pages, firsts = np.unique(self._step_of(records["time"]) // self._page_steps, return_index=True)
            for page, part in zip(pages.tolist(), np.split(records, firsts[1:]), strict=True):
                with (self._scratch / f"{number}_{page}").open("ab") as file:
                    file.write(part.data)
                self._pages.add(page)
            yield len(times), done

    def _load(self, number: int, page: int) -> NDArray[np.void]:
        path = self._scratch / f"{number}_{page}"
        records = np.frombuffer(path.read_bytes() if path.exists() else b"", self._records[number])
        if np.any(np.diff(records["time"]) < 0):
            records = records[np.argsort(records["time"], kind="stable")]
        self._counts["Duplicate times, averaged"] += int(np.sum(np.diff(records["time"]) == 0))
        return records

    def _step_of(self, times: Times) -> NDArray[np.int64]:
        # The margin keeps a time that rounding put a hair early in its own step.
        return np.floor(times / self._period_s + 1e-3).astype(np.int64)

    def _steps(self, times: Times, watts: Watts, start: int, end: int, held: Times) -> Watts:
        """Return one meter's steps. `held` is its latest time and reading so far, and is brought up to date."""
        read = np.isfinite(watts)
        times, watts = times[read], watts[read]
        steps = self._step_of(times) - start
        counts = np.bincount(steps, minlength=end - start)
        means = np.bincount(steps, watts, end - start) / np.maximum(counts, 1)
        times, values = np.concatenate([held[:1], times]), np.concatenate([held[1:], watts])
        empty = np.flatnonzero(counts == 0)
        latest = np.searchsorted(steps, empty)
        age_s = (start + empty) * self._period_s - times[latest]
        means[empty] = np.where(age_s <= self._hold_s, values[latest], np.nan)
        held[:] = times[-1], values[-1]
        return means.astype(np.float32)
