"""The unit of a waveform's time column, where the file does not state it."""

import math
import re
from pathlib import Path

import numpy as np

from ....schemas import ImportOptions, InputError
from .cells import key, words
from .columns import Column
from .time_base import SECONDS, Timed, TimeStep

_SLOWEST_WAVEFORM_HZ = 400.0
_OTHER_UNIT = re.compile("[mnuµμ]s(ecs?)?|(milli|micro|nano)[a-z]*|min(s|utes?)?|h(rs?|ours?)?|days?|ticks?")


def stated_unit_s(column: Column, options: ImportOptions) -> float | None:
    if column.unit == "s":
        return column.factor
    if options.time_unit:
        return SECONDS[options.time_unit]
    return 1.0 if key(column.name) in ("second", "seconds") else None


def time_unit_s(
    column: Column, step: TimeStep, first: Timed, known_s: float | None, options: ImportOptions, path: Path
) -> float:
    """Return the seconds in one unit of the time column. `known_s` is the step that the file or the user states."""
    if unit_s := stated_unit_s(column, options):
        return unit_s
    for unit_s in SECONDS.values():
        if known_s and math.isclose(step.value * unit_s, known_s, rel_tol=0.05):
            return unit_s
    if key(column.name) == "xvalue":
        return 1.0
    names_a_unit = any(map(_OTHER_UNIT.fullmatch, words(f"{column.title} {column.unit}")))
    if 1 / step.value >= _SLOWEST_WAVEFORM_HZ and not names_a_unit and not _is_too_slow(first, step.value):
        return 1.0
    if known_s and step.allows(1):
        return known_s  # The column counts samples.
    raise InputError(
        f"{path} does not say in what unit its time rises by {step.value:g} a row; "
        "pass --time-unit (s, ms, us, ns, min or h), or --sample-rate if it counts samples"
        + ("; for a text log of power, add --format low-rate." if step.value >= 0.1 else ".")
    )


def _is_too_slow(first: Timed, step_s: float) -> bool:
    """Say whether a signal swings at under 1 Hz and none at 50 or 60 Hz: mains timed in ms looks like 0.05 Hz."""
    if len(first.times) * step_s < 5:
        return False
    signals = np.where(np.abs(first.values) < 1e30, first.values, 0).astype(float)
    power = np.abs(np.fft.rfft(signals - signals.mean(1, keepdims=True))) ** 2
    frequency_hz = np.fft.rfftfreq(signals.shape[1], step_s)

    def prevails(low_hz: float, high_hz: float, share: float) -> bool:
        band = (low_hz < frequency_hz) & (frequency_hz < high_hz)
        return bool(np.any(power[:, band].sum(1) > share * power.sum(1)))

    return prevails(0, 1, 0.5) and not prevails(45, 65, 0.1)
