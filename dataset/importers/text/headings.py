"""What the lines above a block of numbers say: its columns' names and units, and the instrument's settings."""

import re
from dataclasses import replace
from itertools import takewhile

from .cells import SHEET_ERROR, Cells, cell_at, key, kind_of
from .columns import INDEX_NAME, Column, named_column, parse_unit

UNIT_LABELS = ("verticalunits", "yunitlabel", "vunit")
SOURCE_LABELS = ("channeldata", "source", "tracename")
_FACT = re.compile(r"[#%;/\s]*([^:=]+?)\s*[:=]\s*(\S.*)")


def whole_titles(above: list[Cells], width: int) -> list[Cells]:
    """Where spaces part the cells, keep `Time (ms)` together, and drop lines whose words fit no columns."""
    joined = [row if len(row) == width else re.split(r" (?![(\[])", " ".join(row)) for row in above]
    return [row for row in joined if len(row) == width]


def find_header(above: list[Cells], kinds: dict[int, str]) -> tuple[Cells, Cells]:
    """Return the row of names and the row of units; either may be empty."""

    def is_titles(row: Cells) -> bool:
        titles = [cell for position in kinds if (cell := cell_at(row, position)) and not re.match(r"\d+:\d\d", cell)]
        return 2 * len(titles) >= len(kinds) + (len(row) < len(kinds))

    def is_units(row: Cells) -> bool:
        cells = [cell for position in kinds if (cell := cell_at(row, position))]
        known = [cell for cell in cells if parse_unit(cell) or cell[0] in "([" or key(cell) == "sequence"]
        return 2 * len(known) > len(cells)

    rows = [row for row in above if not set("".join(row)) <= set("-=_ ")]
    if len(rows) > 1 and is_units(rows[-1]) and is_titles(rows[-2]):
        return rows[-2], rows[-1]
    return (rows[-1], []) if rows and is_titles(rows[-1]) else ([], [])


def damaged_row(above: list[Cells], kinds: dict[int, str]) -> Cells | None:
    """Return the row, if any, that would pass for a heading only because a cell of it is corrupt."""

    def is_like_data(row: Cells) -> bool:
        cells = [cell_at(row, position) for position in kinds]
        is_one_word = len(set(cells)) == 1 and cells[0].isalpha() and not parse_unit(cells[0])  # ERR,ERR,ERR
        return is_one_word or any(kind_of(cell) in ("number", "clock") or SHEET_ERROR.match(cell) for cell in cells)

    run = list(takewhile(is_like_data, reversed(above)))
    if not run or len(kinds) < 2 or is_axis(cell_at(run[0], min(kinds))):
        return None
    if len(run) < len(above) and is_axis(cell_at(above[-len(run) - 1], min(kinds))):
        return run[-1]
    first, *others = (cell_at(run[0], position) for position in kinds)
    is_word = sum(map(str.isalpha, first)) >= max(sum(map(str.isdigit, first)), 1) and not SHEET_ERROR.match(first)
    return run[0] if first and not is_word and list(map(kind_of, others)) == list(kinds.values())[1:] else None


def is_axis(title: str) -> bool:
    """Say whether this is the name or the unit of a time or a sample number."""
    return named_column(title, title).may_be_time or bool(INDEX_NAME.fullmatch(key(title)))


def find_facts(rows: list[Cells]) -> dict[str, Cells]:
    facts: dict[str, Cells] = {}
    for row in rows:
        facts |= {match[1]: [match[2], *row[n + 1 :]] for n, cell in enumerate(row) if (match := _FACT.fullmatch(cell))}
        for position, label in enumerate(row):
            if kind_of(label) == "text" and any(row[position + 1 :]):
                facts.setdefault(label.strip("#%:= \t"), row[position + 1 :])
    return facts


def name_columns(positions: list[int], header: Cells, units: Cells, facts: dict[str, Cells]) -> dict[int, Column]:
    by_key = {key(label): ["", *cells] for label, cells in facts.items()}
    stated_units, sources = (next(filter(None, map(by_key.get, labels)), []) for labels in (UNIT_LABELS, SOURCE_LABELS))
    if not header and not any(sources[2:]):  # Tektronix then describes its one channel beside the numbers.
        stated_units, sources = ([""] * positions[-1] + cells[1:2] for cells in (stated_units, sources))
    columns = {}
    for position in positions:
        title = cell_at(header, position).lstrip("#% ")
        column = named_column(title, cell_at(units, position) or cell_at(stated_units, position))
        if not title or header.count(title) > 1:
            column = replace(column, name=cell_at(sources, position) or column.name)
        columns[position] = column
    return columns
