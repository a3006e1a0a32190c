"""Logs that repeat another's readings under other times or none, also rescaled or rounded."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from .....daq.storage.reader import Signals
from .....schemas.run import UNKNOWN
from .....schemas.set_info import SetSource
from ....preprocessing.power_series import Series
from ....set_file import Numbers, first_copies
from ...duplicates.noise_hashes import scrambled, sketch_of
from ...sources import tie_copies

_HASHED_STEPS = 44
_KEPT_BITS = 62  # One hash in four.
_TRIED_MATCHES = 20
_ENOUGH_STEPS = 60
_CONTRARY = 0.1  # The share of changes that go opposite ways: none for a copy, and half for other readings.


def mask_copies(sources: Sequence[SetSource], series: Sequence[Series]) -> tuple[tuple[SetSource, ...], list[str]]:
    """Make unknown each status whose mains readings another log has, and give the copy that log's house."""
    ranks = [(bool(one.copy_of), -len(own.steps), len(one.name)) for one, own in zip(sources, series, strict=True)]
    order = sorted(range(len(sources)), key=ranks.__getitem__)
    hashed = {number: _hashes(series[number].aggregate) for number in order}
    original_of, notes = {}, []
    for copy, original, shift in _matches(hashed):
        ours, theirs = series[copy], series[original]
        first, end = max(-shift, 0), min(len(ours.steps), len(theirs.steps) - shift)
        own, other = slice(first, end), slice(first + shift, end + shift)
        # Readings with the same times count once already, and their recordings lie on one timeline.
        is_simultaneous = ours.is_timed and theirs.is_timed and ours.steps[first] == theirs.steps[first + shift]
        if (sources[copy].copy_of or not is_simultaneous) and _is_copy(ours.aggregate[own], theirs.aggregate[other]):
            ours.status[:, own][:, (theirs.status[:, other] != UNKNOWN).any(0) | (original in original_of)] = UNKNOWN
            original_of.setdefault(copy, original)
            notes.append(
                f"{sources[copy].name} repeats {end - first:,} steps of {sources[original].name}, which count once."
            )
    sketched = [source.replace(sketch=sketch_of(hashed[number][0])) for number, source in enumerate(sources)]
    return tie_copies(sketched, original_of), notes


def _hashes(watts: Signals) -> tuple[NDArray[np.uint64], Numbers]:
    """Return hashes of where the power rises and falls in runs of noisy steps, each once, and their first steps."""
    signs = np.sign(np.diff(watts))
    count = max(len(signs) - _HASHED_STEPS + 1, 0)
    keys, turns = np.zeros(count, np.uint64), np.zeros(count, np.uint8)
    for step in range(_HASHED_STEPS):
        keys = keys << np.uint64(1) | (signs[step : step + count] > 0)
        turns += signs[step : step + count] * signs[max(step - 1, 0) :][:count] < 0
    keys = scrambled(keys)
    steps = np.flatnonzero((turns > _HASHED_STEPS / 3) & (keys < 2**_KEPT_BITS))
    keys, firsts, counts = np.unique(keys[steps], return_index=True, return_counts=True)
    return keys[counts == 1], steps[firsts[counts == 1]]


def _matches(hashed: dict[int, tuple[NDArray[np.uint64], Numbers]]) -> Iterator[tuple[int, int, int]]:
    """Yield each log with the earlier ones that have two of its hashes, and how many steps later they have them."""
    numbers = list(hashed)
    keys, steps = map(np.concatenate, zip(*hashed.values(), strict=True))
    ranks = np.repeat(np.arange(len(numbers)), [len(own) for own, _ in hashed.values()])
    later, earlier = first_copies(keys)
    hits = np.column_stack([ranks[later], ranks[earlier], steps[earlier] - steps[later]])
    matches, votes = np.unique(hits, axis=0, return_counts=True)
    for rank in np.unique(matches[votes > 1, 0]):
        own = np.flatnonzero((matches[:, 0] == rank) & (votes > 1))
        for _, original, shift in matches[own[np.argsort(-votes[own], kind="stable")[:_TRIED_MATCHES]]].tolist():
            yield numbers[rank], numbers[original], shift


def _is_copy(first: Signals, second: Signals) -> bool:
    agreement = np.sign(np.diff(first)) * np.sign(np.diff(second))
    changed = np.count_nonzero(agreement)
    return bool(changed >= _ENOUGH_STEPS and (agreement < 0).sum() < _CONTRARY * changed)
