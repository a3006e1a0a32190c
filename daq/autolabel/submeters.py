"""Labels that follow from a current channel that measures one unit alone."""

from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np

from ...schemas import Appliance, InputError, Lab, Label, LabSettings, Load, NamedSpan, RecordingHeader, Unit
from ...schemas.load_names import current_name, named_loads, resolve_loads
from ..dsp.cycles import Mains, read_cycles, voltage_channels
from ..storage.reader import Recording
from .campaign import states_of
from .label_writer import LabelWriter

_LEAST_ON_W = 5.0
_STANDBY_SHARE = 0.02  # Of the unit's rating, where lab.toml gives one.
_STEADY_CYCLES = 5
_STRIDE_S = 0.5


def match_submeters(settings: LabSettings, header: RecordingHeader) -> dict[str, Load]:
    """Return the load of each sub-meter that is not given as a unit's id, but as people write it."""
    loads = {}
    for channel in header.channels:
        if channel.submeter and not _find_unit(settings, channel.submeter):
            origin = f"The submeter of channel {channel.name}"
            if len(named := named_loads(channel.submeter)) != 1:
                raise InputError(f"{origin} must be one unit; write it like fridge#1.")
            load = current_name(settings.appliances, named[0])
            loads[channel.submeter] = load = load._replace(state=states_of(settings, load)[0])
            resolve_loads(settings.appliances, [load], origin)
    return loads


def register_submeters(lab: Lab, header: RecordingHeader) -> RecordingHeader:
    """Add new sub-metered units to lab.toml. Return the header with ids, which outlast a renaming."""
    loads = match_submeters(lab.settings, header)
    ids = lab.register(loads.values())
    units = {submeter: ids[load][0] for submeter, load in loads.items()}
    channels = [one.replace(submeter=units[one.submeter]) if one.submeter in units else one for one in header.channels]
    return header.replace(channels=channels)


def _find_unit(settings: LabSettings, unit_id: str) -> tuple[Appliance, Unit] | None:
    return next(((one, unit) for one in settings.appliances for unit in one.units if unit.id == unit_id), None)


@dataclass
class _Submeter:
    mains: Mains
    appliance: Appliance
    unit: Unit
    edges: list[int] = field(default_factory=list)
    """On, off, on and so forth."""
    power_w: float = 0.0
    reached: float = 0.0
    contrary: list[int] = field(default_factory=list)
    """The starts of the latest cycles in a row that contradict the present state."""

    @property
    def is_on(self) -> bool:
        return len(self.edges) % 2 == 1

    def follow(self, recording: Recording, start: int, end: int) -> None:
        """Take in the cycles of one segment that are new."""
        threshold_w = max(_LEAST_ON_W, _STANDBY_SHARE * (self.unit.rating_w or 0))
        margin = round(0.1 * recording.sample_rate_hz)
        cycles = read_cycles(recording, max(start, int(self.reached) - margin), end, self.mains)
        cycles = cycles[(cycles.start + cycles.end) / 2 > self.reached]
        is_first = self.reached <= start
        for number, power_w in enumerate(np.abs(cycles.active_w[:, 0]).tolist()):
            if (power_w > threshold_w * (0.7 if self.is_on else 1)) == self.is_on:
                self.contrary.clear()
            elif is_first and not number:
                self.edges.append(start)  # It switched while nothing was recorded.
            else:
                # The first cycle with power holds the event, and so does the last.
                middle = (cycles.start[number] + cycles.end[number]) / 2
                period = cycles.end[number] - cycles.start[number]
                self.contrary.append(round(middle - period * self.is_on))
                if len(self.contrary) == _STEADY_CYCLES:
                    self.edges.append(max(self.contrary[0], start))
                    self.contrary.clear()
            self.power_w, self.reached = power_w, float(cycles.end[number])


class Submeters:
    def __init__(self, recording: Recording, settings: LabSettings, guided_units: Collection[str]) -> None:
        """The guide labels `guided_units`, since it knows their states; their sub-meters confirm its events."""
        self._recording, self._guided_units, self._position = recording, guided_units, 0
        channels = recording.header.channels
        voltages = voltage_channels(channels)
        self._meters = [
            _Submeter(Mains((voltages.get(channel.phase, min(voltages.values())),), (number,)), *found)
            for number, channel in enumerate(channels)
            if voltages and channel.quantity == "current" and channel.submeter
            if (found := _find_unit(settings, channel.submeter))
        ]

    @property
    def unguided_w(self) -> float:
        """What the units that no prompt is about draw now."""
        return sum(meter.power_w for meter in self._meters if meter.unit.id not in self._guided_units)

    def metered_unit(self, sample: int) -> str | None:
        """Return the id of the unit whose own channel changed at this instant, if there is one."""
        near = 0.1 * self._recording.sample_rate_hz
        switched = (meter for meter in self._meters if any(abs(edge - sample) < near for edge in meter.edges[-8:]))
        return next((meter.unit.id for meter in switched), None)

    def advance(self, final: bool) -> LabelWriter:
        now = self._recording.samples
        is_due = final or now - self._position >= _STRIDE_S * self._recording.sample_rate_hz
        if self._meters and is_due:
            for start, end, _ in (segment for segment in self._recording.segments if segment.end > self._position):
                for meter in self._meters:
                    meter.follow(self._recording, start, end)
            self._position = now
        return sum(
            (self._notes(meter) for meter in self._meters if meter.unit.id not in self._guided_units), LabelWriter()
        )

    def _notes(self, meter: _Submeter) -> LabelWriter:
        unit, state = meter.unit.id, meter.appliance.states[0].id
        spans = [
            span
            for span in zip(meter.edges[::2], [*meter.edges[1::2], self._position], strict=False)
            if span[0] < span[1]
        ]
        reason = f"A sub-meter cannot tell which state {meter.appliance.name} is in"
        return LabelWriter(
            labels=tuple(Label(unit, state, *span, "scenario") for span in spans),
            flags=tuple(NamedSpan(reason, *span) for span in spans if len(meter.appliance.states) > 1),
            on=((unit, state),) * meter.is_on,
        )
