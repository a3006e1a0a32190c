"""Naming the loads that switch in a recording, with a run trained on events."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from ...daq import Recording
from ...daq.dsp.event_detection import detect_events
from ...daq.dsp.polarity import Signs
from ...daq.dsp.step_detection import size_va
from ...dataset.event_stream import iter_events
from ...dataset.streaming import fitting_mains
from ...dataset.suggestions.evidence import gather_evidence
from ...schemas import Progress, Span
from ..runs.run import Run

_LESSER_STATE = 0.1  # The weight of an event that bears another state's name.


def name_activations(
    run: Run, recording: Recording, signs: Signs, progress: Progress
) -> Iterator[tuple[Span, int, float]]:
    """Pair the switchings, and yield each pair's span with the class that its events vote for and its probability."""
    recipe = run.info.dataset.recipe
    switchings = detect_events(recording, mains=fitting_mains(recording, recipe), progress=progress)
    activations = gather_evidence(recording, switchings).activations([], progress)
    # In training, a change between two states bears the name of the one that draws more.
    by_size = sorted(activations, key=lambda each: size_va(each.signature))
    largest = {edge: each for each in by_size for edge in (each.start, each.end)}
    adds = {each.sample: each.sample in largest and largest[each.sample].start == each.sample for each in switchings}
    votes: dict[int, NDArray[np.float32]] = {}
    for samples, voltage, current in iter_events(recording, recipe, signs, adds):
        votes.update(zip(samples.tolist(), run(voltage, current), strict=True))
        progress("Predicting", len(votes), len(adds))
    for each in activations:
        if edges := [edge for edge in (each.start, each.end) if edge in votes]:
            weights = [1 if largest[edge] is each else _LESSER_STATE for edge in edges]
            probabilities = np.average([votes[edge] for edge in edges], 0, weights)
            yield Span(each.start, each.end), int(probabilities.argmax()), float(probabilities.max())
