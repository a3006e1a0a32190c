"""Finding in the current when an appliance ran, for public sets that say only which one it was."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from ....daq.storage.reader import to_signals
from ....schemas import Channel, Load
from ..items import CaptureBlock, Envelope, ImportedSpan

WINDOW_S = 0.02

_IDLE_A = 0.15
_IDLE_SHARE = 0.03
_MIN_OFF_WINDOWS = 10


class EnvelopeMeter:
    """Measures the current's RMS value, summed over the phases, in the blocks that pass through it."""

    def __init__(self, channels: Sequence[Channel], sample_rate_hz: float) -> None:
        self._channels = channels
        self._currents = [number for number, channel in enumerate(channels) if channel.quantity == "current"]
        self._window = max(round(WINDOW_S * sample_rate_hz), 1)
        self._window_s = self._window / sample_rate_hz
        self._parts: list[NDArray[np.float32]] = [np.empty(0, np.float32)]

    def watch(self, blocks: Iterable[CaptureBlock]) -> Iterator[CaptureBlock]:
        rest = np.empty((len(self._currents), 0), np.float32)
        for block in blocks:
            current = np.concatenate([rest, to_signals(block.codes, self._channels, self._currents)], axis=1)
            count = current.shape[1] // self._window
            whole, rest = np.split(current, [count * self._window], axis=1)
            self._parts.append(whole.reshape(len(current), count, self._window).std(-1).sum(0))
            yield block

    def envelope(self) -> Envelope:
        return Envelope(np.concatenate(self._parts), self._window_s)


def while_drawing(load: Load, envelope: Envelope, notes: list[str]) -> tuple[ImportedSpan, ...]:
    """Label a lone appliance from the first to the last window that draws clearly more than the file's start."""
    rms_a, window_s = envelope
    idle_a = float(rms_a[:2].min()) if len(rms_a) else 0.0
    active = np.flatnonzero(rms_a > 2 * idle_a + 0.005)
    if not len(active) or idle_a > max(_IDLE_A, _IDLE_SHARE * rms_a.max()):
        notes.append("No switch-on was found, so the appliance is labelled as on throughout.")
        return (ImportedSpan((load,)),)
    ends = len(rms_a) - active[-1] > _MIN_OFF_WINDOWS
    return ImportedSpan(()), ImportedSpan(
        (load,), float(active[0] * window_s), float((active[-1] + 1) * window_s) if ends else None
    )


def nearest_step_s(envelope: Envelope, near_s: float, within_s: float) -> float | None:
    """Return the time of the largest jump near a given time, if it stands out."""
    rms_a, window_s = envelope
    first = max(round((near_s - within_s) / window_s), 0)
    jumps = np.abs(np.diff(rms_a[first : round((near_s + within_s) / window_s)]))
    if not len(jumps) or jumps.max() <= 10 * np.median(jumps) + 0.005:
        return None
    return float((first + jumps.argmax() + 1) * window_s)
