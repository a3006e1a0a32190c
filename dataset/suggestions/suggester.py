"""Naming activations by the labels made so far, and clustering those that match no label by similarity."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import combinations
from operator import attrgetter

import numpy as np

from ...daq import Recording, find_mains
from ...daq.dsp.step_detection import Signatures, power_w, reactive_var
from ...schemas import InputError, Lab, Label, Labels, Progress, Span, StrPath, silent
from ...schemas.labels import Ids
from .event_cache import cached_events, part_of, signal_key
from .evidence import EDGE_TOLERANCE_S, Evidence, gather_evidence
from .pairing import Activation, StateChange
from .similarity import cluster_signatures, distance, medoid

_MAX_DISTANCE = 4.0  # Beyond this distance from all that is labelled, no name is proposed.
_EXAMPLES_PER_STATE = 40


@dataclass(frozen=True)
class Suggestion:
    """A label that a person has yet to accept."""

    start: int
    end: int
    ids: Ids | None
    """The proposed unit and state, if anything like it has been labelled in the lab."""
    group: int
    """The same number for similar suggestions of one call."""
    confidence: float
    """From 0 to 1: a ranking, not a probability."""
    delta_w: float
    delta_var: float | None


class Suggester:
    """Suggests labels for a lab's recordings, from the examples that `learn` last found in the lab.

    Parameters
    ----------
    lab : str, path or Lab
    """

    def __init__(self, lab: StrPath) -> None:
        self._lab = Lab(lab)
        self._examples: dict[str, list[tuple[Ids, Signatures]]] = {}
        self._evidence: dict[str, Evidence] = {}
        self._paired: dict[str, list[Activation]] = {}

    def __repr__(self) -> str:
        return f"<Suggester for '{self._lab.root}': {sum(map(len, self._examples.values())):,} labelled examples>"

    def learn(self, progress: Progress = silent) -> None:
        """Take examples from the labelled recordings, until each state has enough. Events are then paired anew."""
        paths = self._lab.recording_paths()[::-1]  # Names mostly hold the date, and the latest are the best guide.
        examples, counts = {}, Counter[tuple[Ids, int]]()
        for done, path in enumerate(paths):
            progress("Learning from the labels", done, len(paths))
            # A damaged recording must not hold up work on the others.
            with suppress(InputError), Recording(path) as recording:
                mains = find_mains(recording.header.channels)
                states = {(label.unit, label.state) for label in recording.labels.labels}
                if mains and any(counts[ids, len(mains.current)] < _EXAMPLES_PER_STATE for ids in states):
                    evidence = self._evidence_of(recording, part_of(progress, done, len(paths)))
                    examples[recording.name] = list(evidence.examples(recording.labels))
                    counts.update((ids, len(signature)) for ids, signature in examples[recording.name])
        self._examples, self._paired = examples, {}

    def suggest(self, recording: Recording, progress: Progress = silent) -> list[Suggestion]:
        """Suggest the loads that are neither labelled nor in a reviewed span, the least confident first."""
        labels, evidence = recording.labels, self._evidence_of(recording, progress)
        self._examples[recording.name] = list(evidence.examples(labels))
        if _is_reviewed(0, recording.samples, labels.reviewed):
            return []
        paired, key = self._paired, signal_key(recording)
        activations = paired[key] = paired.get(key) or evidence.activations(self._known_changes(evidence), progress)
        labelled = _labelled(activations, labels.labels, EDGE_TOLERANCE_S * evidence.sample_rate_hz)
        unlabelled = [
            activation
            for number, activation in enumerate(activations)
            if number not in labelled and not _is_reviewed(activation.start, activation.end, labels.reviewed)
        ]
        if not unlabelled:
            return []
        signatures = np.array([activation.signature for activation in unlabelled])
        noise_va = np.array([activation.noise_va for activation in unlabelled])
        names = self._names(unlabelled, signatures, noise_va, labels)
        clusters = cluster_signatures(signatures, noise_va)
        groups: dict[tuple[Ids | None, int], int] = {}
        suggestions = [
            Suggestion(
                activation.start,
                activation.end,
                ids,
                groups.setdefault((ids, -1 if confidence > 0.5 else cluster), len(groups)),
                confidence / (1 + activation.uncertainty / 8),
                float(power_w(activation.signature)),
                float(reactive_var(activation.signature)),
            )
            for activation, (ids, confidence), cluster in zip(unlabelled, names, clusters.tolist(), strict=True)
        ]
        return sorted(suggestions, key=lambda suggestion: (suggestion.confidence, suggestion.start))

    def _evidence_of(self, recording: Recording, progress: Progress) -> Evidence:
        if (key := signal_key(recording)) not in self._evidence:
            events = cached_events(self._lab, recording, progress)
            self._evidence[key] = gather_evidence(recording, events, progress)
        return self._evidence[key]

    def _known_changes(self, evidence: Evidence) -> list[StateChange]:
        """Return each pair of labelled states of one unit."""
        known = self._known(evidence.events[0].added) if evidence.events else {}
        usual = {ids: medoid(examples) for ids, examples in known.items()}
        return [(usual[one], usual[other]) for one, other in combinations(usual, 2) if one[0] == other[0]]

    def _known(self, like: Signatures) -> dict[Ids, Signatures]:
        """Return some examples of each labelled state that was recorded on as many phases as `like`."""
        known: defaultdict[Ids, list[Signatures]] = defaultdict(list)
        for examples in self._examples.values():
            for ids, signature in examples:
                if signature.shape == like.shape:
                    known[ids].append(signature)
        return {ids: np.array(each[:: len(each) // _EXAMPLES_PER_STATE + 1]) for ids, each in known.items()}

    def _names(
        self, unlabelled: list[Activation], signatures: Signatures, noise_va: np.ndarray, labels: Labels
    ) -> list[tuple[Ids | None, float]]:
        """Give each activation the nearest labelled state whose unit is free then, the closest matches first."""
        known = self._known(signatures[0])
        names: list[tuple[Ids | None, float]] = [(None, 0.0)] * len(unlabelled)
        if not known:
            return names
        states = list(known)
        distances = np.stack([distance(each[:, None], signatures, noise_va).min(0) for each in known.values()], 1)
        busy: defaultdict[str, list[Span]] = defaultdict(list)
        for label in labels.labels:
            busy[label.unit].append(Span(label.start, label.end))
        for number in np.argsort(distances.min(1)).tolist():
            span, row = Span(unlabelled[number].start, unlabelled[number].end), distances[number]
            for state in np.argsort(row)[: np.count_nonzero(row < _MAX_DISTANCE)].tolist():
                if _reserve(busy[states[state][0]], span):
                    second_best = np.delete(row, state).min(initial=2 * _MAX_DISTANCE)
                    margin = np.clip(1.5 * (1 - (row[state] + 0.1) / (second_best + 0.1)), 0.05, 1)
                    names[number] = states[state], float(margin / (1 + (row[state] / _MAX_DISTANCE) ** 2 * 2))
                    break
        return names


def _labelled(activations: Sequence[Activation], labels: Sequence[Label], tolerance: float) -> set[int]:
    """Return the activations that have a label: each label takes the one most like it that shares an edge."""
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
    labelled: set[int] = set()
    taken: set[Label] = set()
    for overlap, number, label in sorted(pairs, key=lambda pair: -pair[0]):
        if overlap > 0 and number not in labelled and label not in taken:
            labelled.add(number)
            taken.add(label)
    return labelled


def _is_reviewed(start: int, end: int, reviewed: Sequence[Span]) -> bool:
    index = bisect_right(reviewed, start, key=attrgetter("start"))
    return index > 0 and end <= reviewed[index - 1].end


def _reserve(busy: list[Span], span: Span) -> bool:
    """Add `span` to ordered spans if it overlaps none."""
    index = bisect_left(busy, span)
    if any(other.start < span.end and span.start < other.end for other in busy[max(index - 1, 0) : index + 1]):
        return False
    busy.insert(index, span)
    return True
