"""Low-rate power in one table: a time column, `aggregate` and a column for each appliance."""

import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from dataclasses import replace
from pathlib import Path

from ....schemas import ImportOptions, InputError
from ..items import Capture, Importer, stem_of
from ..power_logs.meters import (
    HOUSE_TITLE,
    UNIT_TITLE,
    Tags,
    distinct_tags,
    is_home_assistant,
    is_surely_power,
    is_value,
    meter_name,
    meters_among,
    says_power,
    several,
    tag_positions,
)
from ..power_logs.readings import PowerTable, power_readings
from ..power_logs.regular_grid import AGGREGATE, MeterChannels, on_grid
from ..text.cells import UNREADABLE, key, not_text
from ..text.columns import INDEX_NAME, Column, named_column
from ..text.layout import TextLayout, find_layout, text_column_note
from .waveform_csv import SlowReadings, read_waveform

# A longer number is a date: home_202401.
_HOUSE_NAME = re.compile(r"(.*?)((?:house|home|building)[-_ ]?\d{1,3})(?!\d)", re.IGNORECASE)
_PERIOD_WORD = re.compile(
    r"(?<![a-z\d])(\d+|(week|part|q)\d+|(jan|feb)(r?uary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|oct(ober)?"
    r"|(sept?|nov|dec)(ember)?|spring|summer|autumn|winter|train|test|raw|clean)\d*[-_. ]+",
    re.IGNORECASE,
)


@contextmanager
def read_text(path: Path, options: ImportOptions) -> Iterator[Capture]:
    """Read a table as power if it has an `aggregate` column or slow readings of power, and else as a waveform."""
    layout = find_layout(path, options)
    is_waveform = bool(options.voltage or options.current)
    meters = [] if is_waveform else list(meters_among(_value_columns(layout)).values())
    is_power = AGGREGATE in map(meter_name, meters) or (is_home_assistant(layout) and not is_waveform)
    with ExitStack() as stack:
        try:
            read = _read_power(layout, options) if is_power else read_waveform(layout, options, bool(meters))
            capture = stack.enter_context(read)
        except SlowReadings as slow:
            power = _read_power(layout, options)  # This names the cause if the advice below would not work.
            if slow.is_dated or not any(map(says_power, meters)):
                raise InputError(
                    f"{path} holds slow readings, not a waveform; if they are power, name its mains column aggregate, "
                    "or pass --format low-rate."
                ) from None
            capture = stack.enter_context(power)
        yield capture


def read_power_text(path: Path, options: ImportOptions) -> AbstractContextManager[Capture]:
    return _read_power(find_layout(path, options), options)


def house_in(name: str) -> str:
    """Return the house that a file's or folder's name states, such as refit_house2. Most names state none."""
    match = _HOUSE_NAME.match(name)
    return _PERIOD_WORD.sub("", match[1]) + match[2] if match else ""


@contextmanager
def read_meters(
    table: PowerTable, names: list[str], house: str, options: ImportOptions, notes: list[str]
) -> Iterator[Capture]:
    with closing(power_readings(table, options, notes)) as readings:
        meters = [MeterChannels(range(len(names)), readings, table.on_change)]
        with on_grid(table.layout.path, names, meters, house, options, notes) as capture:
            yield capture


def _read_power(layout: TextLayout, options: ImportOptions) -> AbstractContextManager[Capture]:
    path, times, notes = layout.path, _time_positions(layout), []
    if not layout.header or not (times or layout.clocks):
        raise InputError(f"{path} has no column named time or timestamp; add a header such as time,aggregate,fridge.")
    # A clock beside a Unix time may be local.
    usable = [n for n in times if not layout.clocks or key(layout.columns[n].name).startswith(("unix", "epoch"))]
    table, house = _power_table(layout, next(iter(usable), None), notes)
    if any(UNREADABLE in meter.name for meter in table.meters):
        raise not_text(path, layout.encoding)
    names = list(map(meter_name, table.meters))
    if names.count(AGGREGATE) > 1:
        raise InputError(f"{path} needs one column of mains power; name that one, and no other, aggregate.")
    return read_meters(table, names, house or house_in(stem_of(path)), options, notes)


def _power_table(layout: TextLayout, time: int | None, notes: list[str]) -> tuple[PowerTable, str]:
    """Find the meters, in the columns or named in the rows, and the house if a column gives it."""
    positions = tag_positions(layout)
    titles = [key(layout.header[position]) for position in positions]
    used = [text_column_note(layout.header[position]) for position in positions]
    layout = replace(layout, notes=[note for note in layout.notes if note not in used])

    def told(row: Tags, title: re.Pattern[str]) -> str:
        return next((cell for name, cell in zip(titles, row, strict=True) if title.fullmatch(name)), "")

    def with_unit(column: Column, row: Tags) -> Column:
        unit = told(row, UNIT_TITLE)
        return named_column(column.title, unit) if unit and not column.unit else column

    columns = {n: column for n, column in _value_columns(layout).items() if n not in positions}
    naming = [n for n, name in enumerate(titles) if not (HOUSE_TITLE.fullmatch(name) or UNIT_TITLE.fullmatch(name))]
    values = [n for n, column in columns.items() if is_value(column)]
    has_meter_rows = bool(naming) and len(values) == 1 and meters_among(columns).keys() <= {*values}
    tags = distinct_tags(layout, positions, time, values if has_meter_rows else [])
    if len({told(row, HOUSE_TITLE) for row in tags} if has_meter_rows else tags) > 1:
        raise several(layout, positions, tags)
    if has_meter_rows:
        value = columns.pop(values[0])
        named = {row: with_unit(_row_meter([row[n] for n in naming], value), row) for row in tags}
        meters = meters_among(named)
        if is_home_assistant(layout) and any(map(says_power, meters.values())):  # It logs sensors of every kind.
            meters = {row: meter for row, meter in meters.items() if is_surely_power(meter)}
        left_out = [*columns.values(), *(meter for row, meter in named.items() if row not in meters)]
        meter_of = {row: number for number, row in enumerate(meters)}
        table = PowerTable(layout, time, values, [*meters.values()], positions, meter_of, is_home_assistant(layout))
    else:
        meters = meters_among({n: with_unit(column, tags[0]) for n, column in columns.items()})
        left_out = [column for n, column in columns.items() if n not in meters]
        table = PowerTable(layout, time, list(meters), list(meters.values()))
    if not meters:
        listed = ", ".join(f"'{column.title:.40}'" for column in left_out[:6]) or "times"
        raise InputError(
            f"{layout.path} has no active power, only {listed}; export watts, or put (W) after the name of a "
            "column that holds them."
        )
    notes += [f"The column '{column.title}' is not active power and was left out." for column in left_out]
    house = told(tags[0], HOUSE_TITLE)
    return replace(table, may_hold_others=True), f"house{house}" if house.isdigit() else house


def _row_meter(cells: list[str], value: Column) -> Column:
    """Describe a meter from its name in the rows, such as sensor.fridge_power, and the column of all values."""
    meter = named_column(" ".join(cells).removeprefix("sensor."))
    unit = next(iter(meters_among({0: value}).values()), value)
    return replace(meter, unit=unit.unit, factor=unit.factor) if unit.unit and not meter.unit else meter


def _time_positions(layout: TextLayout) -> list[int]:
    return [
        position
        for position, column in layout.columns.items()
        if position not in layout.clocks and column.may_be_time and (_is_word(position, column) or column.unit == "s")
    ]


def _value_columns(layout: TextLayout) -> dict[int, Column]:
    others = {*layout.clocks, *_time_positions(layout)}
    return {
        position: column
        for position, column in layout.columns.items()
        if position not in others
        and column.name
        and not (_is_word(position, column) and INDEX_NAME.fullmatch(key(column.name)))
    }


def _is_word(position: int, column: Column) -> bool:
    """Past the first column, a single letter such as x or n names a meter."""
    return len(key(column.name)) > 1 or position == 0 or column.name == "t"


_SUFFIXES = (".csv", ".tsv", ".txt", ".dat", ".lvm", ".asc")
IMPORTER = Importer.for_files(read_text, *_SUFFIXES)
LOW_RATE_IMPORTER = Importer.for_files(read_power_text, *_SUFFIXES)
