"""What the control baseline sees of a waveform set: the measurement setup, without the load."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...dataset import SampleSet

CURRENT_NOISE = "current_noise_a"
"""Older sets and runs store it. It is mostly the load's own high harmonics, so the control never sees it."""

_CURRENT_OFFSET = "current_offset_a"


def read_control(samples: SampleSet, indices: NDArray[Any]) -> NDArray[np.float32]:
    """Return (samples, control names). A column that would show the load is NaN.

    A load lowers and distorts the voltage, and its own DC passes for the current sensor's offset. So a window takes
    the values of the nearest window of its recording with nothing on. Where a recording has none, its windows keep
    their own voltage, and the current's offset is left out for the whole set.
    """
    values, hidden = samples.control[indices], [CURRENT_NOISE]
    if samples.kind.is_multi_label:  # The build reads an event's values on the side without its load.
        # The whole file is searched, as a subset may have left out the windows with nothing on.
        rows, asked = samples.read_stored("samples"), samples.catalogue.rows[indices]
        idle = np.flatnonzero(np.array([not loads for loads in samples.catalogue.loads])[rows["loads"]])
        found = np.isin(asked["recording"], rows["recording"][idle])
        values[found] = samples.read_stored("control")[idle[_nearest(rows[idle], asked[found])]]
        if not np.isin(rows["recording"], rows["recording"][idle]).all():
            hidden.append(_CURRENT_OFFSET)
    values[:, np.isin(samples.info.control_names, hidden)] = np.nan
    return values


def _nearest(idle: NDArray[np.void], asked: NDArray[np.void]) -> NDArray[np.intp]:
    """Return for each row the nearest of `idle`, which are in order of recording and time."""
    ours, theirs = ((rows["recording"].astype(np.int64) << 42) + rows["start"] for rows in (asked, idle))
    return np.searchsorted(theirs[:-1] + np.diff(theirs) // 2, ours)
