"""Fryze's split of a current into the part that carries energy and the rest. The last axis holds whole cycles."""

import numpy as np

from ...daq import Signals


def conductance(voltage: Signals, current: Signals) -> Signals:
    """Return the siemens of a resistor that draws the same power, with a last axis of length 1."""
    power_w = (voltage * current).mean(-1, keepdims=True)
    mean_square = (voltage**2).mean(-1, keepdims=True)
    return np.divide(power_w, mean_square, out=np.zeros_like(power_w), where=mean_square > 0)


def non_active_current(voltage: Signals, current: Signals) -> Signals:
    """Return the part of the current that carries no energy, in amperes."""
    return np.subtract(current, conductance(voltage, current) * voltage)
