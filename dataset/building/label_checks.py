"""Windows whose signal does not bear out their label: transients at its edges, and loads that draw nothing."""

import numpy as np
from numpy.typing import NDArray

from ..set_file import Mask
from .candidates import Table

_TRANSIENT_SHARE = 0.15
DRIFT_SHARE = 0.002
"""By how much of itself a background may change unnoticed. No limit is in amperes, as a scale may be unknown."""


def unsettled(windows: Table, level_beyond_a: float, reach: int) -> int:
    """Count the windows at a stretch's start, at most `reach`, that are unlike those which follow.

    `level_beyond_a` is the RMS current on the event's other side. Pass the windows reversed for the stretch's end.
    """
    reach = min(reach, len(windows) // 2)
    if not reach:
        return 0
    extremes = np.column_stack([windows["lowest_a"], windows["highest_a"]])
    settled = extremes[reach : 3 * reach]
    usual = np.median(settled, axis=0)
    level = usual.mean()
    step = min(level, abs(level - level_beyond_a))
    tolerance = _TRANSIENT_SHARE * step + 0.02 * level + 6 * np.median(np.abs(settled - usual), axis=0)
    unlike = (np.abs(extremes[:reach] - usual) > tolerance).any(1)
    return reach if unlike.all() else int(unlike.argmin())


def same_as_idle(signatures: NDArray[np.complex64], idle: NDArray[np.complex64]) -> Mask:
    """Say which windows' current phasors lie within the scatter of the idle windows'."""
    centre = median_phasors(idle)
    scatter = np.median(np.linalg.norm(idle - centre, axis=1))
    return np.linalg.norm(signatures - centre, axis=1) <= 3 * scatter + DRIFT_SHARE * np.linalg.norm(centre)


def median_phasors(phasors: NDArray[np.complex64]) -> NDArray[np.complex64]:
    return (np.median(phasors.real, axis=0) + 1j * np.median(phasors.imag, axis=0)).astype(np.complex64)
