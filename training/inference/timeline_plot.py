"""A predicted timeline as a picture: the measured power above, a lane for each appliance below."""

import warnings
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from .timeline import Timeline

_COLUMNS = 2000
_BLUE, _GREY = "#0072B2", "#555555"
# Text is left to the viewer's fonts, which have the letters of any user's names, and `$` is not read as maths.
_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "text.parse_math": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
}


def plot_timeline(timeline: Timeline, times_s: NDArray[Any], watts: NDArray[Any], path: Path) -> None:
    unit, unit_s = next(
        pair for pair in (("h", 3600), ("min", 60), ("s", 1)) if timeline.duration_s > 4 * pair[1] or pair[1] == 1
    )
    names = list(timeline.energy_wh)
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")
        figure = Figure((11, 3.2 + 0.3 * len(names)), layout="constrained")
        power, lanes = figure.subplots(2, sharex=True, height_ratios=[2.4, 0.3 * len(names) + 0.1])
        firsts = np.arange(0, len(watts), len(watts) // _COLUMNS + 1)
        low, high = np.minimum.reduceat(watts, firsts), np.maximum.reduceat(watts, firsts)
        envelope = np.repeat(times_s[firsts], 2) / unit_s, np.column_stack([low, high]).ravel()
        power.plot(*envelope, color=_GREY, lw=0.8, drawstyle="steps-mid")
        power.set(ylabel="Measured power (W)", title=timeline.recording + " (simulated)" * timeline.simulated)
        for lane, name in enumerate(names):
            own = (period for period in timeline.periods if period.appliance == name)
            spans = [(period.start_s / unit_s, (period.end_s - period.start_s) / unit_s) for period in own]
            lanes.broken_barh(spans, (lane - 0.35, 0.7), color=_BLUE, lw=0.3)
        titles = [f"{name}  ≈ {_three_digits(energy_wh)} Wh" for name, energy_wh in timeline.energy_wh.items()]
        lanes.set_yticks(range(len(names)), titles)
        lanes.set(
            xlabel=f"Recorded time ({unit})", xlim=(0, timeline.duration_s / unit_s), ylim=(len(names) - 0.5, -0.5)
        )
        figure.savefig(path)


def _three_digits(value: float) -> str:
    return np.format_float_positional(value, 3, fractional=False, trim="-")
