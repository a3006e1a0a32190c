"""What a run takes to be on all through a recording, for each kind of training set."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...daq import Recording, iter_cycles
from ...daq.dsp.event_detection import detect_events
from ...daq.dsp.polarity import Signs, recording_signs
from ...dataset.set_file import Numbers
from ...dataset.streaming import WindowStream, fitting_mains
from ...schemas import Progress
from ...schemas.low_rate import LowRate
from ..runs.run import Run
from ..scoring.metrics import decide_on
from .event_classification import name_activations
from .smoothing import smooth_probabilities

_ROW_CYCLES = 10
_JUDGED_EVERY_S = 1.0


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
    switchings = detect_events(recording, mains=fitting_mains(recording, recipe), progress=progress)
    changes = np.unique([*recording.segment_edges, *(switching.sample for switching in switchings)])
    signs, pace = recording_signs(recording.path), _JUDGED_EVERY_S * recording.sample_rate_hz

    def wanted(start: Numbers, end: Numbers) -> NDArray[np.bool_]:
        """Between two changes little happens, so a few windows tell it all; the last is the most settled."""
        room = changes[changes[:-1].searchsorted(start, "right")] - end
        return (room >= -1) & ((start // pace < end // pace) | (room < end - start))

    blocks = []
    for start, end, voltage, current in WindowStream(recording, recipe, signs, wanted).advance():
        blocks.append(((start + end) / 2, run(voltage, current)))
        progress("Predicting", end[-1], recording.samples)
    if not blocks or not (rows := _power_rows(recording, signs, changes)):
        return None
    judged_at, probabilities = map(np.concatenate, zip(*blocks, strict=True))
    has_a_window = np.isin(rows.stretch, rows.stretch[_nearest(rows.middle, judged_at)])
    rows = StatusRows._make(part[has_a_window] for part in rows)
    # A row goes by the nearest window on its own side of every change.
    windows, places = (each + changes.searchsorted(each) * recording.samples for each in (judged_at, rows.middle))
    probabilities = probabilities[_nearest(windows, places)]
    at_change, at_gap = np.diff(changes.searchsorted(rows.middle)) > 0, np.diff(rows.stretch) > 0
    on = decide_on(smooth_probabilities(probabilities, at_change, at_gap), run.task, rows.watts)
    return StatusEstimates(rows, probabilities, on)


def _read_events(run: Run, recording: Recording, progress: Progress) -> StatusEstimates | None:
    signs = recording_signs(recording.path)
    named = list(name_activations(run, recording, signs, progress))
    if not (rows := _power_rows(recording, signs, np.unique([span for span, _, _ in named]))):
        return None
    middle, probabilities = rows.middle, np.zeros((len(rows.start), len(run.info.classes)), np.float32)
    for span, number, probability in named:
        probabilities[slice(*middle.searchsorted(span)), number] = probability
    return StatusEstimates(rows, probabilities, probabilities > 0)


def _read_steps(run: Run, recording: Recording, progress: Progress) -> StatusEstimates | None:
    from ...dataset.preprocessing.power_windows import cut_samples, read_mains
    from ...dataset.preprocessing.status import apply_min_durations

    recipe = run.info.dataset.recipe
    series, low_rate = read_mains(recording, recipe), recipe.low_rate or LowRate()
    if not len(series.steps):
        return None
    samples, read = cut_samples(series, low_rate)
    probabilities = run.probabilities(samples, progress)
    on = apply_min_durations(probabilities > run.info.settings["threshold"], run.info.classes, low_rate)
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
