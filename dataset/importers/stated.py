"""The step and the length that an instrument states above its numbers."""

import re
from itertools import takewhile

from .columns import named_column, parse_unit
from .layout import Layout
from .text import key, to_number

_STEP_LABEL = re.compile("sampl(e|ing)(interval|period)|timeinterval|timestep|x?increment|deltax|deltat|dt|tinc")
_RATE_LABEL = re.compile("sampl(e|ing)(rate|frequency|freq)|fs|rate|采样率")
_LENGTH_LABEL = re.compile("recordlength|numberofdatapoints|segmentsize")
_QUANTITY = re.compile(r"(?:\w+:)?\s*([-+]?[\d.,]+(?:[eE][-+]?\d+)?)\s*(\S*)")


def stated_step_s(layout: Layout) -> float | None:
    rate_hz = _fact(layout, _RATE_LABEL)
    return _fact(layout, _STEP_LABEL) or (rate_hz and 1 / rate_hz)


def stated_rows(layout: Layout) -> float | None:
    return _fact(layout, _LENGTH_LABEL)


def _fact(layout: Layout, wanted: re.Pattern[str]) -> float | None:
    """Return the value of a line such as `Time interval:,0.40uS` in its base unit."""
    for label, cells in layout.facts.items():
        column = named_column(label)
        # Where commas part the cells, 5,000 Hz falls in two. A value repeated for each channel is whole.
        is_parted = layout.delimiter == "," and cells[0].isdigit() and cells[1:2] != cells[:1]
        text = ",".join(takewhile(lambda cell: cell[:1].isdigit(), cells)) if is_parted else cells[0]
        if wanted.fullmatch(key(column.name)) and (match := _QUANTITY.fullmatch(text)):
            value = to_number(match[1], layout.decimal) or to_number(match[1], "point")
            unit = parse_unit(match[2] or "".join(cells[1:2]))
            if value and value > 0 and (unit or not match[2]):
                return value * (unit[1] if unit else column.factor)
    return None
