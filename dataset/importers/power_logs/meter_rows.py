"""Logs whose rows name their house, meter or unit, such as Home Assistant's `entity_id,state,last_changed`."""

import re
from collections.abc import Sequence
from contextlib import closing
from itertools import pairwise
from typing import Any

import numpy as np

from ....schemas import InputError
from ....schemas.channels import MAX_CHANNELS
from ..text.arrow import to_numpy
from ..text.cells import Cells, cell_at, key, words
from ..text.columns import Column
from ..text.layout import TextLayout
from ..text.numeric_rows import read_rows

Tags = tuple[str, ...]
"""What a row has in the columns that name its house, meter or unit."""

HOUSE_TITLE = re.compile("(house|household|home|building|site|customer)(id|no|number)?|dataid|lclid")
UNIT_TITLE = re.compile("units?(ofmeasure(ment)?)?")

_METER = "entity|sensor|device|meter|channel|circuit|plug|node|field|metric|measurement|topic|series|variable|phase"
_METER_TITLE = re.compile(f"({_METER})(name)?")
_NUMBER_TITLE = re.compile(f"({_METER}|appliance|serial|)(id|no|number)|serial")
_LABEL_TITLE = re.compile("appliance(name)?|name|item|type")  # Beside named meters, these label what is on.
_VALUE_WORD = re.compile("state|value|val|reading|mean|active|real|power|p|k?w|watts?|consumption|leistung|功率")


def is_home_assistant(layout: TextLayout) -> bool:
    """Its logs get a row only when a value changes."""
    return {"entityid", "state"} <= set(map(key, layout.header))


def is_value(column: Column) -> bool:
    """Say whether a column's name leaves open what was measured, as `value` and `power` do."""
    return all(map(_VALUE_WORD.fullmatch, words(column.name) or ["?"]))


def tag_positions(layout: TextLayout) -> list[int]:
    has_value = any(map(is_value, layout.columns.values()))

    def is_tag(position: int, name: str) -> bool:
        cells = layout.cells(position)
        repeats = 0 < 2 * len(set(cells)) <= len(cells)
        if position in layout.columns:
            is_number = _NUMBER_TITLE.fullmatch(name) or (has_value and _METER_TITLE.fullmatch(name))
            return bool(HOUSE_TITLE.fullmatch(name) or (is_number and repeats))
        if any(title.fullmatch(name) for title in (HOUSE_TITLE, UNIT_TITLE, _METER_TITLE, _NUMBER_TITLE)):
            return True
        takes_turns = repeats and 2 * sum(one != other for one, other in pairwise(cells)) >= len(cells)
        return has_value and bool(takes_turns or _LABEL_TITLE.fullmatch(name))

    return [position for position, title in enumerate(layout.header) if title and is_tag(position, key(title))]


def distinct_tags(layout: TextLayout, positions: Sequence[int], time: int | None, values: Sequence[int]) -> list[Tags]:
    """Return the tags of the rows that have a time and these values, and so are no row of totals.

    The whole file is read, as one that is sorted by meter shows only one at its start.
    """
    import pyarrow.compute

    if not positions:
        return [()]
    compute: Any = pyarrow.compute
    found: dict[Tags, None] = {}
    stamp, numbers = (layout.stamp, values) if time is None else ((), [*values, time])
    with closing(read_rows(layout, numbers, [*stamp, *positions], [])) as blocks:
        for block in blocks:
            is_read = np.isfinite(block.numbers).all(0)
            for text in block.clocks[: len(stamp)]:
                is_read &= to_numpy(compute.binary_length(text)) > 0
            tags, index = coded_tags(block.clocks[len(stamp) :])
            found |= dict.fromkeys(filter(any, (tags[number] for number in np.unique(to_numpy(index)[is_read]))))
            if len(found) > MAX_CHANNELS:
                raise several(layout, positions, list(found))
    return list(found) or [tuple(cell_at(layout.rows[0], position) for position in positions)]


def coded_tags(columns: Sequence[Any]) -> tuple[list[Tags], Any]:
    """Return the distinct tags in Arrow columns of text, and an Arrow array of each row's number among them."""
    import pyarrow.compute

    compute: Any = pyarrow.compute
    coded = compute.binary_join_element_wise(*columns, "\n").dictionary_encode()
    return [tuple(map(str.strip, text.split("\n"))) for text in coded.dictionary.to_pylist()], coded.indices


def several(layout: TextLayout, positions: Sequence[int], tags: Sequence[Tags]) -> InputError:
    varied: Cells = [layout.header[n] for n, *cells in zip(positions, *tags, strict=True) if len(set(cells)) > 1]
    title = next((title for title in varied if HOUSE_TITLE.fullmatch(key(title))), varied[0])
    what = "houses" if HOUSE_TITLE.fullmatch(key(title)) else "units" if UNIT_TITLE.fullmatch(key(title)) else "meters"
    return InputError(f"{layout.path} holds several {what} in its column '{title:.40}'; give each a file.")
