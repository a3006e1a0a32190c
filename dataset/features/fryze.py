"""Fryze's split of a current into the part that carries energy and the rest."""

import numpy as np

from ...daq import Signals


def non_active_current(voltage: Signals, current: Signals) -> Signals:
    """Return what is left after the current of a resistor of the same power, for whole cycles on the last axis."""
    power_w = (voltage * current).mean(-1, keepdims=True)
    mean_square = (voltage**2).mean(-1, keepdims=True)
    conductance = np.divide(power_w, mean_square, out=np.zeros_like(power_w), where=mean_square > 0)
    return current - conductance * voltage
