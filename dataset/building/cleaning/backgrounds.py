"""What each recording draws with nothing on, and what each labelled load adds to that."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from ....daq.dsp.zero_crossings import Phasors
from ....schemas.set_info import SetSource
from ...set_file import Mask, Numbers
from ..candidates import Candidates, Reason, quantile_rows
from ..survey import NOTHING_ON
from .label_checks import SMALLEST_LOAD_A, STANDBY_A, magnitude, median_phasors, resembles, with_clamp_signs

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
    is_confirmed: bool = False
    """Whether a labelled load is seen on top of it, so that it is at least not that load."""


class WindowTrace(NamedTuple):
    """One recording's windows that were measured without a fault, in order of time."""

    rows: Numbers
    """In the lab's table."""
    current: Phasors
    """Their signatures, with reversed clamps corrected."""
    loads: Numbers
    part: Numbers
    power_w: NDArray[np.float32]

    @classmethod
    def of(cls, table: Candidates, rows: Numbers, source: SetSource) -> "WindowTrace":
        rows = rows[np.isin(table["reason"][rows], (Reason.KEPT, Reason.TRANSIENT))]
        current = with_clamp_signs(table["signature"][rows], np.array(source.clamp_signs))
        return cls(rows, current, table["loads"][rows], table["part"][rows], table["power_w"][rows])


class Stretches(NamedTuple):
    """One entry for each labelled stretch."""

    recording: Numbers
    part: Numbers
    loads: Numbers
    added: Phasors
    """A typical window's current, less the recording's background if it has one."""
    highest_a: NDArray[np.float32]
    """The largest such current."""
    power_w: NDArray[np.float32]
    """Of the typical window, with the background."""

    def select(self, chosen: Mask | Numbers) -> "Stretches":
        return Stretches._make(column[chosen] for column in self)

    def usual(self, chosen: Mask) -> Numbers:
        """Return the typical entry for each set of loads, among the chosen ones that draw something."""
        entries = np.flatnonzero(chosen & (magnitude(self.added) > SMALLEST_LOAD_A))
        return entries[quantile_rows(self.loads[entries], magnitude(self.added[entries]))]


def own_background(trace: WindowTrace) -> Background | None:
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
    background = Background(centre, tolerance_a, float(trace.power_w[idle][lowest].mean()))
    return background._replace(is_confirmed=_is_confirmed(trace, background))


def _is_confirmed(trace: WindowTrace, background: Background) -> bool:
    """A labelled load that only drifts or wavers does not count: it must switch at a label's edge, or be large."""
    idle, added_a = trace.loads == NOTHING_ON, magnitude(trace.current - background.current)
    on_top = ~idle & (added_a > background.tolerance_a) & (trace.power_w > background.power_w - _LITTLE_W)
    at_edge = (on_top[1:] & idle[:-1]) | (idle[1:] & on_top[:-1])
    switches = at_edge & (magnitude(np.diff(trace.current, axis=0)) > background.tolerance_a)
    return bool(switches.any() or (on_top & (added_a > magnitude(background.current))).sum() >= _STEADY_WINDOWS)


def measure_stretches(
    table: Candidates, recording: int, trace: WindowTrace, background: Background | None
) -> Stretches:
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
    without_idle = np.array([background is None for background in own])[stretches.recording]
    confirmed = np.array([bool(background and background.is_confirmed) for background in own])[stretches.recording]
    appliances = stretches.added[stretches.usual(without_idle | confirmed)]
    corrected: dict[int, Background] = {}
    for key in sorted(groups, key=len):  # A day overrules its house.
        found = {number: background for number in groups[key] if (background := own[number])}
        if len(found) > (len(key) > 2):
            for number in found:
                corrected.pop(number, None)
            totals = stretches.usual(without_idle & np.isin(stretches.recording, groups[key]))
            corrected.update(_compare(found, appliances, stretches.select(totals)))
    return corrected


def _compare(found: dict[int, Background], appliances: Phasors, totals: Stretches) -> Iterator[tuple[int, Background]]:
    """`totals` holds what each set of loads draws in the recordings that have no idle time."""
    ordered = sorted(found.values(), key=lambda background: float(magnitude(background.current)))
    confirmed = [background for background in ordered if background.is_confirmed]
    limit_a = 1.5 * magnitude((confirmed or ordered[:1])[-1].current) + STANDBY_A
    for number, background in found.items():
        usual = confirmed[(len(confirmed) - 1) // 2] if background.is_confirmed else ordered[0]
        size_a, excess = magnitude(background.current), background.current - usual.current
        # A labelled appliance may well have its standby in the idle time of its own recording.
        tolerance_a = max(usual.tolerance_a, STANDBY_A * background.is_confirmed)
        is_higher = size_a > magnitude(usual.current) and magnitude(excess) > tolerance_a
        if is_higher and (size_a > limit_a or resembles(excess, appliances).any()):
            yield number, usual
        elif size_a > STANDBY_A and not confirmed and _is_absent_from(totals, background):
            yield number, Background(np.zeros_like(excess), STANDBY_A)


def _is_absent_from(totals: Stretches, background: Background) -> bool:
    """A true background is a part of all that is drawn with something on: it is less, and its harmonics are there."""
    sizes_a, size_a = magnitude(totals.added), magnitude(background.current)
    is_no_less = (size_a > sizes_a - SMALLEST_LOAD_A) & (background.power_w > totals.power_w - _LITTLE_W)
    is_more = background.power_w > (1 + STEP_SHARE) * totals.power_w + _LITTLE_W
    # A small or reactive load adds next to no power to a true background, but it changes the current's shape.
    has_its_shape = magnitude(totals.added - background.current * (sizes_a / size_a)[:, None]) < SMALLEST_LOAD_A
    lacks_harmonics = magnitude(totals.added - background.current) > sizes_a
    return bool((is_no_less & (is_more | has_its_shape)).any() or lacks_harmonics.sum() > len(sizes_a) / 2)
