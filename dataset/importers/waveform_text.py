"""Waveforms in text files, from any oscilloscope, LabVIEW or a script: which column is the time, and at what rate."""

import math
import re
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np

from ...schemas import ImportOptions, InputError
from .clock import Clock
from .columns import INDEX_NAME, TIME_NAME, Column, choose_channels, named_column, parse_unit
from .items import Capture
from .layout import Layout, find_layout
from .table import Rows, read_rows
from .text import key, split, to_number
from .time_base import SECONDS, UNIX_YEARS_S, Step, Timed, fit_step, no_time_base, plainest_rate, rate_notes, segments

_STEP_LABEL = re.compile("sampl(e|ing)(interval|period)|timeinterval|timestep|x?increment|deltax|deltat|dt")
_RATE_LABEL = re.compile("sampl(e|ing)(rate|frequency|freq)|fs|rate|采样率")
_LENGTH_LABEL = re.compile("recordlength|numberofdatapoints|segmentsize")
_QUANTITY = re.compile(r"(?:\w+:)?\s*([-+]?[\d.,]+(?:[eE][-+]?\d+)?)\s*(\S*)")
_SLOWEST_WAVEFORM_HZ = 400.0


def read_waveform_text(path: Path, options: ImportOptions) -> AbstractContextManager[Capture]:
    return read_waveform(find_layout(path, options), options)


@contextmanager
def read_waveform(layout: Layout, options: ImportOptions) -> Iterator[Capture]:
    path = layout.path
    axis, is_index, signals = _sort_columns(layout)
    columns = [replace(column, name=column.name or f"CH{number}") for number, column in enumerate(signals.values(), 1)]
    channels = choose_channels(columns, options, path)
    positions = [list(signals)[number] for number in channels]
    clocks = layout.clocks[:2] if axis is None else ()
    notes: list[str] = []
    with closing(read_rows(layout, positions if axis is None else [*positions, axis], clocks, notes)) as rows:
        clock = Clock(path, options)
        parts = _timed(rows, len(positions), clock, layout, options)
        first = next(parts, None)
        if first is None:
            raise InputError(f"{path} holds no table of numbers; export the waveform again as CSV.")
        parts = chain([first], parts)
        stated_s = _stated_step_s(layout)
        has_times = bool(clocks) or (axis is not None and not is_index)
        step = fit_step(first.times) if has_times else None
        is_dated = bool(clocks) or (has_times and UNIX_YEARS_S[0] < first.times[0] < UNIX_YEARS_S[1])
        if is_dated and len(first.times) > 1 and np.median(np.diff(first.times)) >= 0.5 and not options.time_unit:
            raise InputError(
                f"{path} holds slow readings, not a waveform; name its mains column aggregate, "
                "or pass --format low-rate."
            )
        if step:
            unit_s = 1.0 if axis is None else _unit_s(layout.columns[axis], step, first, stated_s, options, path)
            step_s = Step(step.value * unit_s, step.error * unit_s)
            known = [known for known in (stated_s, 1 / (options.sample_rate or math.inf)) if known]
            rate_hz = next((_rate(known) for known in known if step_s.allows(known)), plainest_rate(step_s))
        else:
            if has_times and len(first.times) > 1:
                stated_s, parts = None, _renumbered(parts)
                if not options.sample_rate:
                    raise InputError(
                        f"{path} is not a waveform, as its times do not rise in even steps; "
                        "sort its rows by time, or pass --sample-rate to take them as evenly spaced."
                    )
            rate_hz = _rate(stated_s) if stated_s else options.sample_rate
            if not rate_hz:
                raise no_time_base(path)
            unit_s = 1 / rate_hz
        notes += rate_notes(rate_hz, options)
        blocks = segments(parts, 1 / (rate_hz * unit_s), unit_s, path, notes)
        yield Capture(tuple(channels.values()), rate_hz, "float32", blocks, notes, tuple(c.name for c in columns))


def _sort_columns(layout: Layout) -> tuple[int | None, bool, dict[int, Column]]:
    """Return the position of the time or the sample number, whether it is the latter, and the signals."""
    filled = {
        position: column
        for position, column in layout.columns.items()
        if position not in layout.clocks and layout.is_filled(position) and not key(column.name).endswith("peakdetect")
    }
    times, indices = [], []
    has_time = layout.clocks or any(column.unit == "s" for column in filled.values())
    for position, column in filled.items():
        name, is_first = key(column.name), position == min(filled) and len(filled) > 1
        if is_first and column.unit == "Hz":
            raise InputError(f"{layout.path} is a spectrum, not a waveform; export the signal against time.")
        if column.unit.lower() == "sequence" or (
            INDEX_NAME.fullmatch(name or "index") and _step(layout, position) == 1
        ):
            indices.append(position)
        elif column.unit == "s" or (TIME_NAME.fullmatch(name) and column.unit not in ("V", "A")):
            times.append(position)
        elif is_first and not has_time and column.unit not in ("V", "A", "W") and (step := _step(layout, position)):
            (indices if step == 1 else times).append(position)
    times.sort(key=lambda position: not TIME_NAME.fullmatch(key(filled[position].name)))
    signals = {position: column for position, column in filled.items() if position not in (*times, *indices)}
    if not signals:
        raise InputError(f"{layout.path} has times but no signal; export it again with a channel switched on.")
    axis = times[0] if times else indices[0] if indices and not layout.clocks else None
    return axis, not times, signals


def _step(layout: Layout, position: int) -> float | None:
    """Return the step of a column whose first values rise evenly."""
    values = np.array([to_number(cell, layout.decimal) for cell in layout.cells(position)], float)
    step = fit_step(values) if len(values) > 2 and np.mean(np.diff(values) > 0) > 0.5 else None
    # The flank of a finely sampled sine rises evenly too, but not for long.
    later = ("".join(split(line, layout.delimiter)[position : position + 1]) for line in layout.later_lines[::200])
    far = [value for cell in later if (value := to_number(cell, layout.decimal)) is not None]
    if not step or np.any(np.diff(far) < 100 * step.value):
        return None
    return float(f"{step.value:.9e}")


def _timed(blocks: Iterable[Rows], width: int, clock: Clock, layout: Layout, options: ImportOptions) -> Iterator[Timed]:
    count = 0
    for numbers, clocks, done in blocks:
        if clocks:
            times = clock.seconds(clocks)
        elif len(numbers) > width:
            times = numbers[width]
        else:
            numbers = numbers[:, ~np.isnan(numbers).all(0)] if width > 1 else numbers
            times = np.arange(count, count + numbers.shape[1], dtype=float)
        count += len(times)
        with np.errstate(over="ignore"):
            values = numbers[:width].astype(np.float32)
        yield Timed(times, values, done)
    stated = _fact(layout, _LENGTH_LABEL)
    if stated and count < stated and not options.allow_truncated:
        raise InputError(
            f"{layout.path} has {count} rows of the {stated:.0f} that it states; copy it again, "
            "or pass --allow-truncated."
        )


def _renumbered(parts: Iterable[Timed]) -> Iterator[Timed]:
    count = 0
    for part in parts:
        yield part._replace(times=np.arange(count, count + len(part.times), dtype=float))
        count += len(part.times)


def _unit_s(
    column: Column, step: Step, first: Timed, stated_s: float | None, options: ImportOptions, path: Path
) -> float:
    """Return the seconds in one unit of the time column."""
    if column.unit == "s":
        return column.polynomial[1]
    if options.time_unit:
        return SECONDS[options.time_unit]
    known_s = stated_s or (options.sample_rate and 1 / options.sample_rate)
    for unit_s in SECONDS.values():
        if known_s and math.isclose(step.value * unit_s, known_s, rel_tol=0.05):
            return unit_s
    if key(column.name) in ("second", "seconds", "xvalue") or 1 / step.value >= _SLOWEST_WAVEFORM_HZ:
        return 1.0
    if known_s and step.allows(1) and first.times[0] < UNIX_YEARS_S[0]:
        return known_s
    raise InputError(
        f"{path} does not say in what unit its time rises by {step.value:g} a row; "
        "pass --time-unit (s, ms, us or ns) or --sample-rate."
    )


def _stated_step_s(layout: Layout) -> float | None:
    rate_hz = _fact(layout, _RATE_LABEL)
    return _fact(layout, _STEP_LABEL) or (rate_hz and 1 / rate_hz)


def _fact(layout: Layout, wanted: re.Pattern[str]) -> float | None:
    """Return the value of a line such as `Time interval:,0.40uS` in its base unit."""
    for label, cells in layout.facts.items():
        column = named_column(label)
        if wanted.fullmatch(key(column.name)) and (match := _QUANTITY.fullmatch(cells[0])):
            value = to_number(match[1], layout.decimal) or to_number(match[1], "point")
            unit = parse_unit(match[2] or "".join(cells[1:2]))
            if value and value > 0 and (unit or not match[2]):
                return value * (unit[1] if unit else column.polynomial[1])
    return None


def _rate(step_s: float) -> float:
    return plainest_rate(Step(step_s, 1e-12 * step_s))
