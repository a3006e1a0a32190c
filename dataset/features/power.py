"""What models see of aggregate power."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...daq.storage.reader import Signals
from ...schemas.low_rate import MARGIN_STEPS, STEPS

LENGTH = STEPS + 2 * MARGIN_STEPS
"""Of the network's input."""
VIEW_STRIDE = 120

_SCALE_W = 2000.0
_MOTOR_W = 50.0
_ROLLING_STEPS = (5, 15, 45, 135)
_LAG_STEPS = (-60, -30, -15, -5, -1, 1, 5, 15, 30, 60)


def views(aggregate: Signals, shifted: bool) -> Signals:
    """Return (samples, views, LENGTH): the window around the targets, and if `shifted` those before and after it."""
    spare = (aggregate.shape[1] - LENGTH) // 2
    reach = spare // VIEW_STRIDE * VIEW_STRIDE * shifted
    return sliding_window_view(aggregate, LENGTH, 1)[:, spare - reach : spare + reach + 1 : VIEW_STRIDE]


def centred_power(windows: Signals) -> Signals:
    """Return the published input, (..., 1, steps): power less its mean, over 2,000 W. A gap is 0."""
    known = np.isfinite(windows)
    mean_w = windows.sum(-1, where=known, keepdims=True) / np.maximum(known.sum(-1, keepdims=True), 1, dtype="f4")
    return np.where(known, (windows - mean_w) / _SCALE_W, 0)[..., None, :]


def power_levels(windows: Signals) -> Signals:
    """Return (..., 4, steps): power above the base load, its logarithm, that of its changes, and the gaps.

    On the published scale a pump is 0.04 and a heater 1; the logarithms let the network see both.
    """
    known = np.isfinite(windows)
    base_w = np.take_along_axis(np.sort(windows), known.sum(-1, keepdims=True) // 10, -1)
    above_w = windows - base_w
    changes_w = np.diff(windows, prepend=windows[..., :1])
    channels = (
        above_w / _SCALE_W,
        np.arcsinh(above_w / _MOTOR_W) / 2,
        np.arcsinh(2 * changes_w / _MOTOR_W) / 2,
        ~known,
    )
    return np.nan_to_num(np.stack(channels, -2, dtype=np.float32))


def rolling_statistics(aggregate: Signals) -> Signals:
    """Return statistics of the power above the base load around each step, as the forest baseline uses them.

    Parameters
    ----------
    aggregate : ndarray of shape (samples, steps with context)
        In watts, from a low-rate set.

    Returns
    -------
    ndarray of shape (samples, 480, statistics)
    """
    from scipy.ndimage import maximum_filter1d, minimum_filter1d, uniform_filter1d

    level = power_levels(aggregate)[:, 0]
    changes = np.abs(np.diff(level, prepend=level[:, :1]))
    columns = [level, *(np.roll(level, lag, 1) for lag in _LAG_STEPS)]
    for size in _ROLLING_STEPS:
        columns += [rolling(level, size) for rolling in (uniform_filter1d, minimum_filter1d, maximum_filter1d)]
        columns += [uniform_filter1d(values, size) for values in (changes, changes.clip(max=0.1))]
    context = (aggregate.shape[1] - STEPS) // 2
    return np.stack([column[:, context:-context] for column in columns], -1, dtype=np.float32)
