"""Pairing switchings into activations: which one ends, or changes, what an earlier one began."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from ...daq.steps import Signatures, power_w, size_va
from ...daq.switchings import Switching
from ...schemas import Span
from .likeness import distance, turn

Change = tuple[Signatures, Signatures]
"""Two states of one appliance."""

_BEAM = 16
_MOST_RUNNING = 16
_NEIGHBOURS = 300
_LABELS_WEIGHT = 4  # A change that labels vouch for counts as seen this many times.

# What each explanation of a switching costs, like a negative log-probability; a clean switch-off is free.
_ON = 4.0
_CHANGE = 4.0
_UNSEEN_STATE = 4.0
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
    becomes: Signatures | None = None
    """The load's next state, if it does not switch off."""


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
    background: Signatures
    """What is left of the current that was already drawn when the segment began."""
    history: _History | None


class _Precedents(NamedTuple):
    """What nearby switchings suggest that this place's appliances can do."""

    states: Signatures
    changes: Signatures
    """(changes, 2, phases, harmonics): from one state of an appliance to another."""


def pair_switchings(
    switchings: Sequence[Switching], segment: Span, known_changes: Sequence[Change] = ()
) -> list[Activation]:
    """Return the likeliest activations behind one segment's switchings.

    A step up may be a new load or a higher state. The first reading finds the changes of state that
    leave no doubt, and the second expects them elsewhere too, like the `known_changes`.
    """
    activations = _likeliest(switchings, segment, {}, known_changes)
    changes = {each.end: (each.signature, each.becomes) for each in activations if each.becomes is not None}
    return _likeliest(switchings, segment, changes, known_changes) if changes else activations


def _likeliest(
    switchings: Sequence[Switching], segment: Span, changes: dict[int, Change], known_changes: Sequence[Change]
) -> list[Activation]:
    """Keep several stories open, since what a switching was often shows only later."""
    added = np.array([switching.added for switching in switchings])
    states = added * np.sign(power_w(added))[:, None, None]
    changed_at = np.array([number for number, each in enumerate(switchings) if each.sample in changes], int)
    pairs = np.array([changes[switchings[number].sample] for number in changed_at]).reshape(-1, 2, *added.shape[1:])
    vouched = np.array([*known_changes] * _LABELS_WEIGHT).reshape(-1, *pairs.shape[1:])
    stories = [_Story(0.0, frozenset(), switchings[0].before, None)]
    for number, switching in enumerate(switchings):
        low, high = np.searchsorted(changed_at, [number - _NEIGHBOURS, number + _NEIGHBOURS])
        near = np.concatenate([pairs[low:high][changed_at[low:high] != number], vouched])
        precedents = _Precedents(
            states[max(number - _NEIGHBOURS, 0) : number + _NEIGHBOURS], np.concatenate([near, near[:, ::-1]])
        )
        best: dict[frozenset[_Running], _Story] = {}
        for story in sorted(_continuations(stories, switching, precedents, segment), key=lambda story: story.cost):
            best.setdefault(story.running, story)
        stories = _weighed_against_level(list(best.values())[: 3 * _BEAM], switching)[:_BEAM]
    story = min(stories, key=lambda story: story.cost + _LEFT_ON * len(story.running))
    activations = [_closed(load, segment.end, _LEFT_ON) for load in story.running]
    history = story.history
    while history:
        activations += history.latest
        history = history.earlier
    return sorted(activations, key=lambda activation: (activation.start, activation.end))


def _weighed_against_level(stories: list[_Story], switching: Switching) -> list[_Story]:
    """Charge each story for how far its loads are from adding up to the current that flows, and sort them."""
    expected = np.array([sum((load.signature for load in each.running), each.background) for each in stories])
    level = switching.before + switching.added
    leeway_va = 3 + switching.noise_va + 0.02 * size_va(level) + 0.2 * size_va(level[:, 1:])
    charges = _surprise(size_va(expected - level) / leeway_va) / 2
    weighed = (story._replace(cost=story.cost + charge) for story, charge in zip(stories, charges, strict=True))
    return sorted(weighed, key=lambda story: story.cost)


def _continuations(
    stories: list[_Story], switching: Switching, precedents: _Precedents, segment: Span
) -> Iterator[_Story]:
    at, added = switching.sample, switching.added
    # A switching dips the voltage and so moves the other loads a little.
    noise_va = switching.noise_va + 0.002 * float(size_va(switching.before))
    new = _Running(at, added, noise_va)
    ignoring = _IGNORED + 4 * np.log1p(size_va(added) / (5 + 0.1 * size_va(switching.before[:, 1:]) + noise_va))
    # A capacitor or an idle motor adds current but hardly any power, of either sign.
    is_reactive = abs(switching.delta_w) < 0.1 * size_va(added)
    may_be_on, may_be_off = switching.delta_w > 0 or is_reactive, switching.delta_w < 0 or is_reactive
    step_fits = _surprise(distance(precedents.changes[:, 1] - precedents.changes[:, 0], added, noise_va + 1))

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
        left_va = 0.02 * max(float(size_va(load.signature) - size_va(load.signature + added)), 0)
        changed = _Running(at, load.signature + added, float(np.hypot(noise_va, load.noise_va)) + left_va)
        novelty = _surprise(distance(changed.signature, precedents.states, changed.noise_va).min())
        known = step_fits + _surprise(distance(precedents.changes[:, 0], load.signature, load.noise_va))
        times_seen = np.exp(-known / 2).sum()
        # An appliance's states mostly draw clearly more or less of the same waveform.
        share = size_va(added) / max(size_va(load.signature), size_va(changed.signature))
        oddity = min(6 * turn(load.signature, changed.signature), 1.5) + 30 * max(0.2 - share, 0)
        unfamiliarity = _CHANGE + min(novelty, _UNSEEN_STATE) / (1 + times_seen) - 2 * np.log1p(4 * times_seen)
        # However often a change was seen, it is no better than its closest precedent fits.
        cost = oddity + max(unfamiliarity, known.min(initial=_CHANGE))
        is_possible = power_w(changed.signature) > 0.03 * power_w(load.signature) + 1
        return cost if is_possible else np.inf, changed, _closed(load, at, cost / 2, changed.signature)

    for cost, running, background, history in stories:
        yield _Story(cost + ignoring, running, background, history)
        for load in running:
            extra, changed, ended = changing(load)
            yield _Story(cost + extra, running - {load} | {changed}, background, _History((ended,), history))
        if may_be_on and len(running) < _MOST_RUNNING:
            yield _Story(cost + _ON, running | {new}, background, history)
        if may_be_off:
            for loads in {
                frozenset(some) for count in (1, 2, len(running) or 1) for some in combinations(running, count)
            }:
                extra, all_ended = ending(loads)
                yield _Story(cost + extra, running - loads, background, _History(all_ended, history))
            if size_va(background + added) < size_va(background) and power_w(background) > 0.8 * -switching.delta_w - 2:
                ended = Activation(segment.start, at, -added, noise_va, 1.0)
                extra = _ALREADY_ON if running else _ON / 2
                yield _Story(cost + extra, running, background + added, _History((ended,), history))


def _closed(load: _Running, end: int, doubt: float, becomes: Signatures | None = None) -> Activation:
    return Activation(load.start, end, load.signature, load.noise_va, float(doubt), becomes)


def _surprise(distance: Any) -> Any:
    """Heavy-tailed, since appliances warm up and change their load while they run."""
    return 3 * np.log1p(distance**2 / 3)
