"""Recognising one house or day under several spellings."""

import re
from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import date, timedelta
from unicodedata import category, combining, normalize

_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday".split()  # noqa: SIM905
_DATE_FILLERS = {"st", "nd", "rd", "th", "of", "the", "年", "月", "日", *_WEEKDAYS, *(day[:3] for day in _WEEKDAYS)}
_CLOCK_TIME = re.compile(r"t?\d{1,2}:\d\d(:\d\d(\.\d+)?)?\s*([ap]m)?\s*(z|utc)?([+-]\d\d:?\d\d)?")
_EXCEL_EPOCH = date(1899, 12, 30)
_EXCEL_DAYS = range(36_526, 73_051)  # The years 2000 to 2099.
_ANY_YEAR = 4  # A leap year that stands for a missing one.


def same_names(names: Iterable[str], grouping: str) -> dict[str, str]:
    """Return for each name of a `house` or `day` the first name that may mean the same one.

    Letter case, accents, separators and leading zeros do not count. Dates are the same if any reading of them
    is, since it does less harm to join two days than to test on a day that was trained on.
    """
    names = list(dict.fromkeys(names))
    dates = [set(_dates(name)) if grouping == "day" else set() for name in names]
    yearless = {reading for readings in dates for reading in readings if reading[0].year == _ANY_YEAR}
    first = list(range(len(names)))
    first_with: dict[Hashable, int] = {}

    def root(number: int) -> int:
        while first[number] != number:
            number = first[number]
        return number

    for number, (name, readings) in enumerate(zip(names, dates, strict=True)):
        in_any_year = {(day.replace(year=_ANY_YEAR), words) for day, words in readings}
        for meaning in (_plain(name, grouping), *readings, *(in_any_year & yearless)):
            earlier, later = sorted((root(first_with.setdefault(meaning, number)), root(number)))
            first[later] = earlier
    return {name: names[root(number)].strip() for number, name in enumerate(names)}


def _tokens(text: str) -> list[str]:
    """Return the words and numbers, in lower case and without accents."""
    letters = (letter for letter in normalize("NFKD", text).casefold() if not combining(letter))
    return re.findall(
        r"\d{1,99}|[^\d ]+", "".join(letter if category(letter)[0] in "LMN" else " " for letter in letters)
    )


def _plain(name: str, grouping: str) -> str:
    """Return `1` for `House 01`, `house_1` and a spreadsheet's `1.0`."""
    tokens = _tokens(re.sub(r"^\s*(\d+)\.0+\s*$", r"\1", name))
    if len(tokens) > 1 and tokens[0] == grouping:
        del tokens[0]
    return "".join(f" {int(token)} " if token.isdecimal() else token for token in tokens) or name.strip()


def _dates(name: str) -> Iterator[tuple[date, str]]:
    """Yield each date that a name may stand for, with its other words, such as `morning`."""
    numbers, month, others = [], 0, ""
    for token in _tokens(_CLOCK_TIME.sub(" ", name.casefold())):
        named = [number for number, full in enumerate(_MONTHS, 1) if len(token) > 2 and full.startswith(token)]
        if token.isdecimal():
            numbers.append(token)
        elif named and not month:
            month = named[0]
        elif token not in _DATE_FILLERS:
            others += token
    if not month and numbers and len(numbers[0]) == 5 and int(numbers[0]) in _EXCEL_DAYS:
        yield _EXCEL_EPOCH + timedelta(int(numbers[0])), others
    for (year, in_year, in_month), rest in _orders(numbers, month):
        with suppress(ValueError, OverflowError):
            full_year = int(year) + 2000 * (len(year) == 2)
            if full_year >= 1970 or (month and len(numbers) == 1):
                yield date(full_year, int(in_year), int(in_month)), " ".join([others, *(str(int(n)) for n in rest)])


def _orders(numbers: Sequence[str], month: int) -> Iterator[tuple[tuple[str, str, str], Sequence[str]]]:
    """Yield the ways to read the first numbers as year, month and day, each with the numbers that are left."""
    if month and len(numbers) == 1:
        yield (str(_ANY_YEAR), str(month), numbers[0]), ()
    elif month and numbers:
        yield from (((year, str(month), day), numbers[2:]) for year, day in (numbers[:2], numbers[1::-1]))
    elif numbers and len(digits := numbers[0]) in (6, 8):
        for fields in ((digits[:-4], digits[-4:-2], digits[-2:]), (digits[:2], digits[2:4], digits[4:])):
            yield from _orders([*fields, *numbers[1:]], 0)
    elif len(numbers) >= 3:
        first, second, third, *rest = numbers
        yield from ((order, rest) for order in ((first, second, third), (third, second, first), (third, first, second)))
