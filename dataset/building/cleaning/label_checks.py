"""Windows whose signal does not bear out their label: transients at its edges, and loads that draw nothing."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ....daq import Cycles
from ....daq.dsp.zero_crossings import Phasors
from ...set_file import Mask
from ..candidates import Candidates, Reason, drop, kept, quantile_rows
from ..survey import NOTHING_ON

_TRANSIENT_SHARE = 0.15
DRIFT_SHARE = 0.002
"""By how much of itself a background may change unnoticed."""
SMALLEST_LOAD_A = 0.01
"""About 2 W. A clamp picks up less from the wiring around it."""
STANDBY_A = 0.04
"""About 10 W: what appliances that are plugged in but off may draw."""
_NO_LOAD_A = 0.002


def signatures(cycles: Cycles) -> Phasors:
    """Return each cycle's odd current harmonics up to the 7th, one phase after the other."""
    return cycles.current[..., 1:8:2].reshape(len(cycles), -1)


def with_clamp_signs(signatures: Phasors, signs: NDArray[np.integer]) -> Phasors:
    """Correct reversed clamps, so that recordings can be compared. The phases are the last axis of `signs`."""
    return signatures * signs.repeat(signatures.shape[-1] // signs.shape[-1], axis=-1).astype(np.complex64)


def measure_levels(cycles: Cycles, count: int) -> dict[str, NDArray[Any]]:
    """Return the columns that say what each window of `count` cycles draws."""
    windows = len(cycles) // count

    def mean(values: NDArray[Any]) -> NDArray[Any]:
        return values.reshape(windows, count, -1).mean(1)

    signature = mean(signatures(cycles))
    # Noise is in every cycle, so the quietest one counts, and an inrush does not.
    mean_square = (cycles.current_rms_a**2).sum(1).reshape(windows, count).min(1)
    # White noise leaves 8 / samples of its mean square in a signature. Five times that is no chance.
    by_chance = np.minimum(40 / (mean(cycles.end - cycles.start)[:, 0] * count), 0.25)
    return {
        "voltage_v": cycles.voltage_rms_v.reshape(windows, count, -1).min(1),
        "current_a": np.sqrt(mean(cycles.current_rms_a**2).max(1)),
        "power_w": np.abs(mean(cycles.active_w)).sum(1),
        "signature": signature,
        "only_noise": magnitude(signature) ** 2 <= by_chance * mean_square,
    }


def drop_without_current(table: Candidates, in_amperes: bool) -> None:
    """Leave out the labelled samples that hold only what a disconnected clamp gives: noise, and a little hum."""
    labelled, size_a = table["loads"] != NOTHING_ON, magnitude(table["signature"])
    silent = table["only_noise"].copy()
    if in_amperes:
        rows = np.flatnonzero(kept(table))
        high = rows[quantile_rows(table["loads"][rows], size_a[rows], 0.9)]
        elsewhere_a = np.zeros(table["loads"].max(initial=0) + 1, np.float32)
        elsewhere_a[table["loads"][high]] = size_a[high]
        silent |= size_a < _NO_LOAD_A
        silent |= (size_a < SMALLEST_LOAD_A) & (size_a < table["current_a"] / 3)
        silent |= (size_a < STANDBY_A) & (size_a < elsewhere_a[table["loads"]] / 50)
    drop(table, labelled & silent, Reason.NO_CURRENT)


def unsettled(windows: Candidates, level_beyond_a: float, reach: int) -> int:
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


def resembles(current: NDArray[np.inexact], others: NDArray[np.inexact]) -> Mask:
    """Say which of the other signatures one appliance could draw as well, on another day's voltage."""
    return magnitude(others - current) < 0.1 * magnitude(others) + SMALLEST_LOAD_A / 2


def magnitude(signatures: NDArray[np.inexact]) -> NDArray[np.float32]:
    """Return the RMS current of signatures, which lie along the last axis."""
    return np.sqrt((signatures.real**2 + signatures.imag**2).sum(-1))


def median_phasors(phasors: NDArray[np.complex64]) -> NDArray[np.complex64]:
    return (np.median(phasors.real, axis=0) + 1j * np.median(phasors.imag, axis=0)).astype(np.complex64)
