"""What a run predicts to be on throughout a recording, for each kind of training set."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...daq import Recording, iter_cycles
from ...daq.dsp.event_detection import SwitchingEvent, detect_events
from ...daq.dsp.polarity import Signs, recording_signs
from ...daq.dsp.step_detection import size_va
from ...dataset.event_stream import iter_events
from ...dataset.set_file import Numbers
from ...dataset.streaming import WindowStream, fitting_mains
from ...dataset.suggestions.event_cache import cached_events
from ...dataset.suggestions.evidence import gather_evidence
from ...schemas import Lab, Progress, Span, is_lab
from ..runs.run import Run
from ..scoring.metrics import decide
from .energy import unless_idle
from .smoothing import smooth_probabilities

_ROW_CYCLES = 10
_WINDOW_INTERVAL_S = 1.0
_SMALLER_STATE_WEIGHT = 0.1  # Of an event that is labelled as another state.


class StatusRows(NamedTuple):
    """A recording cut into a few cycles at a time, or into the steps of low-rate power."""

    start: Numbers
    end: Numbers
    watts: NDArray[Any]
    stretch: NDArray[Any]
    """The same number for rows that follow one another without a gap."""

    @property
    def middle(self) -> NDArray[np.float64]:
        return (self.start + self.end) / 2


class StatusEstimates(NamedTuple):
    rows: StatusRows
    probabilities: NDArray[np.float32]
    on: NDArray[np.bool_]


def estimate_status(run: Run, recording: Recording, progress: Progress) -> StatusEstimates | None:
    """Return None if no part of the recording can be judged."""
    read = {"windows": _read_windows, "events": _read_events, "low-rate": _read_steps}[run.info.dataset.kind]
    return read(run, recording, progress)


def _read_windows(run: Run, recording: Recording, progress: Progress) -> StatusEstimates | None:
    recipe = run.info.dataset.recipe
    events = _find_events(run, recording, progress)
    changes = np.unique([*recording.segment_edges, *(event.sample for event in events)])
    signs, interval = recording_signs(recording.path), _WINDOW_INTERVAL_S * recording.sample_rate_hz

    def wanted(start: Numbers, end: Numbers) -> NDArray[np.bool_]:
        """Between two changes little happens, so a few windows are enough; the last is the most settled."""
        room = changes[changes[:-1].searchsorted(start, "right")] - end
        return (room >= -1) & ((start // interval < end // interval) | (room < end - start))

    blocks = []
    for start, end, voltage, current in WindowStream(recording, recipe, signs, wanted).advance():
        blocks.append(((start + end) / 2, run(voltage, current)))
        progress("Predicting", end[-1], recording.samples)
    if not blocks or not (rows := _power_rows(recording, signs, changes)):
        return None
    window_middles, probabilities = map(np.concatenate, zip(*blocks, strict=True))
    has_a_window = np.isin(rows.stretch, rows.stretch[_nearest(rows.middle, window_middles)])
    rows = StatusRows._make(part[has_a_window] for part in rows)
    # A row takes the nearest window on its own side of every change.
    windows, places = (each + changes.searchsorted(each) * recording.samples for each in (window_middles, rows.middle))
    probabilities = probabilities[_nearest(windows, places)]
    at_change, at_gap = np.diff(changes.searchsorted(rows.middle)) > 0, np.diff(rows.stretch) > 0
    # Smoothing keeps only the side of 0.5 that a probability is on, so a model's own rule must come before it.
    own_rule = run.spec.decide is not None
    evidence = run.decisions(probabilities, run.info.dataset).astype(np.float32) if own_rule else probabilities
    smoothed = smooth_probabilities(evidence, at_change, at_gap)
    on = unless_idle(smoothed > 0.5 if own_rule else decide(smoothed, run.task), run.task, rows.watts)
    return StatusEstimates(rows, probabilities, on)


def _read_events(run: Run, recording: Recording, progress: Progress) -> StatusEstimates | None:
    signs = recording_signs(recording.path)
    named = list(_classify_activations(run, recording, signs, progress))
    if not (rows := _power_rows(recording, signs, np.unique([span for span, _, _ in named]))):
        return None
    middle, probabilities = rows.middle, np.zeros((len(rows.start), len(run.info.classes)), np.float32)
    for span, number, probability in named:
        probabilities[slice(*middle.searchsorted(span)), number] = probability
    return StatusEstimates(rows, probabilities, probabilities > 0)


def _classify_activations(
    run: Run, recording: Recording, signs: Signs, progress: Progress
) -> Iterator[tuple[Span, int, float]]:
    """Pair the events, and yield each pair's span with the class that its events vote for and its probability."""
    events = _find_events(run, recording, progress)
    activations = gather_evidence(recording, events).activations([], progress)
    # In training, a change between two states is labelled as the state that draws more.
    by_size = sorted(activations, key=lambda each: size_va(each.signature))
    largest = {edge: each for each in by_size for edge in (each.start, each.end)}
    adds = {each.sample: each.sample in largest and largest[each.sample].start == each.sample for each in events}
    votes: dict[int, NDArray[np.float32]] = {}
    for samples, voltage, current in iter_events(recording, run.info.dataset.recipe, signs, adds):
        votes.update(zip(samples.tolist(), run(voltage, current), strict=True))
        progress("Predicting", len(votes), len(adds))
    for each in activations:
        if edges := [edge for edge in (each.start, each.end) if edge in votes]:
            weights = [1 if largest[edge] is each else _SMALLER_STATE_WEIGHT for edge in edges]
            probabilities = np.average([votes[edge] for edge in edges], 0, weights)
            for number in np.flatnonzero(run.decisions(probabilities[None], run.info.dataset)).tolist():
                yield Span(each.start, each.end), number, float(probabilities[number])


def _find_events(run: Run, recording: Recording, progress: Progress) -> list[SwitchingEvent]:
    fitting_mains(recording, run.info.dataset.recipe)
    root = recording.path.absolute().parent.parent
    return (
        cached_events(Lab(root), recording, progress) if is_lab(root) else detect_events(recording, progress=progress)
    )


def _read_steps(run: Run, recording: Recording, progress: Progress) -> StatusEstimates | None:
    from ...dataset.preprocessing.power_windows import cut_samples, read_mains

    recipe = run.info.dataset.recipe
    series, low_rate = read_mains(recording, recipe), recipe.low_rate_settings
    if not len(series.steps):
        return None
    samples, read = cut_samples(series, low_rate)
    probabilities = run.probabilities(samples, progress)
    on = run.decisions(probabilities, run.info.dataset)
    rows = StatusRows(series.start, series.end, series.aggregate, series.steps - np.arange(len(series.steps)))
    return StatusEstimates(rows, probabilities.swapaxes(1, 2)[read], on.swapaxes(1, 2)[read])


def _power_rows(recording: Recording, signs: Signs, cuts: NDArray[Any]) -> StatusRows | None:
    """Return the active power of every few cycles. No row spans one of the `cuts`."""
    blocks = []
    for cycles in iter_cycles(recording):
        at_cuts = ((cycles.start + cycles.end) / 2).searchsorted(
            cuts[slice(*cuts.searchsorted([cycles.start[0], cycles.end[-1]]))]
        )
        edges = np.unique([*range(0, len(cycles), _ROW_CYCLES), *at_cuts, len(cycles)])
        watts = np.add.reduceat(cycles.active_w @ np.array(signs), edges[:-1]) / np.diff(edges)
        blocks.append(np.array([cycles.start[edges[:-1]], cycles.end[edges[1:] - 1], watts])[:, np.isfinite(watts)])
    start, end, watts = np.hstack([np.empty((3, 0)), *blocks])
    if not len(start):
        return None
    segment = np.searchsorted(recording.segment_edges, (start + end) / 2)
    stretch = segment + np.append(0, start[1:] - end[:-1] > 1).cumsum()
    return StatusRows(np.ceil(start).astype(np.int64), np.ceil(end).astype(np.int64), watts, stretch)


def _nearest(ordered: NDArray[Any], values: NDArray[Any]) -> NDArray[np.intp]:
    return ((ordered[1:] + ordered[:-1]) / 2).searchsorted(values)
