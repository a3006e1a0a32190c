"""Whether a table's rows come out in the order that their paper found."""

import math
from collections.abc import Iterator, Sequence
from itertools import permutations

from ...schemas.study import Line
from ...schemas.wording import counted

_SMALLEST_GAP = 0.005


def ranking_notes(lines: Sequence[Line]) -> Iterator[str]:
    """Yield a sentence for each protocol."""
    # Figures from different data say nothing of one another.
    pairs = dict.fromkeys(
        (better.label, worse.label)
        for published in _by_protocol(lines, "paper").values()
        for better, worse in permutations(published.values(), 2)
        if _f1(better) > _f1(worse)
    )
    for protocol, rows in _by_protocol(lines, "model").items():
        measured = [(rows[better], rows[worse]) for better, worse in pairs if better in rows and worse in rows]
        kept = [pair for pair in measured if _clearly_ahead(*pair)]
        total = counted(len(measured), "pair")
        if reversed_pairs := [(worse, better) for better, worse in measured if _clearly_ahead(worse, better)]:
            ahead, behind = max(reversed_pairs, key=lambda pair: _f1(pair[0]) - _f1(pair[1]))
            yield (
                f"{protocol}: the paper's ranking does not hold. It is reversed in {len(reversed_pairs)} of {total}: "
                f'"{ahead.label}" ({_f1(ahead):.3f}) is above "{behind.label}" ({_f1(behind):.3f}).'
            )
        elif len(kept) < len(measured):
            yield (
                f"{protocol}: the paper's ranking is not confirmed. Nothing is clearly reversed, but it is too close "
                f"to call in {len(measured) - len(kept)} of {total}."
            )
        elif kept:
            yield f"{protocol}: the paper's ranking holds, in {len(kept)} of {total}."


def _by_protocol(lines: Sequence[Line], origin: str) -> dict[str, dict[str, Line]]:
    """Return the lines that have a macro F1, by protocol and label."""
    found: dict[str, dict[str, Line]] = {}
    for line in lines:
        if line.origin == origin and not line.appliance and "f1" in line.scores:
            found.setdefault(line.protocol, {})[line.label] = line
    return found


def _f1(line: Line) -> float:
    return line.scores["f1"].mean


def _clearly_ahead(first: Line, second: Line) -> bool:
    return _f1(first) - _f1(second) > max(_uncertainty(first), _uncertainty(second))


def _uncertainty(line: Line) -> float:
    """Return the spread over seeds, or if it is larger the standard error of a proportion of the test samples."""
    standard_error = math.sqrt(_f1(line) * (1 - _f1(line)) / line.samples)
    return max(line.scores["f1"].deviation or 0, standard_error, _SMALLEST_GAP)
