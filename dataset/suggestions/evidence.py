"""A recording's events and steady loads, and the labelled examples among them."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from operator import attrgetter

from ...daq import Recording, find_mains
from ...daq.dsp.event_detection import SwitchingEvent, read_signatures
from ...daq.dsp.step_detection import Signatures, power_w
from ...schemas import Labels, Progress, Span, silent
from ...schemas.labels import Ids
from .event_cache import part_of
from .pairing import Activation, StateChange, pair_events

EDGE_TOLERANCE_S = 1.0
_MIN_STEADY_W = 2.0

_sample = attrgetter("sample")


@dataclass(frozen=True)
class Evidence:
    sample_rate_hz: float
    events: list[SwitchingEvent]
    event_segments: list[Span]
    """The segments that have events."""
    steady: list[Activation]
    """The other segments' loads: a capture of one appliance has no event, but can still be named."""

    def activations(self, known_changes: list[StateChange], progress: Progress = silent) -> list[Activation]:
        activations = list(self.steady)
        for done, span in enumerate(self.event_segments):
            part = part_of(progress, done, len(self.event_segments))
            activations += pair_events(_within(self.events, *span), span, known_changes, part)
        return activations

    def examples(self, labels: Labels) -> Iterator[tuple[Ids, Signatures]]:
        """Yield the signature of each label that starts or ends alone at an event, or is alone in a capture."""
        tolerance = EDGE_TOLERANCE_S * self.sample_rate_hz
        edges = Counter(edge for label in labels.labels for edge in (label.start, label.end))
        for label in labels.labels if self.events else ():
            # The switch-off comes first: it shows the load warmed up and free of any inrush.
            for edge, sign in ((label.end, -1), (label.start, 1)):
                near = _within(self.events, edge - tolerance, edge + tolerance) if edges[edge] == 1 else []
                if len(near) == 1 and near[0].may_switch(sign):
                    yield (label.unit, label.state), sign * near[0].added
                    break
        middles = [(load.start + load.end) // 2 for load in self.steady]
        on: list[list[Ids]] = [[] for _ in middles]
        for label in labels.labels:
            for ids in on[bisect_left(middles, label.start) : bisect_left(middles, label.end)]:
                ids.append((label.unit, label.state))
        yield from ((ids[0], load.signature) for ids, load in zip(on, self.steady, strict=True) if len(ids) == 1)


def gather_evidence(recording: Recording, events: list[SwitchingEvent], progress: Progress = silent) -> Evidence:
    evidence = Evidence(recording.sample_rate_hz, events, [], [])
    if mains := find_mains(recording.header.channels):
        for start, end, _ in recording.segments:
            progress("Measuring steady loads", start, recording.samples)
            if _within(events, start, end):
                evidence.event_segments.append(Span(start, end))
                continue
            _, series = read_signatures(recording, start, min(end, start + int(recording.sample_rate_hz)), mains)
            if len(series) and power_w(series.mean(0)) > _MIN_STEADY_W:
                evidence.steady.append(Activation(start, end, series.mean(0), 0.0, 1.0))
    return evidence


def _within(events: list[SwitchingEvent], start: float, end: float) -> list[SwitchingEvent]:
    return events[bisect_left(events, start, key=_sample) : bisect_left(events, end, key=_sample)]
