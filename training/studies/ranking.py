"""Whether a table's rows come out in the order that their paper found."""

from collections.abc import Iterator, Sequence
from itertools import combinations

from ...schemas.study import Line, Spread
from ...schemas.wording import counted

_SMALLEST_GAP = 0.005


def ranking_notes(lines: Sequence[Line]) -> Iterator[str]:
    """Yield a sentence for each protocol. Two rows differ if their F1 is further apart than either's spread."""
    published, measured = _f1(lines, "paper"), _f1(lines, "model")
    # Figures from different data say nothing of one another.
    pairs = dict.fromkeys(
        (better, worse)
        for figures in published.values()
        for better, worse in combinations(sorted(figures, key=lambda label: -figures[label].mean), 2)
        if figures[better].mean > figures[worse].mean
    )
    for protocol, scores in measured.items():
        orders = {pair: _order(scores[pair[0]], scores[pair[1]]) for pair in pairs if set(pair) <= scores.keys()}
        if not orders:
            continue
        kept, reversed_ = ([pair for pair, order in orders.items() if order == sign] for sign in (1, -1))
        if reversed_:
            better, worse = max(reversed_, key=lambda pair: scores[pair[1]].mean - scores[pair[0]].mean)
            yield (
                f"{protocol}: the paper's ranking does not hold. It is reversed in {len(reversed_)} of {len(orders)} "
                f'pairs, most of all with "{worse}" ({scores[worse].mean:.3f}) above "{better}" '
                f"({scores[better].mean:.3f})."
            )
        elif len(kept) < len(orders):
            yield (
                f"{protocol}: the paper's ranking is not confirmed. No pair is reversed, but "
                f"{len(orders) - len(kept)} of {len(orders)} are too close to call."
            )
        else:
            yield f"{protocol}: the paper's ranking holds, in {len(kept)} of {counted(len(orders), 'pair')}."


def _f1(lines: Sequence[Line], origin: str) -> dict[str, dict[str, Spread]]:
    """Return macro F1 by protocol and row."""
    scores: dict[str, dict[str, Spread]] = {}
    for line in lines:
        if line.origin == origin and not line.appliance and "f1" in line.scores:
            scores.setdefault(line.protocol, {})[line.label] = line.scores["f1"]
    return scores


def _order(first: Spread, second: Spread) -> int:
    gap, doubt = first.mean - second.mean, max(first.deviation or 0, second.deviation or 0, _SMALLEST_GAP)
    return (gap > doubt) - (gap < -doubt)
