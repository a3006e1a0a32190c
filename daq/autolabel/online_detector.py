"""Finding events in a recording that is still growing."""

from dataclasses import replace

import numpy as np

from ..dsp.cycles import read_cycles
from ..dsp.event_detection import SwitchingEvent, detect_events
from ..storage.reader import Recording
from .instructions import CONFIRM_S

_STRIDE_S = 0.4
_CONTEXT_S = 4.0
_SAME_S = 0.3  # As its window moves on, the detector may place one event a little differently.


class OnlineDetector:
    """Hands out each event of one segment once, when enough has followed for it to be final."""

    def __init__(self, recording: Recording, start: int) -> None:
        self.horizon = start
        """Every event before this sample has been handed out."""
        self.pending: list[SwitchingEvent] = []
        """Those beyond the horizon."""
        self._reference_v = 0.0
        self._recording, self._start, self._seen, self._latest = recording, start, start, start

    def advance(self, end: int, final: bool) -> list[SwitchingEvent]:
        rate_hz = self._recording.sample_rate_hz
        if not final and end - self._seen < _STRIDE_S * rate_hz:
            return []
        start = max(self._start, self.horizon - round(_CONTEXT_S * rate_hz))
        found = [one for one in detect_events(self._recording, start, end) if one.sample > self._latest]
        found = [one for one in found if one.sample > self.horizon - rate_hz]
        self._seen, self.horizon = end, end if final else max(end - round(CONFIRM_S * rate_hz), self.horizon)
        confirmed = [one for one in found if one.sample < self.horizon]
        self.pending = found[len(confirmed) :]
        if confirmed:
            self._latest = confirmed[-1].sample + round(_SAME_S * rate_hz)
            return self._at_one_voltage(confirmed, start, end)
        return []

    def power_w(self, end: int) -> float | None:
        """Return what the bench draws just before `end`, whichever way its clamps sit; None without mains."""
        start = max(end - round(0.5 * self._recording.sample_rate_hz), 0)
        cycles = read_cycles(self._recording, start, end)
        return float(abs(cycles.active_w.mean(0)).sum()) if len(cycles) else None

    def dips(self, event: SwitchingEvent) -> bool:
        """Say whether the power fell below both levels on its way from one to the other."""
        margin = round(_SAME_S * self._recording.sample_rate_hz)
        cycles = read_cycles(self._recording, max(event.sample - margin, 0), event.settled + margin)
        watts = np.abs(cycles.active_w).sum(1)
        return bool(len(watts) and watts.min() < 0.98 * min(watts[0], watts[-1]) - 5)

    def _at_one_voltage(self, events: list[SwitchingEvent], start: int, end: int) -> list[SwitchingEvent]:
        """Signatures come at their window's usual voltage, which sags under load by more than heaters differ."""
        usual_v = float(np.median(np.abs(read_cycles(self._recording, start, end).voltage[..., 1]).max(1)))
        self._reference_v = self._reference_v or usual_v
        scale = (self._reference_v / usual_v) ** 2
        return [replace(one, before=one.before * scale, added=one.added * scale) for one in events]
