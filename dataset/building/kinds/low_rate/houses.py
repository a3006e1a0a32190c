"""Which logs are of one house, and which cover the same time there, such as one at 8 s and one at a minute."""

from collections.abc import Collection, Iterator, Sequence
from itertools import combinations

import numpy as np

from .....schemas.run import UNKNOWN
from .....schemas.set_info import SetSource
from ....preprocessing.power_series import Series
from ....set_file import Numbers

_COMPARED_STEPS = 5000
_ENOUGH_STEPS = 240
_SAME_SIGNAL = 0.9  # The correlation of two houses' changes in power is near 0.


def clear_guessed_houses(
    sources: Sequence[SetSource], named_after_file: Sequence[bool], stated: Collection[str]
) -> tuple[SetSource, ...]:
    """Take away the houses that are only files' names, unless the files all cover the same time."""
    originals = [(source, named) for source, named in zip(sources, named_after_file, strict=True) if not source.copy_of]
    guessed = {source.house for source, _ in originals} - {source.house for source, named in originals if not named}
    guessed -= set(stated)
    spans_s = [source.span_s for source, _ in originals if source.house in guessed]
    if all(_mostly_overlap(*pair) for pair in combinations(spans_s, 2)):
        return tuple(sources)
    return tuple(source.replace(house="") if source.house in guessed else source for source in sources)


def _mostly_overlap(first: tuple[float, float] | None, second: tuple[float, float] | None) -> bool:
    if not (first and second):
        return False
    common_s = min(first[1], second[1]) - max(first[0], second[0])
    return 2 * common_s > min(first[1] - first[0], second[1] - second[0])


def join_houses(sources: Sequence[SetSource], series: Sequence[Series]) -> tuple[tuple[SetSource, ...], list[str]]:
    """Give one house to recordings that show the same aggregate at the same time, and say so."""
    houses, notes = [source.house for source in sources], []
    for earlier, later in _simultaneous(series):
        if houses[earlier] != houses[later] and _is_same_signal(series[earlier], series[later]):
            kept, given_up = houses[earlier] or houses[later], houses[later]
            houses = [kept if house and house == given_up else house for house in houses]
            houses[earlier] = houses[later] = kept
            notes.append(f"{sources[later].name} shows the same signal as {sources[earlier].name}, so it is one house.")
    return tuple(source.replace(house=house) for source, house in zip(sources, houses, strict=True)), notes


def mask_overlaps(sources: Sequence[SetSource], series: Sequence[Series]) -> list[str]:
    """Make unknown each status that an earlier recording of the house has already, so that it counts once."""
    notes = []
    for earlier, later in _simultaneous(series):
        house = sources[later].house
        if house == sources[earlier].house and (house or _is_same_signal(series[earlier], series[later])):
            theirs, ours = _common(series[earlier], series[later])
            status = series[later].status
            status[:, ours] = np.where(series[earlier].status[:, theirs] == UNKNOWN, status[:, ours], UNKNOWN)
            if len(ours) > 1:
                names = f"{sources[later].name} overlaps {sources[earlier].name}"
                notes.append(f"{names} for {len(ours):,} steps, which count once and stay on one side of the split.")
    return notes


def _simultaneous(series: Sequence[Series]) -> Iterator[tuple[int, int]]:
    timed = np.flatnonzero([one.is_timed and len(one.steps) > 0 for one in series])
    firsts, lasts = (np.array([series[number].steps[edge] for number in timed.tolist()]) for edge in (0, -1))
    for count, later in enumerate(timed.tolist()):
        meets = (firsts[:count] <= lasts[count]) & (lasts[:count] >= firsts[count])
        yield from ((earlier, later) for earlier in timed[:count][meets].tolist())


def _common(earlier: Series, later: Series) -> tuple[Numbers, Numbers]:
    """Return where each of the two holds the steps that both have."""
    theirs = np.searchsorted(earlier.steps[:-1], later.steps)
    ours = np.flatnonzero(earlier.steps[theirs] == later.steps)
    return theirs[ours], ours


def _is_same_signal(earlier: Series, later: Series) -> bool:
    theirs, ours = (rows[:_COMPARED_STEPS] for rows in _common(earlier, later))
    # Changes over some steps, which a small difference between the clocks does not hide.
    first, second = (np.diff(watts[::5].astype(float)) for watts in (earlier.aggregate[theirs], later.aggregate[ours]))
    return len(ours) >= _ENOUGH_STEPS and bool(
        first @ second > _SAME_SIGNAL * np.sqrt((first @ first) * (second @ second))
    )
