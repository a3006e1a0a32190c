"""The symmetrical components of three-phase waveforms."""

import numpy as np

from ...daq import Signals

# Rows: positive, negative and zero sequence. Columns: phases a, b and c.
_FORTESCUE = np.exp(2j * np.pi / 3 * np.outer([1, 2, 0], [0, 1, 2])) / 3


def symmetrical_components(cycles: Signals) -> Signals:
    """Turn (..., 3 phases, points) of whole cycles into the positive, negative and zero sequence, as seen on phase a.

    The transform applies to phasors, so it is taken harmonic by harmonic. The three waveforms add up to phase a.
    """
    return np.fft.irfft(_FORTESCUE @ np.fft.rfft(cycles), cycles.shape[-1]).astype(np.float32)


def instantaneous_components(cycles: Signals) -> Signals:
    """Return the variant in the AWRG authors' code: twice the real part of the transform of the samples.

    It is not the Fortescue transform: its first two rows are equal, and what phases b and c differ by is lost.
    """
    return (2 * _FORTESCUE.real @ cycles).astype(np.float32)
