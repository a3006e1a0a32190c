"""Cutting a recording's work into tasks."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

from ...schemas.recipe import Recipe

TASK_SAMPLES = 1_000_000
_MOST_TASKS = 100  # Each reads all the labels of its recording, which grow with its length too.

Work = TypeVar("Work")


class Scan(NamedTuple, Generic[Work]):
    """Some pieces of one recording to look through."""

    path: Path
    recipe: Recipe
    pieces: list[Work]


def bundle(path: Path, recipe: Recipe, sized_pieces: Iterable[tuple[Work, int]]) -> Iterator[Scan[Work]]:
    """Gather pieces, each given with its count of samples, into tasks."""
    sized_pieces = list(sized_pieces)
    enough = max(TASK_SAMPLES, sum(samples for _, samples in sized_pieces) / _MOST_TASKS)
    pieces, total = [], 0
    for piece, samples in sized_pieces:
        pieces.append(piece)
        total += samples
        if total >= enough:
            yield Scan(path, recipe, pieces)
            pieces, total = [], 0
    if pieces:
        yield Scan(path, recipe, pieces)
