"""From a series to samples, in the same way for building and for predicting."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...daq import Recording, find_mains
from ...daq.dsp.polarity import recording_signs
from ...schemas import InputError
from ...schemas.low_rate import STEPS, LowRate
from ...schemas.recipe import Recipe
from ...schemas.run import UNKNOWN
from ..kinds import PowerSamples
from ..set_file import Mask
from .power_faults import kw_reason
from .power_series import Series, SeriesRequest, aggregate_channels, is_fine_enough, read_series


def cut_samples(series: Series, low_rate: LowRate) -> tuple[PowerSamples, Mask]:
    """Lay samples end to end, each from a step with a reading, so that every step is a target once.

    The mask is (samples, steps), and selects the series' own steps in their order.
    """
    steps, context = series.steps, low_rate.context_steps
    edges = [0]
    while edges[-1] < len(steps):
        edges.append(int(np.searchsorted(steps, steps[edges[-1]] + STEPS)))
    first_steps = steps[edges[:-1]]
    wanted = first_steps[:, None] + np.arange(-context, STEPS + context)
    rows = np.searchsorted(steps[:-1], wanted)
    read, core = steps[rows] == wanted, np.s_[:, context:-context]

    def by_sample(values: NDArray[Any], missing: float) -> NDArray[Any]:
        return np.where(read[core], values[:, rows[core]], missing).swapaxes(0, 1)

    aggregate = np.where(read, series.aggregate[rows], np.nan)
    start_s = np.multiply(first_steps, low_rate.chosen_step_s if series.is_timed else np.nan, dtype=np.float64)
    samples = PowerSamples(aggregate, by_sample(series.submeters, np.nan), start_s, by_sample(series.status, UNKNOWN))
    return samples, read[core]


def read_mains(recording: Recording, recipe: Recipe) -> Series:
    """Return a recording's aggregate by a set's resolved recipe, reading no sub-meter and no label."""
    low_rate, period_s = recipe.low_rate_settings, 1 / recording.sample_rate_hz
    channels = recording.header.channels
    if not (aggregate_channels(channels) or find_mains(channels)):
        raise InputError(f"{recording.path} has no mains channel; import the house with its aggregate power.")
    if aggregate_channels(channels) and not is_fine_enough(period_s, low_rate.chosen_step_s):
        raise InputError(
            f"{recording.path} has a reading every {period_s:g} s, too few for steps of {low_rate.step_s:g} s; "
            "use a run whose recipe has a longer step_s."
        )
    series = read_series(SeriesRequest(recording.path, recipe, recording_signs(recording.path)))
    if series.faults.mains_in_kw:
        raise InputError(f"{recording.path} {kw_reason(series.aggregate)}.")
    return series
