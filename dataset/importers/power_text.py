"""Low-rate power in one table: a time column, `aggregate` and a column for each appliance."""

import re
from collections.abc import Generator, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path
from time import time as now_s

import numpy as np

from ...schemas import ImportOptions, InputError
from .clock import Clock
from .columns import INDEX_NAME
from .items import Capture, stem_of
from .layout import Layout, find_layout
from .power_grid import AGGREGATE, Meters, on_grid
from .table import read_rows
from .text import UNREADABLE, key, not_text
from .time_base import SECONDS, UNIX_YEARS_S, Timed, Times
from .vocabulary import appliance_name, plain_name
from .waveform_text import read_waveform

_MAINS_NAME = re.compile("(aggregated?|mains)(power)?")
_NOT_POWER = re.compile(
    "(^|_)(issues|voltage|current|frequency|pf|power_?factor|temp|temperature|humidity|energy|wh|va|var)(_|$)|kwh|kva"
)
_HOUSE_TITLE = re.compile("(house|household|home|building)(id|no|number)?")
_HOUSE_NAME = re.compile(r".*?(house|home|building)[-_ ]?\d+", re.IGNORECASE)
_EXCEL_1970_DAYS = 25_569
_DAY_S = 86_400


@contextmanager
def read_text(path: Path, options: ImportOptions) -> Iterator[Capture]:
    """Read a table as power if it has an `aggregate` column, and else as a waveform."""
    layout = find_layout(path, options)
    is_power = any(
        _MAINS_NAME.fullmatch(key(column.name)) and column.unit in ("", "W") for column in layout.columns.values()
    )
    read = _read_power if is_power and not (options.voltage or options.current) else read_waveform
    with read(layout, options) as capture:
        yield capture


def read_power_text(path: Path, options: ImportOptions) -> AbstractContextManager[Capture]:
    return _read_power(find_layout(path, options), options)


def _read_power(layout: Layout, options: ImportOptions) -> AbstractContextManager[Capture]:
    path = layout.path
    named = {position: column for position, column in layout.columns.items() if position not in layout.clocks}
    # Past the first column, a single letter such as x or n names a meter.
    keys = {
        n: name if len(name := key(column.name)) > 1 or n == 0 or column.name == "t" else ""
        for n, column in named.items()
    }
    times = [n for n, column in named.items() if column.may_be_time and (keys[n] or column.unit == "s")]
    if not layout.header or not (times or layout.clocks):
        raise InputError(f"{path} has no column named time or timestamp; add a header such as time,aggregate,fridge.")
    houses = [position for position, title in enumerate(layout.header) if _HOUSE_TITLE.fullmatch(key(title))]
    if any(len(set(layout.cells(position))) > 1 for position in houses):
        raise InputError(f"{path} holds several houses in its column '{layout.header[houses[0]]}'; give each a file.")
    names, notes = {}, []
    for position, column in named.items():
        if position in (*times, *houses) or not column.name or INDEX_NAME.fullmatch(keys[position]):
            continue
        if column.unit in ("", "W") and not _NOT_POWER.search(plain_name(column.name)):
            if UNREADABLE in column.name:
                raise not_text(path, layout.encoding)
            name = re.sub("(?i)[_ ]power$", "", column.name)
            names[position] = AGGREGATE if _MAINS_NAME.fullmatch(key(name)) else appliance_name(name)
        else:
            notes.append(f"The column '{column.title}' is not active power and was left out.")
    if not names or list(names.values()).count(AGGREGATE) > 1:
        raise InputError(f"{path} needs one column of mains power; name that one, and no other, aggregate.")
    # Files of one house at several resolutions must not land on both sides of a split.
    house = match[0] if (match := _HOUSE_NAME.match(stem_of(path))) else stem_of(path)
    # A clock beside a Unix time may be local.
    usable = [n for n in times if not layout.clocks or keys[n].startswith(("unix", "epoch"))]
    return read_meters(layout, next(iter(usable), None), names, house, options, notes)


@contextmanager
def read_meters(
    layout: Layout, time: int | None, names: dict[int, str], house: str, options: ImportOptions, notes: list[str]
) -> Iterator[Capture]:
    """Read the columns in `names`, with the time at a position, or else in the columns of dates."""
    with closing(power_readings(layout, time, list(names), options, notes)) as readings:
        meters = [Meters(range(len(names)), readings)]
        with on_grid(layout.path, list(names.values()), meters, house, options, notes) as capture:
            yield capture


def power_readings(
    layout: Layout, time: int | None, positions: Sequence[int], options: ImportOptions, notes: list[str]
) -> Generator[Timed, None, None]:
    """Yield watts at seconds since 1970, UTC."""
    clock = Clock(layout.path, options)
    factors = np.array([layout.columns[position].factor for position in positions])[:, None]
    untimed = 0
    wanted = (positions, layout.stamp) if time is None else ([*positions, time], ())
    for numbers, clocks, done in read_rows(layout, *wanted, notes):
        times = clock.seconds(clocks) if time is None else _seconds(numbers[-1], layout, time, clock, options)
        if time is None:
            _require_whole_stamps(times, layout.path)
        watts, timed = numbers[: len(positions)] * factors, np.isfinite(times)
        untimed += int(np.sum(~timed & np.isfinite(watts).any(0)))
        if timed.any():
            yield Timed(times[timed], watts[:, timed], done)
    if untimed:
        notes.append(f"Rows left out for want of a time: {untimed}.")
    if clock.assumed_utc:
        notes.append("The times name no zone and are taken as UTC; else pass --timezone.")
    if clock.changes:
        notes.append(f"Clock changes, taken out: {clock.changes}.")


def _require_whole_stamps(times: Times, path: Path) -> None:
    """Without dates, all days would be averaged into one; without times of day, all hours."""
    steps = np.abs(np.diff(times[np.isfinite(times)]))
    is_long = steps > _DAY_S / 2
    lacks_dates = is_long.any() and np.nanmax(times) < 2 * _DAY_S
    if lacks_dates or (np.all(is_long | (steps == 0)) and 0 < 2 * is_long.sum() < len(steps)):
        raise InputError(
            f"{path} has {'times of day but no dates' if lacks_dates else 'dates but no times of day'} "
            "that can be read; write each row's time like 2024-02-01 13:00:00."
        )


def _seconds(values: Times, layout: Layout, position: int, clock: Clock, options: ImportOptions) -> Times:
    column, read = layout.columns[position], np.isfinite(values)
    if not read.any():
        return values
    if options.time_unit == "excel":
        values[read] = clock.to_utc(np.round((values[read] - _EXCEL_1970_DAYS) * SECONDS["excel"], 3))
        return values
    if column.unit == "s" or options.time_unit:
        return values * (column.factor if column.unit == "s" else SECONDS[options.time_unit or "s"])
    usual = float(np.median(values[read]))
    next_year_s = now_s() + 365 * _DAY_S  # Else the hour 2024021322 would pass for a second of 2034.
    for unit in ("s", "ms", "us", "ns"):
        if UNIX_YEARS_S[0] < usual * SECONDS[unit] < next_year_s:
            return values * SECONDS[unit]
    raise InputError(
        f"{layout.path}: {values[read][0]:.10g} is no Unix time; "
        "write it like 2024-02-01 13:00:00, or pass --time-unit (s, ms, min, h, or excel for day numbers)."
    )
