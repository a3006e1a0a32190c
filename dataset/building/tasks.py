"""Cutting a recording's work into tasks of bounded size."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

from ...schemas.recipe import Recipe

TASK_SAMPLES = 1_000_000

Piece = TypeVar("Piece")


class Scan(NamedTuple, Generic[Piece]):
    """Some pieces of one recording to look through."""

    path: Path
    recipe: Recipe
    pieces: list[Piece]


def bundle(path: Path, recipe: Recipe, sized_pieces: Iterable[tuple[Piece, int]]) -> Iterator[Scan[Piece]]:
    """Gather pieces, each given with its count of samples, into tasks."""
    pieces, total = [], 0
    for piece, samples in sized_pieces:
        pieces.append(piece)
        total += samples
        if total >= TASK_SAMPLES:
            yield Scan(path, recipe, pieces)
            pieces, total = [], 0
    if pieces:
        yield Scan(path, recipe, pieces)
