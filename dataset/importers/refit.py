"""REFIT: a table for each house, whose nine appliances are known only by number."""

import re
from contextlib import AbstractContextManager
from pathlib import Path

from ...schemas import ImportOptions, InputError
from .items import Capture, Found, Item, with_defaults
from .layout import find_layout
from .power_grid import AGGREGATE
from .power_text import read_meters, read_text
from .text import key

_FILE_NAME = re.compile(r"(?:clean_|raw_)?house_?(\d+)\.csv(?:\.gz)?", re.IGNORECASE)
_TITLES = ["unix", "aggregate", *(f"appliance{number}" for number in range(1, 10))]

# By the house's own number, not NILMTK's: the cold appliances, the dishwasher and the washing machines.
_KNOWN = ("fridge", "dishwasher", "washing_machine")
_APPLIANCES = {
    1: ("123", "6", "5"),
    2: ("1", "3", "2"),
    3: ("23", "5", "6"),
    4: ("123", "", "45"),
    5: ("1", "4", "3"),
    6: ("1", "3", "2"),
    7: ("123", "6", "5"),
    8: ("12", "", "4"),
    9: ("1", "4", "3"),
    10: ("34", "6", "5"),
    11: ("12", "4", "3"),
    12: ("1", "", ""),
    13: ("2", "4", "3"),
    15: ("1", "4", "3"),
    16: ("12", "6", "5"),
    17: ("12", "", "4"),
    18: ("123", "6", "5"),
    19: ("1", "", "2"),
    20: ("12", "5", "4"),
    21: ("1", "4", "3"),
}


def is_refit(path: Path) -> bool:
    return bool(_FILE_NAME.fullmatch(path.name)) and path.is_file()


def refit_items(path: Path, options: ImportOptions) -> Found:
    yield Item(path, options, _read)


def _read(path: Path, options: ImportOptions) -> AbstractContextManager[Capture]:
    layout = find_layout(path, options)
    titles = {key(column.name): position for position, column in layout.columns.items()}
    if set(_TITLES) <= titles.keys():
        time, *positions = (titles[title] for title in _TITLES)
    elif not layout.header and len(layout.columns) == len(_TITLES):
        time, *positions = layout.columns
    else:
        return read_text(path, options)  # Somebody's own house_1.csv.
    house = int(match[1]) if (match := _FILE_NAME.fullmatch(path.name)) else 0
    if house not in _APPLIANCES:
        raise InputError(f"{path} is named for no house of REFIT (1 to 21, without 14); name it like House2.csv.")
    known = {digit: name for name, digits in zip(_KNOWN, _APPLIANCES[house], strict=True) for digit in digits}
    names = [AGGREGATE, *(known.get(digit, f"refit_house{house}_appliance{digit}") for digit in "123456789")]
    options = with_defaults(options, period_s=8.0, hold_s=120.0)
    notes = ["REFIT, by Murray and Stankovic."]
    return read_meters(layout, time, dict(zip(positions, names, strict=True)), f"refit_house{house}", options, notes)
