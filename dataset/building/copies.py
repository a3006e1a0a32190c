"""Samples and recordings that repeat another's signal."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ...daq import Cycles
from ...schemas.set_info import SetSource
from ..set_file import Mask, Numbers, first_copies
from .candidates import Reason, Table, kept
from .faults import Excerpt
from .survey import NOTHING_ON

_REACH = 3


def fingerprints(excerpt: Excerpt, cycles: Cycles, count: int) -> NDArray[np.uint64]:
    """Return a number for each window that a copy of it shares, and mostly a copy shifted by whole cycles too."""
    from .code_scans import hash_cycles

    starts = np.maximum(np.ceil(cycles.start - excerpt.first_sample), 0).astype(np.int64)
    hashes = hash_cycles(excerpt.codes.view(np.uint32), starts, int(excerpt.sample_rate_hz / 70))
    least = hashes.reshape(-1, count).min(1)
    # A computed signal without noise repeats by itself, so only the same place in another recording is a copy.
    if any((hashes[lag:] == hashes[:-lag]).any() for lag in range(1, 7)):
        least += (starts[::count] + excerpt.first_sample).astype(np.uint64)
    return least


def mark_copies(table: Table, sources: Sequence[SetSource], leave_out: bool) -> tuple[SetSource, ...]:
    """Mark the samples whose signal another has, and return the sources with each copy tied to its original.

    The original is the one that is no replay and says most of where it was recorded, or else the first.
    """
    order = sorted(range(len(sources)), key=lambda number: _doubts(sources[number]))
    rows = np.flatnonzero(kept(table))
    rows = rows[np.argsort(np.argsort(order)[table["recording"][rows]], kind="stable")]
    recordings = table["recording"][rows]
    matched, firsts = first_copies(table["fingerprint"][rows])
    # A capture of a single sample stays, so that no file vanishes; it goes to its original's split.
    one_of_several = (np.bincount(recordings) > 1)[recordings]
    copies = _with_neighbours(table, rows, matched)
    if leave_out:
        table["reason"][rows[copies & one_of_several]] = Reason.DUPLICATE

    # Idle signal alone ties nothing: a simulator repeats it whenever it has the same seed.
    ties = one_of_several[matched] & (table["loads"][rows[matched]] != NOTHING_ON)
    ties &= recordings[matched] != recordings[firsts]
    original_of = dict(zip(recordings[matched[ties]].tolist(), recordings[firsts[ties]].tolist(), strict=True))
    tied = list(sources)
    for copy, number in original_of.items():
        original = tied[number]
        tied[copy] = tied[copy].replace(
            copy_of=original.copy_of or original.name, house=original.house, day=original.day
        )
    return tuple(tied)


def _doubts(source: SetSource) -> tuple[bool, bool, bool]:
    return bool(source.copy_of), not source.house, not source.day


def _with_neighbours(table: Table, rows: Numbers, matched: Numbers) -> Mask:
    """A copy that starts some cycles later shares most fingerprints, not all; the rest lie between those."""
    copies = np.zeros(len(rows), bool)
    copies[matched] = True
    these = table[rows[matched]]
    for distance in range(1, _REACH + 1):
        for direction in (distance, -distance):
            near = np.clip(matched + direction, 0, len(rows) - 1)
            those = table[rows[near]]
            beside = (these["recording"] == those["recording"]) & (these["part"] == those["part"]) & ~copies[near]
            table["fingerprint"][rows[near[beside]]], copies[near[beside]] = these["fingerprint"][beside], True
    return copies
