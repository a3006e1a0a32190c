"""Pairing switchings into activations: which one ends, or changes, what an earlier one began."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import combinations
from typing import NamedTuple

import numpy as np

from ...daq.steps import Signatures, power_w, size_va
from ...daq.switchings import Switching
from ...schemas import Span
from .likeness import distance

_BEAM = 24
_MOST_RUNNING = 16
_NEIGHBOURS = 200

# What each explanation of a switching costs, like a negative log-probability; a clean switch-off is free.
_ON = 4.0
_CHANGE = 6.0
_UNSEEN_STATE = 5.0
_TOGETHER = 7.0
_ALREADY_ON = 7.0
_IGNORED = 3.0
_LEFT_ON = 1.0


@dataclass(frozen=True)
class Activation:
    """One load in one state."""

    start: int
    end: int
    signature: Signatures
    noise_va: float
    doubt: float
    """Near 0 if the end mirrors the start; several if the pairing is a guess."""


@dataclass(frozen=True, eq=False)
class _Running:
    start: int
    signature: Signatures
    noise_va: float


class _History(NamedTuple):
    latest: tuple[Activation, ...]
    earlier: "_History | None"


class _Story(NamedTuple):
    """One explanation of all switchings so far."""

    cost: float
    running: frozenset[_Running]
    unexplained_w: float
    """What is left of the power that was already drawn when the segment began."""
    history: _History | None


def pair_switchings(switchings: Sequence[Switching], segment: Span) -> list[Activation]:
    """Return the likeliest activations behind one segment's switchings.

    A step up may be a new load or a higher state, and only its end tells: several stories are kept open.
    """
    added = np.array([switching.added for switching in switchings])
    seen_alone = added * np.sign(power_w(added))[:, None, None]
    stories = [_Story(0.0, frozenset(), float(power_w(switchings[0].before)), None)]
    for number, switching in enumerate(switchings):
        known = seen_alone[max(number - _NEIGHBOURS, 0) : number + _NEIGHBOURS]
        best: dict[frozenset[_Running], _Story] = {}
        for story in sorted(_continuations(stories, switching, known, segment), key=lambda story: story.cost):
            best.setdefault(story.running, story)
        stories = list(best.values())[:_BEAM]
    story = min(stories, key=lambda story: story.cost + _LEFT_ON * len(story.running))
    activations = [_closed(load, segment.end, _LEFT_ON) for load in story.running]
    history = story.history
    while history:
        activations += history.latest
        history = history.earlier
    return sorted(activations, key=lambda activation: (activation.start, activation.end))


def _continuations(stories: list[_Story], switching: Switching, known: Signatures, segment: Span) -> Iterator[_Story]:
    at, added, noise_va = switching.sample, switching.added, switching.noise_va
    delta_w = switching.delta_w
    new = _Running(at, added, noise_va)
    ignoring = _IGNORED + 4 * np.log1p(size_va(added) / (5 + 0.1 * size_va(switching.before[:, 1:]) + noise_va))

    @cache
    def ending(loads: frozenset[_Running]) -> tuple[float, tuple[Activation, ...]]:
        total = np.sum([load.signature for load in loads], axis=0)
        cost = _surprise(distance(total, -added, noise_va + max(load.noise_va for load in loads)))
        if len(loads) > 1:
            return cost + _TOGETHER, tuple(_closed(load, at, cost + 2) for load in loads)
        (load,) = loads
        # The switch-off shows the load warmed up and free of any inrush.
        return cost, (Activation(load.start, at, (load.signature - 3 * added) / 4, noise_va, cost),)

    @cache
    def changing(load: _Running) -> tuple[float, _Running, Activation]:
        changed = _Running(at, load.signature + added, noise_va + load.noise_va)
        novelty = min(_surprise(distance(changed.signature, known, changed.noise_va).min()), _UNSEEN_STATE)
        is_possible = power_w(changed.signature) > 0.02 * power_w(load.signature) + 1
        return _CHANGE + novelty if is_possible else np.inf, changed, _closed(load, at, 1 + novelty)

    for cost, running, unexplained_w, history in stories:
        yield _Story(cost + ignoring, running, unexplained_w, history)
        for load in running:
            extra, changed, before = changing(load)
            yield _Story(cost + extra, running - {load} | {changed}, unexplained_w, _History((before,), history))
        # A capacitor or an idle motor adds current but hardly any power, of either sign.
        is_reactive = abs(delta_w) < 0.1 * size_va(added)
        if (delta_w > 0 or is_reactive) and len(running) < _MOST_RUNNING:
            yield _Story(cost + _ON, running | {new}, unexplained_w, history)
        if delta_w < 0 or is_reactive:
            for loads in {
                *map(frozenset, combinations(running, 1)),
                *map(frozenset, combinations(running, 2)),
                running,
            }:
                if loads:
                    extra, ended = ending(loads)
                    yield _Story(cost + extra, running - loads, unexplained_w, _History(ended, history))
            if unexplained_w > -0.8 * delta_w and size_va(switching.before + added) < size_va(switching.before):
                ended = (Activation(segment.start, at, -added, noise_va, 1.0),)
                extra = _ON / 2 if is_reactive and not history and not running else _ALREADY_ON
                yield _Story(cost + extra, running, unexplained_w + delta_w, _History(ended, history))


def _closed(load: _Running, end: int, doubt: float) -> Activation:
    return Activation(load.start, end, load.signature, load.noise_va, doubt)


def _surprise(distance: float) -> float:
    """Heavy-tailed, since appliances warm up and change their load while they run."""
    return float(3 * np.log1p(distance**2 / 4))
