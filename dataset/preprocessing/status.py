"""From steps above a threshold to an appliance's status."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ...schemas.low_rate import LowRate, StatusRule
from ...schemas.run import UNKNOWN
from ..set_file import Mask

Steps = NDArray[np.int64]
"""Ascending step numbers; those that are missing have no reading."""
StatusArray = NDArray[np.uint8]
"""1 for on, 0 for off, or `UNKNOWN`."""


def status_of(steps: Steps, above: Mask, rule: StatusRule, step_s: float) -> StatusArray:
    """Bridge short pauses, then remove short runs. A short run beside a gap may have been longer, so it is unknown."""
    longest_pause, longest_blip = (int(seconds / step_s + 1e-6) for seconds in (rule.min_off_s, rule.min_on_s))
    status = np.zeros(len(steps), np.uint8)
    if not len(on := np.flatnonzero(above)):
        return status
    breaks = np.flatnonzero(np.diff(steps[on]) - 1 > longest_pause)
    firsts, lasts = on[np.append(0, breaks + 1)], on[np.append(breaks, -1)]
    gap_before = np.concatenate([[True], np.diff(steps) > 1, [True]])
    is_long, is_cut = steps[lasts] - steps[firsts] >= longest_blip, gap_before[firsts] | gap_before[lasts + 1]
    verdicts = np.select([is_long, is_cut], [1, UNKNOWN], 0)
    run = np.searchsorted(lasts, np.arange(lasts[-1] + 1))
    status[: len(run)] = verdicts[run] * (np.arange(len(run)) >= firsts[run])
    return status


def apply_min_durations(above: Mask, classes: Sequence[str], recipe: LowRate) -> Mask:
    """Apply each class's rule to (samples, classes, steps). A run that reaches a sample's edge is kept."""
    count, _, length = above.shape
    steps = (np.arange(count)[:, None] * 2**32 + np.arange(length)).ravel()
    columns = [
        status_of(steps, above[:, number].ravel(), recipe.rules[name], recipe.chosen_step_s).reshape(count, length)
        for number, name in enumerate(classes)
    ]
    return np.stack(columns, 1) != 0
