"""Seeded, stratified choices of groups and of samples."""

from collections.abc import Mapping
from hashlib import sha256

import numpy as np
from numpy.typing import NDArray

from ...schemas import InputError
from ...schemas.recipe import SplitRecipe
from ..set_file import TEST, UNUSED, Mask, Numbers, SampleIndex
from .groups import Partition

Strata = NDArray[np.integer]
"""A number for each sample."""


def choose_groups(
    groups: Partition, share: float, seed: str, earlier: Mapping[str, bool], at_least: float = 0.0
) -> Mask:
    """Hold out about `share` of every class, but never all of one. Groups in `earlier` stay as they were.

    `at_least` is a share of all samples that must be reached if it can be.
    """
    shares = groups.counts / np.maximum(groups.counts.sum(0), 1)
    chosen = np.array([earlier.get(name, False) for name in groups.names], bool)
    free = np.array([number for number in _shuffled(groups, seed) if groups.names[number] not in earlier], int)
    held = shares[chosen].sum(0)

    def cost(numbers: Numbers) -> NDArray[np.float64]:
        """How much each group would add to the squared distance from `share`."""
        added = shares[numbers]
        takes_all = ((held + added > 1 - 1e-9) & (added > 0)).any(-1)
        return np.where(takes_all, np.inf, (added * (2 * (held - share) + added)).sum(-1))

    def add_best(wanted: Mask) -> bool:
        numbers = free[~chosen[free] & wanted[free]]
        costs = cost(numbers)
        if not np.isfinite(costs).any():
            return False
        best = numbers[costs.argmin()]
        chosen[best] = True
        held[:] += shares[best]
        return True

    for number in free:
        if cost(number) < 0:
            chosen[number] = True
            held += shares[number]
    # A class that is not held out at all cannot be scored, which is worth some imbalance.
    for stratum in np.argsort(groups.counts.sum(0), kind="stable"):
        if not held[stratum]:
            add_best((shares[:, stratum] > 0) & (held[-1] + shares[:, -1] <= 3 * share + 1e-9))
    while held[-1] < at_least and add_best(~chosen):
        pass
    return chosen


def deal_folds(groups: Partition, count: int, seed: str) -> Numbers:
    """Give each group, the largest first, to the fold that has least of its classes."""
    shares = groups.counts / np.maximum(groups.counts.sum(0), 1)
    filled, folds = np.zeros((count, shares.shape[1])), np.zeros(len(shares), np.intp)
    for number in sorted(_shuffled(groups, seed), key=lambda number: -groups.counts[number, -1]):
        folds[number] = (filled @ shares[number]).argmin()
        filled[folds[number]] += shares[number]
    return folds


def stratified_order(strata: Strata, random: np.random.Generator) -> Numbers:
    """Return the samples stratum by stratum, so that evenly spaced ones are a stratified draw."""
    return np.lexsort((random.random(len(strata)), strata))


def draw(strata: Strata, count: int, random: np.random.Generator) -> Mask:
    """Choose exactly `count` samples, of each stratum in proportion."""
    chosen = np.zeros(len(strata), bool)
    places = ((np.arange(count) + random.random()) * len(strata) / max(count, 1)).astype(int)
    chosen[stratified_order(strata, random)[places]] = True
    return chosen


def draw_keeping_strata(strata: Strata, count: int, random: np.random.Generator) -> Mask:
    """Like `draw`, but where there is room, no rare stratum is lost."""
    order = stratified_order(strata, random)
    firsts = order[np.flatnonzero(np.diff(strata[order], prepend=-1))]
    chosen = np.zeros(len(strata), bool)
    chosen[firsts] = 2 * len(firsts) <= count
    chosen[~chosen] = draw(strata[~chosen], count - chosen.sum(), random)
    return chosen


def draw_quota(catalogue: SampleIndex, size: int, recipe: SplitRecipe, seed: int) -> Mask:
    """Choose `size` samples, the recipe's share of them from the test split."""
    split, random = catalogue.rows["split"], np.random.default_rng(seed)
    tested = recipe.tested_of(size)
    sides = {"test": (split == TEST, tested), "training": ((split != TEST) & (split != UNUSED), size - tested)}
    chosen = np.zeros(len(split), bool)
    for name, (side, quota) in sides.items():
        if side.sum() < quota:
            raise InputError(
                f"A size of {size:,} needs {quota:,} {name} samples, and the {name} groups hold {side.sum():,}; "
                f"record more, or lower the recipe's size to {side.sum() * size // quota:,}."
            )
        strata = split[side] * np.int32(len(catalogue.loads)) + catalogue.rows["loads"][side]
        chosen[side] = draw_keeping_strata(strata, quota, random)
    return chosen


def _shuffled(groups: Partition, seed: str) -> list[int]:
    """An order that depends on the names alone, not on what else the lab holds."""
    return sorted(range(len(groups.names)), key=lambda n: sha256(f"{seed} {groups.names[n]}".encode()).digest())
