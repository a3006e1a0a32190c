"""Labels seen as a timeline: the stretches in which nothing changes."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from .labels import Ids, Labels


class Stretch(NamedTuple):
    start: int
    end: int
    on: frozenset[Ids]
    """All that is labelled as on."""
    reviewed: bool
    segment: int


def stretches(labels: Labels, segment_edges: Sequence[int]) -> Iterator[Stretch]:
    """Cut a recording wherever a state, the review or the segment changes.

    `segment_edges` holds each segment's first sample, then the recording's length. An event is where
    two stretches of one segment differ in `on`.
    """
    toggles: defaultdict[int, set[Ids]] = defaultdict(set)
    for label in labels.labels:
        # Touching labels of one state cancel here, since that is no change.
        toggles[label.start] ^= {(label.unit, label.state)}
        toggles[label.end] ^= {(label.unit, label.state)}
    review_edges = {edge for span in labels.reviewed for edge in span}
    segment_at = {edge: number for number, edge in enumerate(segment_edges)}
    cuts = {edge for edge, changed in toggles.items() if changed} | review_edges | set(segment_at)
    on, reviewed, segment = frozenset[Ids](), False, 0
    for start, end in pairwise(sorted(cut for cut in cuts if cut <= segment_edges[-1])):
        on ^= toggles[start]
        reviewed ^= start in review_edges
        segment = segment_at.get(start, segment)
        yield Stretch(start, end, on, reviewed, segment)
