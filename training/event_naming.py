"""Naming the loads that switch in a recording, with a run trained on events."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from ..daq import Recording
from ..daq.steps import power_w
from ..daq.switchings import find_switchings
from ..dataset.event_stream import iter_events
from ..dataset.streaming import fitting_mains
from ..dataset.suggestions.evidence import gather_evidence
from ..schemas import Progress, Span
from .run import Run

_LESSER_STATE = 0.1


def name_activations(run: Run, recording: Recording, progress: Progress) -> Iterator[tuple[Span, int, float]]:
    """Pair the switchings, and yield each pair's span with the class that its events vote for and its probability."""
    recipe = run.info.dataset.recipe
    switchings = find_switchings(recording, mains=fitting_mains(recording, recipe), progress=progress)
    votes: dict[int, NDArray[np.float32]] = {}
    for samples, voltage, current in iter_events(recording, recipe, switchings):
        votes.update(zip(samples.tolist(), run(voltage, current), strict=True))
        progress("Predicting", len(votes), len(switchings))
    activations = gather_evidence(recording, switchings).activations([])
    largest_w: defaultdict[int, float] = defaultdict(lambda: -np.inf)
    for each in activations:
        for edge in (each.start, each.end):
            largest_w[edge] = max(largest_w[edge], power_w(each.signature))
    for each in activations:
        if edges := [edge for edge in (each.start, each.end) if edge in votes]:
            # In training, a change between two states bears the name of the one that draws more.
            weights = [1 if power_w(each.signature) == largest_w[edge] else _LESSER_STATE for edge in edges]
            probabilities = np.average([votes[edge] for edge in edges], 0, weights)
            yield Span(each.start, each.end), int(probabilities.argmax()), float(probabilities.max())
