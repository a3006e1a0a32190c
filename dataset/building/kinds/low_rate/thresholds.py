"""The power above which an appliance is on, found from its own sub-meter.

No fixed threshold fits every house: one fridge runs at 40 W, and one television stands by at 25 W.
"""

from collections.abc import Sequence

import numpy as np

from .....daq.storage.reader import Signals
from .....schemas.appliances import normalize_name
from ....preprocessing.power_faults import peak_w

_MARGIN_W = 10.0
_NOISE_W = 5.0
_MOST_STANDBY_W, _MOST_STANDBY_SHARE = 50.0, 0.05
_BLOCK_S, _FEWEST_BLOCK_STEPS = 6 * 3600, 24
_LEAST_ON_W = {"fridge": 10.0, "dishwasher": 10.0, "washing_machine": 20.0, "kettle": 20.0, "microwave": 100.0}
"""Below this, only a display or a door light is on."""


def find_thresholds_w(name: str, recordings: Sequence[Signals], step_s: float) -> list[float | None]:
    """Return a threshold for each of one house's recordings of an appliance. Each has a reading at every step.

    It is None if the meter shows one low level throughout, which may be standby or a small load.
    """
    floors_w = [_floors_w(watts, step_s) for watts in recordings]
    lowest_w, watts = min(floors.min() for floors in floors_w), np.concatenate(recordings)
    # A compressor runs for much of the day, and must not look like standby beside the defrost heater.
    is_cooling = any(word in normalize_name(name) for word in ("fridge", "freezer"))
    highest_w = float(np.quantile(watts, 0.9)) if is_cooling else peak_w(watts)
    least_w = _LEAST_ON_W.get(normalize_name(name), 0) * min(60 / step_s, 1)  # A long step dilutes a short run.
    if highest_w < 2 * lowest_w + _NOISE_W:
        on_w = max(least_w, _MARGIN_W)
        is_unclear = on_w < (lowest_w + highest_w) / 2 <= _MOST_STANDBY_W and not is_cooling
        return [None if is_unclear else on_w] * len(recordings)
    most_standby_w = min(highest_w / 2, max(_MOST_STANDBY_W, _MOST_STANDBY_SHARE * highest_w))
    thresholds_w: list[float | None] = []
    for floors in floors_w:
        resting = floors[floors <= most_standby_w]
        # The upper quartile, since an appliance may be unplugged for most of the time.
        standby_w = float(np.quantile(resting, 0.75)) if len(resting) else float(lowest_w)
        thresholds_w.append(max(min(1.5 * standby_w + _MARGIN_W, (standby_w + highest_w) / 2), least_w))
    return thresholds_w


def _floors_w(watts: Signals, step_s: float) -> Signals:
    """Return the level to which the power falls in each block of some hours."""
    blocks = max(len(watts) // max(int(_BLOCK_S / step_s), _FEWEST_BLOCK_STEPS), 1)
    return np.quantile(watts[: len(watts) // blocks * blocks].reshape(blocks, -1), 0.05, axis=1)
