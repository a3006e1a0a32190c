"""`predict`: which appliances were on when in a recording, and the energy they took."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..daq import Recording
from ..dataset.csv_text import write_csv
from ..dataset.low_rate.cutting import cut_samples, read_mains
from ..dataset.low_rate.status import tidy_decisions
from ..dataset.streaming import iter_windows
from ..schemas import InputError, Progress, StrPath, atomic_folder, require_extra, silent
from ..schemas.low_rate import LowRate
from .energy import active_power_w, share_energy
from .metrics import decide
from .threads import cores_for_pytorch

if TYPE_CHECKING:
    from .run import Run

_IDLE_W = 1.5  # A model that knows one label at a time has no answer for "nothing".


@dataclass(frozen=True)
class Period:
    """A time in which one appliance is taken to be on. Seconds count from the first sample, without gaps."""

    appliance: str
    start_s: float
    end_s: float
    mean_w: float
    energy_wh: float
    confidence: float
    """The model's mean probability."""


@dataclass(frozen=True)
class Timeline:
    recording: str
    simulated: bool
    """Whether the recording or the run's training data is."""
    periods: tuple[Period, ...]
    energy_wh: dict[str, float]
    """Estimates, by appliance."""
    measured_wh: float
    """All that the mains drew in the time that could be judged."""
    judged_s: float
    duration_s: float


class Readings(NamedTuple):
    """One row per window, or per step of low-rate power."""

    start: NDArray[np.int64]
    end: NDArray[np.int64]
    watts: NDArray[Any]
    probabilities: NDArray[np.float32]
    on: NDArray[np.bool_]
    follows: NDArray[np.bool_]
    """For each row but the first, whether it goes on from the one before without a gap."""


def predict(
    run: "StrPath | Run",
    recording: StrPath,
    output: StrPath | None = None,
    *,
    force: bool = False,
    progress: Progress = silent,
) -> Timeline:
    """Return a recording's timeline. The folder `output` gets it as timeline.csv and timeline.svg."""
    if output is None:
        return _predict(run, recording, progress)[0]
    with atomic_folder(output, force=force) as folder:
        from .timeline_plot import plot_timeline

        timeline, times_s, watts = _predict(run, recording, progress)
        columns = list(Period.__annotations__)
        write_csv(folder / "timeline.csv", columns, (list(vars(period).values()) for period in timeline.periods))
        plot_timeline(timeline, times_s, watts, folder / "timeline.svg")
    return timeline


def load_for_prediction(run: "StrPath | Run") -> "Run":
    require_extra("train", "torch")
    from .run import Run

    run = run if isinstance(run, Run) else Run(run)
    if run.info.dataset.kind not in _READERS:
        raise InputError(f"{run.path} names single events, not what is on; train on a windows dataset to predict.")
    return run


def decide_on(run: "Run", probabilities: NDArray[np.float32], watts: NDArray[Any]) -> NDArray[np.bool_]:
    on = decide(probabilities, run.task)
    return on & (watts > _IDLE_W)[:, None] if run.task == "single-label" else on


def _predict(run: "StrPath | Run", path: StrPath, progress: Progress) -> tuple[Timeline, NDArray[Any], NDArray[Any]]:
    with Recording(Path(path)) as recording, cores_for_pytorch():
        run = load_for_prediction(run)
        readings = _READERS[run.info.dataset.kind](run, recording, progress)
    if readings is None:
        raise InputError(f"{path} has no stretch of mains as long as the run's window; give a longer recording.")
    start, end, watts, probabilities, on, follows = readings
    rate_hz, classes = recording.sample_rate_hz, run.info.classes

    number, first, last = _runs(on, follows)
    seconds = (end - start) / rate_hz
    typical_w = np.array([run.info.power_w.get(name, 0) for name in classes])[number]
    if run.task == "status":  # Most of a house's power is no class's, so there is nothing to share out.
        elapsed_s = np.append(0, seconds.cumsum())
        energy_wh = typical_w * (elapsed_s[last] - elapsed_s[first]) / 3600
    else:
        energy_wh = share_energy(first, last, typical_w, watts, seconds) if len(number) else np.empty(0)
    periods = (
        Period(
            classes[own],
            round(int(start[low]) / rate_hz, 3),
            round(int(end[high - 1]) / rate_hz, 3),
            round(3600 * wh / float(seconds[low:high].sum()), 1),
            round(wh, 6),
            round(float(probabilities[low:high, own].mean()), 3),
        )
        for own, low, high, wh in zip(number.tolist(), first.tolist(), last.tolist(), energy_wh.tolist(), strict=True)
    )
    timeline = Timeline(
        recording.name,
        recording.header.simulated or run.info.dataset.simulated,
        tuple(sorted(periods, key=lambda period: period.start_s)),
        dict(zip(classes, np.bincount(number, energy_wh, len(classes)).tolist(), strict=True)),
        float(watts @ seconds / 3600),
        float(seconds.sum()),
        recording.duration_s,
    )
    return timeline, (start + end) / 2 / rate_hz, watts


def _read_windows(run: "Run", recording: Recording, progress: Progress) -> Readings | None:
    blocks = []
    for start, end, voltage, current in iter_windows(recording, run.info.dataset.recipe):
        blocks.append((start, end, active_power_w(voltage, current), run(voltage, current)))
        progress("Predicting", end[-1], recording.samples)
    if not blocks:
        return None
    start, end, watts, probabilities = map(np.concatenate, zip(*blocks, strict=True))
    segments = np.searchsorted(recording.segment_edges, start, "right")
    follows = (start[1:] - end[:-1] < (end - start)[1:] / 2) & (segments[1:] == segments[:-1])
    probabilities = _steadied(probabilities, follows)
    return Readings(start, end, watts, probabilities, decide_on(run, probabilities, watts), follows)


def _read_steps(run: "Run", recording: Recording, progress: Progress) -> Readings | None:
    recipe = run.info.dataset.recipe
    series, low_rate = read_mains(recording, recipe), recipe.low_rate or LowRate()
    if not len(series.steps):
        return None
    samples, read = cut_samples(series, low_rate)
    blocks = []
    for first in range(0, len(read), run.block):
        progress("Predicting", first, len(read))
        blocks.append(run.probabilities(samples._make(part[first : first + run.block] for part in samples)))
    progress("Predicting", len(read), len(read))
    probabilities = np.concatenate(blocks)
    on = tidy_decisions(probabilities > run.info.settings["threshold"], run.info.classes, low_rate)
    probabilities, on = probabilities.swapaxes(1, 2)[read], on.swapaxes(1, 2)[read]
    return Readings(series.start, series.end, series.aggregate, probabilities, on, np.diff(series.steps) == 1)


def _steadied(probabilities: NDArray[np.float32], follows: NDArray[np.bool_]) -> NDArray[np.float32]:
    """Take the median of five windows: one that holds a switching or an inrush is like nothing in training."""
    from scipy.ndimage import median_filter

    stretches = np.split(probabilities, np.flatnonzero(~follows) + 1)
    return np.concatenate([median_filter(stretch, (5, 1), mode="nearest") for stretch in stretches])


def _runs(on: NDArray[np.bool_], follows: NDArray[np.bool_]) -> tuple[NDArray[np.intp], ...]:
    """Return the class, first window and end of each unbroken run."""
    goes_on = on[1:] & on[:-1] & follows[:, None]
    edge = np.zeros_like(on[:1])
    number, first = np.nonzero((on & ~np.vstack([edge, goes_on])).T)
    return number, first, np.nonzero((on & ~np.vstack([goes_on, edge])).T)[1] + 1


_READERS = {"windows": _read_windows, "low-rate": _read_steps}
