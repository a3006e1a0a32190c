"""Naming activations after the labels made so far, and grouping the look-alikes that have no name yet."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from ...daq import Recording, find_mains
from ...daq.steps import Signatures, power_w
from ...daq.switchings import Switching, read_signatures
from ...schemas import Lab, Label, Labels, Progress, Span, StrPath, silent
from .events import Event, as_events, cached_switchings, part_of
from .likeness import distance
from .pairing import Activation, pair_switchings

Ids = tuple[str, str]
"""A unit's and a state's id."""

_SAME = 2.0  # Signatures within this distance form a group.
_ALIKE = 4.0  # Beyond this distance from all that is labelled, no name is proposed.
_EDGE_TOLERANCE_S = 1.0
_EXAMPLES_PER_STATE = 40
_LEAST_STEADY_W = 2.0


@dataclass(frozen=True)
class Suggestion:
    """A label that a person has yet to accept."""

    start: int
    end: int
    ids: Ids | None
    """The proposed unit and state, if anything like it has been labelled in the lab."""
    group: int
    """Shared by the look-alikes among one call's suggestions."""
    confidence: float
    """From 0 to 1: a ranking, not a probability."""
    delta_w: float
    delta_var: float


class _Analysis(NamedTuple):
    events: list[Event]
    activations: list[Activation]
    tolerance: float
    """In samples."""


class Suggester:
    """Suggests labels for a lab's recordings. Call `prepare` first, and again when recordings are added."""

    def __init__(self, lab: StrPath) -> None:
        self._lab = Lab(lab)
        self._analyses: dict[str, _Analysis] = {}
        self._examples: dict[str, list[tuple[Ids, Activation]]] = {}

    def prepare(self, progress: Progress = silent) -> None:
        """Analyse every recording and learn from its labels. Only the first time is slow."""
        paths = self._lab.recording_paths()
        for done, path in enumerate(paths):
            with Recording(path) as recording:
                switchings = cached_switchings(self._lab, recording, part_of(progress, done, len(paths)))
                tolerance = _EDGE_TOLERANCE_S * recording.sample_rate_hz
                analysis = _Analysis(as_events(recording, switchings), _activations(recording, switchings), tolerance)
                self._analyses[recording.name] = analysis
                self._learn(recording.name, recording.labels)

    def events(self, recording: str) -> list[Event]:
        return self._analyses[recording].events

    def suggest(self, recording: str, labels: Labels) -> list[Suggestion]:
        """Return what `labels` neither cover nor call reviewed, the most doubtful first."""
        waiting = [each for each in self._learn(recording, labels) if not _is_reviewed(each, labels.reviewed)]
        if not waiting:
            return []
        signatures = np.array([activation.signature for activation in waiting])
        noise_va = np.array([activation.noise_va for activation in waiting])
        names = self._names(waiting, signatures, noise_va, labels)
        looks = _look_alikes(signatures, noise_va)
        groups: dict[tuple[Ids | None, int], int] = {}
        suggestions = [
            Suggestion(
                activation.start,
                activation.end,
                ids,
                groups.setdefault((ids, -1 if sureness > 0.5 else look), len(groups)),
                sureness / (1 + activation.doubt / 8),
                float(power_w(activation.signature)),
                float(-activation.signature[:, 0].imag.sum()),
            )
            for activation, (ids, sureness), look in zip(waiting, names, looks.tolist(), strict=True)
        ]
        return sorted(suggestions, key=lambda suggestion: (suggestion.confidence, suggestion.start))

    def _learn(self, recording: str, labels: Labels) -> list[Activation]:
        """Keep the activations that have a label as examples, and return the others."""
        _, activations, tolerance = self._analyses[recording]
        matches = _match(activations, labels.labels, tolerance)
        self._examples[recording] = [
            ((label.unit, label.state), activations[number]) for number, label in matches.items()
        ]
        return [activation for number, activation in enumerate(activations) if number not in matches]

    def _names(
        self, waiting: list[Activation], signatures: Signatures, noise_va: np.ndarray, labels: Labels
    ) -> list[tuple[Ids | None, float]]:
        """Give each activation the nearest labelled state whose unit is free then, the closest matches first."""
        known: defaultdict[Ids, list[Signatures]] = defaultdict(list)
        for examples in self._examples.values():
            for ids, example in examples:
                if example.signature.shape == signatures.shape[1:]:
                    known[ids].append(example.signature)
        names: list[tuple[Ids | None, float]] = [(None, 0.0)] * len(waiting)
        if not known:
            return names
        states = list(known)
        samples = (np.array(each[:: len(each) // _EXAMPLES_PER_STATE + 1])[:, None] for each in known.values())
        distances = np.stack([distance(sample, signatures, noise_va).min(0) for sample in samples], axis=1)
        busy: defaultdict[str, list[Span]] = defaultdict(list)
        for label in labels.labels:
            busy[label.unit].append(Span(label.start, label.end))
        for number in np.argsort(distances.min(1)).tolist():
            span, row = Span(waiting[number].start, waiting[number].end), distances[number]
            for state in np.argsort(row)[: np.count_nonzero(row < _ALIKE)].tolist():
                if _reserve(busy[states[state][0]], span):
                    rival = np.delete(row, state).min(initial=2 * _ALIKE)
                    margin = np.clip(1.5 * (1 - (row[state] + 0.1) / (rival + 0.1)), 0.05, 1)
                    names[number] = states[state], float(margin / (1 + (row[state] / _ALIKE) ** 2 * 2))
                    break
        return names


def _activations(recording: Recording, switchings: list[Switching]) -> list[Activation]:
    mains = find_mains(recording.header.channels)
    activations = []
    for start, end, _ in recording.segments if mains else ():
        low, high = (bisect_left(switchings, edge, key=attrgetter("sample")) for edge in (start, end))
        if low < high:
            activations += pair_switchings(switchings[low:high], Span(start, end))
        elif mains:
            # A capture of one steady load has no event, but can still be named.
            _, series = read_signatures(recording, start, min(end, start + int(recording.sample_rate_hz)), mains)
            if len(series) and power_w(series.mean(0)) > _LEAST_STEADY_W:
                activations.append(Activation(start, end, series.mean(0), 0.0, 1.0))
    return activations


def _match(activations: Sequence[Activation], labels: Iterable[Label], tolerance: float) -> dict[int, Label]:
    """Pair labels one-to-one with the activations that share an edge and most of their time with them."""
    by_edge = {edge: sorted(labels, key=attrgetter(edge)) for edge in ("start", "end")}
    pairs = []
    for number, activation in enumerate(activations):
        for edge, ordered in by_edge.items():
            position, key = getattr(activation, edge), attrgetter(edge)
            low = bisect_left(ordered, position - tolerance, key=key)
            for label in ordered[low : bisect_right(ordered, position + tolerance, low, key=key)]:
                shared = min(label.end, activation.end) - max(label.start, activation.start)
                pairs.append(
                    (shared / (max(label.end, activation.end) - min(label.start, activation.start)), number, label)
                )
    matches: dict[int, Label] = {}
    taken = set()
    for overlap, number, label in sorted(pairs, key=lambda pair: -pair[0]):
        if overlap > 0 and number not in matches and label not in taken:
            matches[number] = label
            taken.add(label)
    return matches


def _is_reviewed(activation: Activation, reviewed: Sequence[Span]) -> bool:
    index = bisect_right(reviewed, activation.start, key=attrgetter("start"))
    return index > 0 and activation.end <= reviewed[index - 1].end


def _reserve(busy: list[Span], span: Span) -> bool:
    """Add `span` to ordered spans if it overlaps none."""
    index = bisect_left(busy, span)
    if any(other.start < span.end and span.start < other.end for other in busy[max(index - 1, 0) : index + 1]):
        return False
    busy.insert(index, span)
    return True


def _look_alikes(signatures: Signatures, noise_va: np.ndarray) -> np.ndarray:
    """Number the clusters: each grows from its cleanest member, and all then join their nearest centre."""
    clusters = np.full(len(signatures), -1)
    nearest = np.full(len(signatures), _SAME)
    for seed in np.argsort(noise_va, kind="stable").tolist():
        if clusters[seed] < 0:
            near = (clusters < 0) & (distance(signatures, signatures[seed], noise_va) < _SAME / 2)
            distances = distance(signatures, signatures[near].mean(0), noise_va)
            distances[seed] = 0
            clusters[distances < nearest] = seed
            nearest = np.minimum(nearest, distances)
    return clusters
