"""What each recording draws with nothing on, and what each labelled load adds to that."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...daq.mains import Phasors
from ...schemas.set_info import SetSource
from ..set_file import Numbers
from .candidates import Reason, Table, quantile_rows
from .label_checks import SMALLEST_LOAD_A, STANDBY_A, magnitude, median_phasors, resembles
from .survey import NOTHING_ON

STEP_SHARE = 0.05
"""Of a current. The grid's own steps of voltage change it by less."""
SCATTERS = 5
_STEADY_WINDOWS = 5
_LITTLE_W = 2.0


class Background(NamedTuple):
    current: Phasors
    """A window's signature."""
    tolerance_a: float
    """How far noise takes an idle window from it."""
    power_w: float = 0.0


class Trace(NamedTuple):
    """One recording's windows that were measured without a fault, in order of time."""

    rows: Numbers
    """In the lab's table."""
    current: Phasors
    """Their signatures, with reversed clamps corrected."""
    loads: Numbers
    part: Numbers
    power_w: np.ndarray

    @classmethod
    def of(cls, table: Table, rows: Numbers, source: SetSource) -> "Trace":
        rows = rows[np.isin(table["reason"][rows], (Reason.KEPT, Reason.TRANSIENT))]
        signatures = table["signature"][rows]
        signs = np.repeat(np.array(source.clamp_signs, np.float32), signatures.shape[1] // len(source.clamp_signs))
        return cls(rows, signatures * signs, table["loads"][rows], table["part"][rows], table["power_w"][rows])


class Stretches(NamedTuple):
    """One entry for each labelled stretch."""

    recording: Numbers
    part: Numbers
    loads: Numbers
    added: Phasors
    """A typical window's current, less the recording's background if it has one."""
    highest_a: np.ndarray
    """The largest such current."""
    power_w: np.ndarray
    """Of the typical window, with the background."""

    def usual(self, chosen: np.ndarray) -> Numbers:
        """Return the typical entry for each set of loads, among the chosen ones that draw something."""
        entries = np.flatnonzero(chosen & (magnitude(self.added) > SMALLEST_LOAD_A))
        return entries[quantile_rows(self.loads[entries], magnitude(self.added[entries]))]


def own_background(trace: Trace) -> Background | None:
    """Return the lowest steady current of a recording's idle windows, if it has any."""
    idle = trace.loads == NOTHING_ON
    if not idle.any():
        return None
    current, sizes = trace.current[idle], magnitude(trace.current[idle])
    count = min(_STEADY_WINDOWS, len(current))
    runs = np.sort(sliding_window_view(sizes, count), axis=1)
    first = int(runs[:, (count - 1) // 2].argmin())
    lowest = first + np.argsort(sizes[first : first + count])[: count // 2 + 1]
    centre = median_phasors(current[lowest])
    # The noise is measured near that level, since a load that nobody labelled may be far noisier.
    jumps = magnitude(np.diff(current, axis=0))
    near = sizes <= 2 * magnitude(centre) + SMALLEST_LOAD_A + (np.sort(jumps)[len(jumps) // 4] if len(jumps) else 0)
    quiet = jumps[near[1:] & near[:-1]]
    noise_a = SCATTERS * float(np.median(quiet)) if len(quiet) else 0.0
    tolerance_a = max(SMALLEST_LOAD_A, STEP_SHARE * float(magnitude(centre)), noise_a)
    return Background(centre, tolerance_a, float(trace.power_w[idle][lowest].mean()))


def measure_stretches(table: Table, recording: int, trace: Trace, background: Background | None) -> Stretches:
    windows = np.flatnonzero((trace.loads != NOTHING_ON) & (table["reason"][trace.rows] == Reason.KEPT))
    added = trace.current[windows] - (background.current if background else 0)
    sizes = magnitude(added)
    typical, highest = (quantile_rows(trace.part[windows], sizes, share) for share in (0.5, 1))
    chosen = windows[typical]
    recordings = np.full(len(chosen), recording)
    return Stretches(
        recordings, trace.part[chosen], trace.loads[chosen], added[typical], sizes[highest], trace.power_w[chosen]
    )


def corrected_backgrounds(
    own: Sequence[Background | None], stretches: Stretches, sources: Sequence[SetSource], rigs: Sequence[object]
) -> dict[int, Background]:
    """Return the true background of each recording in which a load is on in all the idle time.

    The other recordings of its house, rig and day tell that; or of any day, if none of its own day has idle time.
    """
    groups: defaultdict[tuple[object, ...], list[int]] = defaultdict(list)
    for number, (source, rig) in enumerate(zip(sources, rigs, strict=True)):
        groups[source.house, rig].append(number)
        groups[source.house, rig, source.day].append(number)
    appliances = stretches.added[stretches.usual(np.ones(len(stretches.loads), bool))]
    corrected: dict[int, Background] = {}
    for key in sorted(groups, key=len):  # A day overrules its house.
        found = {number: background for number in groups[key] if (background := own[number])}
        if len(found) > (len(key) > 2):
            for number in found:
                corrected.pop(number, None)
            corrected.update(_compare(found, stretches, np.isin(stretches.recording, groups[key]), appliances))
    return corrected


def _compare(
    found: dict[int, Background], stretches: Stretches, in_group: np.ndarray, appliances: Phasors
) -> Iterator[tuple[int, Background]]:
    # Where a labelled load is seen on top of a background, that background is at least not this load.
    confirmed = {
        number
        for entry in np.flatnonzero(in_group)
        if (background := found.get(number := int(stretches.recording[entry])))
        and magnitude(stretches.added[entry]) > background.tolerance_a
        and stretches.power_w[entry] > background.power_w - _LITTLE_W
    }
    ordered = sorted((found[number] for number in confirmed or found), key=lambda one: float(magnitude(one.current)))
    usual, highest = (ordered[(len(ordered) - 1) // 2], ordered[-1]) if confirmed else (ordered[0], ordered[0])
    limit_a = 1.5 * magnitude(highest.current) + STANDBY_A
    # With no such recording, the only measure is that something on must draw more than nothing on.
    totals = stretches.usual(in_group & ~np.isin(stretches.recording, list(found)) & (not confirmed))
    least_a, least_w = (
        one.min(initial=np.inf) for one in (magnitude(stretches.added[totals]), stretches.power_w[totals])
    )
    for number, background in found.items():
        size_a, excess = magnitude(background.current), background.current - usual.current
        is_higher = size_a > magnitude(usual.current) and magnitude(excess) > usual.tolerance_a
        if size_a > STANDBY_A and size_a > least_a - SMALLEST_LOAD_A and background.power_w > least_w - _LITTLE_W:
            yield number, usual if is_higher else Background(np.zeros_like(excess), STANDBY_A)
        elif is_higher and (resembles(excess, appliances).any() or (size_a > limit_a and number not in confirmed)):
            yield number, usual
