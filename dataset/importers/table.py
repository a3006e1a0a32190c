"""Streaming the numbers of a text file. Arrow parses each block; one that it refuses is read cell by cell."""

import os
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...schemas import InputError
from .layout import Layout
from .text import NO_READING, is_number, open_text, split, to_number

_BLOCK_CHARACTERS = 1 << 22
_TAIL_LINES = 200


class Rows(NamedTuple):
    """A block of rows."""

    numbers: NDArray[np.float64]
    """(columns, rows), NaN where a cell holds no reading."""
    clocks: list[Any]
    """An Arrow array of text for each column of dates or times."""
    done: float


def read_rows(layout: Layout, numbers: Sequence[int], clocks: Sequence[int] = ()) -> Iterator[Rows]:
    """Yield the columns at these positions, in constant memory."""
    size = layout.path.stat().st_size
    with open_text(layout.path, layout.encoding) as file:
        for _ in range(layout.skipped_lines):
            file.readline()
        line = layout.skipped_lines + 1
        while text := file.read(_BLOCK_CHARACTERS) + file.readline(_BLOCK_CHARACTERS):
            if not text.endswith("\n"):
                _refuse_cut_line(text, layout, line)
            values, texts = _parse(text, layout, numbers, clocks) or _parse_cells(text, layout, numbers, clocks, line)
            line += text.count("\n")
            if values.shape[1]:
                yield Rows(values, texts, os.lseek(file.fileno(), 0, os.SEEK_CUR) / size)


def _parse(
    text: str, layout: Layout, numbers: Sequence[int], clocks: Sequence[int]
) -> tuple[NDArray[np.float64], list[Any]] | None:
    import pyarrow as pa
    from pyarrow import csv

    if layout.delimiter == " " and ("  " in text or text.startswith(" ") or "\n " in text):
        text = re.sub(" +", " ", text).replace("\n ", "\n").lstrip(" ")
    types = {f"f{position}": pa.float64() for position in numbers} | {
        f"f{position}": pa.string() for position in clocks
    }
    try:
        table = csv.read_csv(
            pa.py_buffer(text.encode()),
            csv.ReadOptions(autogenerate_column_names=True),
            # Without this, one stray quote would swallow the lines up to the next.
            csv.ParseOptions(delimiter=layout.delimiter, quote_char='"' if text.count('"') % 2 == 0 else False),
            csv.ConvertOptions(
                column_types=types, include_columns=list(types), decimal_point="." if layout.decimal == "point" else ","
            ),
        )
    except (pa.ArrowInvalid, pa.ArrowKeyError):
        return None
    values = np.empty((len(numbers), len(table)))
    for row, column in zip(values, table.columns, strict=False):
        row[:] = column.to_numpy()
    return values, [column.combine_chunks() for column in table.columns[len(numbers) :]]


def _parse_cells(
    text: str, layout: Layout, numbers: Sequence[int], clocks: Sequence[int], first_line: int
) -> tuple[NDArray[np.float64], list[Any]]:
    """Read ragged rows, grouped digits and comments, or name the line that cannot be read."""
    import pyarrow as pa

    needed = max(position for position in (*numbers, *clocks) if position in clocks or layout.cells(position)) + 1
    width = max(len(layout.header), len(layout.rows[0]))
    lines = text.rstrip().split("\n")
    while lines and not any(map(is_number, split(lines[-1], layout.delimiter))) and not lines[-1][:1].isdigit():
        lines.pop()  # A footer.
    values, texts = [], []
    for number, line in enumerate(lines, first_line):
        cells = split(line, layout.delimiter)
        if not any(cells) or cells[0].startswith("#") or cells == layout.header:
            continue
        if len(cells) < needed or any(map(is_number, cells[width:])):
            raise InputError(
                f"{layout.path}, line {number} ('{line.strip():.40}') has {len(cells)} cells where others have "
                f"{len(layout.rows[0])}; mend or delete the line."
            )
        cells += [""] * (width - len(cells))
        values.append([_value(cells[position], layout, number) for position in numbers])
        texts.append([cells[position] for position in clocks])
    columns = [pa.array(column, pa.string()) for column in zip(*texts, strict=True)]
    return np.array(values, float).reshape(len(values), len(numbers)).T, columns


def _value(cell: str, layout: Layout, line: int) -> float:
    value = to_number(cell, layout.decimal)
    if value is None and cell.lower() not in NO_READING:
        mark = f" with a decimal {layout.decimal}" if is_number(cell) else ""
        raise InputError(f"{layout.path}, line {line}: '{cell:.40}' is not a number{mark}; mend or delete the line.")
    return np.nan if value is None else value


def _refuse_cut_line(text: str, layout: Layout, first_line: int) -> None:
    """A last line without a line end was cut if it ends as none before it does: 1.2 after 1.250 and 1.375."""
    *before, last = (split(line, layout.delimiter) for line in text.rsplit("\n", _TAIL_LINES)[-_TAIL_LINES:])
    endings = {_ending(cells[-1]) for cells in before if any(cells)}
    if is_number(last[0]) or any(map(is_number, last)):
        if len(before) > 5 and all(len(_ending(last[-1])) < len(ending) for ending in endings):
            raise InputError(
                f"{layout.path}, line {first_line + text.count(chr(10))} is cut short; "
                "copy the file again, or delete that line."
            )


def _ending(cell: str) -> str:
    """Return the form of a number from its units digit on."""
    return re.sub(r"^[-+]?\d*(?=\d)", "", cell)
