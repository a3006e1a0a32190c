"""Decompositions of a current: Fryze's into active and non-active, and Fortescue's of three phases."""

import numpy as np

from ...daq import Signals

# Rows: positive, negative and zero sequence. Columns: phases a, b and c.
_FORTESCUE = np.exp(2j * np.pi / 3 * np.outer([1, 2, 0], [0, 1, 2])) / 3


def conductance(voltage: Signals, current: Signals) -> Signals:
    """Return the siemens of a resistor that draws the same power, with a last axis of length 1."""
    power_w = (voltage * current).mean(-1, keepdims=True)
    mean_square = (voltage**2).mean(-1, keepdims=True)
    return np.divide(power_w, mean_square, out=np.zeros_like(power_w), where=mean_square > 0)


def non_active_current(voltage: Signals, current: Signals) -> Signals:
    """Return the part of the current that carries no energy (Fryze), in amperes.

    Parameters
    ----------
    voltage, current : ndarray of shape (..., points)
        The last axis holds whole cycles.
    """
    return np.subtract(current, conductance(voltage, current) * voltage)


def symmetrical_components(cycles: Signals) -> Signals:
    """Return the positive, negative and zero sequence (Fortescue), as seen on phase a.

    The transform applies to phasors, so it is taken harmonic by harmonic. The three waveforms add up to phase a.

    Parameters
    ----------
    cycles : ndarray of shape (..., 3, points)
        Whole cycles of the three phases.
    """
    return np.fft.irfft(_FORTESCUE @ np.fft.rfft(cycles), cycles.shape[-1]).astype(np.float32)


def instantaneous_components(cycles: Signals) -> Signals:
    """Return the variant in the AWRG authors' code: twice the real part of the transform of the samples.

    It is not the Fortescue transform: its first two rows are equal, and what phases b and c differ by is lost.
    """
    return (2 * _FORTESCUE.real @ cycles).astype(np.float32)
