"""Numbers that loggers write in place of a reading, such as -9999."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

_NINES = np.array([10**digits - last for digits in range(4, 11) for last in (1, 0.1, 0.01)])
_NEGATIVE = np.array([-999, -999.9, -999.99, -8888, -7777, -6999, *-_NINES])
_SIXTEEN_BIT = (-32_768, -32_767, 32_767, 65_535)
_POWER_CODES = np.array([-99, -99.9, -99.99, *_NEGATIVE, *_NINES, *_SIXTEEN_BIT, *-np.logspace(4, 8, 5).round()])
_MOST_WATTS = 1e9  # Larger codes are the ends of 32-bit numbers, or SCPI's 9.9e37.


def power_codes(values: NDArray[Any]) -> NDArray[np.bool_]:
    """Mark the codes among readings of power. A true reading that equals one is rare, and the one before stands in."""
    codes = (values < -98) | (values > 9998)
    codes[codes] = np.isin(values[codes], _POWER_CODES) | (np.abs(values[codes]) >= _MOST_WATTS)
    return codes


def blank_waveform_codes(signal: NDArray[Any]) -> None:
    """Put NaN in place of a code that lies far outside the signal. A current in mA may pass through -9999."""
    for extreme in (np.fmin.reduce(signal), np.fmax.reduce(signal)):
        if extreme in _NEGATIVE or extreme in _NINES:
            is_code = signal == extreme
            if 2 * np.fmax.reduce(np.abs(signal[~is_code]), initial=0) < abs(extreme):
                signal[is_code] = np.nan
