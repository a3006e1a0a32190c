"""`predict`: which appliances were on when in a recording, and the energy they took."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ...daq import Recording
from ...dataset.csv_text import write_csv
from ...schemas import InputError, Progress, StrPath, atomic_folder, require_extra, silent
from .energy import share_energy
from .timeline import Period, Timeline

if TYPE_CHECKING:
    from ..runs.run import Run
    from .status_estimates import StatusEstimates

_TABLE, _PLOT = "timeline.csv", "timeline.svg"
_COLUMNS = list(Period.__annotations__)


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
        return _predict(run, Path(recording), progress)[0]
    with atomic_folder(output, force=force, replaces=_earlier_timeline) as folder:
        timeline, times_s, watts = _predict(run, Path(recording), progress)
        from .timeline_plot import plot_timeline

        write_csv(folder / _TABLE, _COLUMNS, (list(vars(period).values()) for period in timeline.periods))
        plot_timeline(timeline, times_s, watts, folder / _PLOT)
    return timeline


def _earlier_timeline(folder: Path) -> list[str]:
    """A table with other columns is the user's own, and is not replaced."""
    is_ours = (folder / _TABLE).is_file() and ",".join(_COLUMNS).encode() in (folder / _TABLE).read_bytes()
    return [_TABLE, _PLOT] if is_ours else []


def _predict(run: "StrPath | Run", path: Path, progress: Progress) -> tuple[Timeline, NDArray[Any], NDArray[Any]]:
    """Return the timeline, and the measured power with its times."""
    with Recording(path) as recording:
        require_extra("train", "torch")
        from ..runs.run import Run
        from .status_estimates import estimate_status

        run = run if isinstance(run, Run) else Run(run)
        readings = estimate_status(run, recording, progress)
        if readings is None:
            raise InputError(f"{path} has no stretch of mains as long as the run's window; give a longer recording.")
        return _timeline(run, recording, readings), readings.rows.middle / recording.sample_rate_hz, readings.rows.watts


def _timeline(run: "Run", recording: Recording, readings: "StatusEstimates") -> Timeline:
    (start, end, watts, stretch), probabilities, on = readings
    rate_hz, classes = recording.sample_rate_hz, run.info.classes

    number, first, last = _runs(on, np.diff(stretch) == 0)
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
    return Timeline(
        recording.name,
        recording.header.simulated or run.info.dataset.simulated,
        tuple(sorted(periods, key=lambda period: period.start_s)),
        dict(zip(classes, np.bincount(number, energy_wh, len(classes)).tolist(), strict=True)),
        float(watts @ seconds / 3600),
        float(seconds.sum()),
        recording.duration_s,
    )


def _runs(on: NDArray[np.bool_], follows: NDArray[np.bool_]) -> tuple[NDArray[np.intp], ...]:
    """Return the class, first row and end of each unbroken run."""
    goes_on = on[1:] & on[:-1] & follows[:, None]
    edge = np.zeros_like(on[:1])
    number, first = np.nonzero((on & ~np.vstack([edge, goes_on])).T)
    return number, first, np.nonzero((on & ~np.vstack([goes_on, edge])).T)[1] + 1
