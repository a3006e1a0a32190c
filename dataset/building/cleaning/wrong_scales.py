"""Recordings whose numbers cannot be the volts and amperes of a mains supply."""

from collections.abc import Iterator, Sequence

import numpy as np

from ....schemas import Grid
from ....schemas.recipe import Cleaning
from ...set_file import Mask
from ..candidates import Candidates, Reason, kept, quantile_rows, stretch_keys
from ..survey import NOTHING_ON, RecordingSurvey

_MAINS_V = (75.0, 530.0)  # From a weak 100 V grid to 480 V between two lines, with its tolerance.
_GRID_TOLERANCE = 0.25
_SOCKET_A, _LARGEST_APPLIANCE_A, _MAIN_FUSE_A = 16.0, 35.0, 80.0
_BEYOND_LAB = 20


def drop_wrong_scales(
    table: Candidates, sources: Sequence[RecordingSurvey], grid: Grid, max_current_a: float
) -> Iterator[str]:
    """Leave out whole recordings, since a wrong factor spoils their idle time too. Yield a note for each cause."""
    volts = table["voltage_v"]
    is_mains = (volts >= _MAINS_V[0]) & (volts <= _MAINS_V[1]) | (np.abs(volts / grid.voltage_v - 1) < _GRID_TOLERANCE)
    no_mains = kept(table) & ~is_mains.all(1)
    odd_voltage = np.bincount(table["recording"], no_mains) > np.bincount(table["recording"], kept(table)) / 2
    table["reason"][no_mains] = Reason.WRONG_SCALE
    if odd_voltage.any():
        rows = np.flatnonzero(no_mains & odd_voltage[table["recording"]])
        typical = table[rows[quantile_rows(table["recording"][rows], volts[rows].min(1))]]
        table["reason"][odd_voltage[table["recording"]]] = Reason.WRONG_SCALE
        readings = [
            "/".join(f"{phase:,.{0 if phase >= 100 else 2}f}" for phase in row["voltage_v"]) + " V" for row in typical
        ]
        yield (
            f"Left out because the voltage is no mains voltage: {_named(typical, readings, sources)}; check that "
            "voltage and current are not swapped and have their scale factors, or for another supply set voltage_v "
            "under [grid] in lab.toml."
        )

    rows = np.flatnonzero(kept(table))
    stretches = table[rows[quantile_rows(stretch_keys(table)[rows], table["current_a"][rows])]]
    stretches = stretches[_too_large(stretches, max_current_a)]
    if len(stretches):
        largest = stretches[quantile_rows(stretches["recording"], stretches["current_a"], 1)]
        table["reason"][np.isin(table["recording"], largest["recording"])] = Reason.WRONG_SCALE
        readings = [f"{current_a:,.0f} A" for current_a in largest["current_a"]]
        yield (
            f"Left out because the current is too large to be amperes: {_named(largest, readings, sources)}; import "
            "it with its factor (--current-scale 0.001 for milliamperes), or for a larger supply raise max_current_a "
            "under [cleaning] in a recipe."
        )


def _too_large(stretches: Candidates, max_current_a: float) -> Mask:
    """Below the limit, a small load with a wrong factor shows by the other recordings of its lab."""
    loads, found = stretches["loads"], stretches["current_a"] > max_current_a
    labelled = loads != NOTHING_ON
    # A larger supply has larger appliances, so a raised limit raises those below too.
    current_a = stretches["current_a"] / max(max_current_a / Cleaning().max_current_a, 1)
    if found.any():
        found |= current_a > _LARGEST_APPLIANCE_A
    if labelled.any():
        found |= current_a > max(_MAIN_FUSE_A, _BEYOND_LAB * np.quantile(current_a[labelled], 0.5, method="lower"))
    for number in np.flatnonzero(~found & (current_a > _SOCKET_A) & labelled):
        others_a = current_a[(loads == loads[number]) & (stretches["recording"] != stretches["recording"][number])]
        # Units and probes differ by powers of ten. A dryer's heater, too, draws ten times as much as its motor.
        factors = np.array([10, 100, 1000] if current_a[number] > _LARGEST_APPLIANCE_A else [100, 1000])[:, None]
        scaled_a, slack = others_a * factors, factors**0.1
        smaller = (scaled_a / slack < current_a[number]) & (current_a[number] < scaled_a * slack)
        found[number] = smaller.sum() > (others_a > _SOCKET_A).sum() / 4
    return found


def _named(rows: Candidates, readings: Sequence[str], sources: Sequence[RecordingSurvey]) -> str:
    return ", ".join(f"{sources[row['recording']].name} ({text})" for row, text in zip(rows, readings, strict=True))
