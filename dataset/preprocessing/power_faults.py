"""Power readings that cannot be true: glitches, a stuck meter, a wrong unit, and a load that no label explains."""

import numpy as np

from ...daq.storage.reader import Signals
from ..set_file import Mask

KW_REMEDY = (
    "add (kW) to the titles of such columns and import the file again, "
    "or if they are watts, set scales = false under [cleaning] in a recipe"
)

_LARGEST_LOAD_W = 30_000.0
"""More than a car charger (22 kW) or an instant water heater (27 kW)."""
_LARGEST_BUILDING_W = 10e6
_LONGEST_GLITCH_S = 600
_METER_LAG_S = 60
_UNSEEN_W = 3500.0
"""What a sub-meter may show beyond the mains, which solar panels lower."""
_STUCK_S = 2 * 3600
_MOST_STUCK = 0.2
_LEAST_HOUSE_PEAK_W = 30.0
_BACKGROUND_MARGIN_W = 10.0
LEAST_LOAD_W = 1.0
"""A disconnected clamp shows less."""


def find_glitches(aggregate: Signals, submeters: Signals, period_s: float) -> tuple[Mask, Mask]:
    """Return the mains readings that jump by more than any appliance, and the sub-meter readings far above mains."""
    from scipy.ndimage import maximum_filter1d, median_filter

    known = np.isfinite(aggregate)
    watts, in_mains = aggregate[known], np.zeros(len(aggregate), bool)
    if np.abs(watts).max(initial=0) > _LARGEST_LOAD_W:
        usual_w = median_filter(watts, _window(_LONGEST_GLITCH_S, period_s, len(watts)), mode="mirror")
        jumps = np.abs(watts - usual_w) > _LARGEST_LOAD_W + 2 * np.abs(usual_w)
        in_mains[known] = jumps | (np.abs(watts) > _LARGEST_BUILDING_W)
    mains_w = np.where(known & ~in_mains, np.abs(aggregate), 0)
    nearby_w = maximum_filter1d(mains_w, _window(_METER_LAG_S, period_s, len(mains_w)))
    return in_mains, np.abs(submeters) > 2 * nearby_w + _UNSEEN_W


def _window(reach_s: float, period_s: float, readings: int) -> int:
    return 2 * min(max(round(reach_s / period_s), 2), readings // 2) + 1


def is_stuck(aggregate: Signals, step_s: float) -> Mask:
    """Loggers fill their gaps with zeros or with the last reading. Where that is common, it is what the load does."""
    runs = np.cumsum(np.diff(aggregate, prepend=np.nan) != 0)
    stuck = (aggregate == 0) | (np.bincount(runs)[runs] > max(_STUCK_S / step_s, 10))
    return stuck & bool(stuck.sum() < _MOST_STUCK * np.isfinite(aggregate).sum())


def is_mains_in_kw(aggregate: Signals, submeters: Signals) -> bool:
    """Say whether the mains is too low for any house, or far lower than one of its sub-meters."""
    submeter_w = max((peak_w(own[np.isfinite(own)]) for own in submeters), default=0)
    return 0 < peak_w(aggregate) < max(_LEAST_HOUSE_PEAK_W, submeter_w / 20)


def kw_reason(aggregate: Signals) -> str:
    return f"seems to be logged in kW, as its mains peaks at {peak_w(aggregate):.3g} W; {KW_REMEDY}"


def is_submeter_in_kw(aggregate: Signals, submeter: Signals) -> bool:
    """Say whether the sub-meter, times 1,000, fits under the mains and explains the mains' changes."""
    mains, own = aggregate[np.isfinite(submeter)], submeter[np.isfinite(submeter)] * 1000
    # Changes over three steps, which a lag between the meters does not hide.
    mains_changes, own_changes = (watts[3:] - watts[:-3] for watts in (mains, own))
    if not own_changes.any() or (own > 1.5 * np.abs(mains)).mean() > 0.1:
        return False
    largest = np.quantile(np.abs(own_changes[own_changes != 0]), 0.99)
    switches = np.abs(own_changes) > largest / 2
    low, middle = np.quantile(mains_changes[switches] / own_changes[switches], [0.35, 0.5])
    return bool(low > 0.3 and 0.5 < middle < 3)


def is_unexplained(aggregate: Signals, idle: Mask) -> Mask:
    """Return the steps labelled as `idle` that draw more than the recording's steady background."""
    padded = np.pad(idle, 1, constant_values=True)
    idle = idle & padded[:-2] & padded[2:]  # A step beside a label may hold part of its load.
    if not idle.any():
        return idle
    return idle & exceeds(aggregate, lowest_w(aggregate[idle]), 0.1)


def peak_w(watts: Signals) -> float:
    """Return the third highest magnitude, which one or two false readings do not change."""
    return float(np.sort(np.abs(watts))[-3:][0]) if len(watts) else 0.0


def lowest_w(watts: Signals) -> float:
    """Return the third lowest power, which one or two false readings do not change."""
    return float(np.sort(watts)[:3][-1])


def exceeds(watts: Signals, background_w: float, share: float) -> Mask:
    """Say where the power is above a background that may vary by this share of itself."""
    return watts > background_w + share * abs(background_w) + _BACKGROUND_MARGIN_W
