"""The probe, the clamps and the converter between the circuit and the recording."""

import numpy as np
from numpy.typing import NDArray

from ...schemas import Channel, Quantity
from ...schemas.simulator import SimulatedSettings
from .catalogue import RATED_V

_CODES = np.iinfo(np.int16)
_LETTERS: dict[str, Quantity] = {"V": "voltage", "I": "current"}
# For 220 V: the converter's full scale, the RMS noise, and the standard deviation of the offset.
_SENSORS = {"voltage": (500.0, 0.15, 0.3), "current": (80.0, 0.004, 0.015)}


class Sensors:
    """Channels run: each phase's voltage, each phase's current, then the sub-meter if there is one."""

    def __init__(self, settings: SimulatedSettings, submeter: Channel | None, random: np.random.Generator) -> None:
        phases = range(1, settings.grid.phases + 1)
        bare = [
            Channel(name=letter + (str(phase) if len(phases) > 1 else ""), quantity=quantity, phase=phase)
            for letter, quantity in _LETTERS.items()
            for phase in phases
        ] + ([submeter] if submeter else [])
        ratio = settings.grid.voltage_v / RATED_V
        full_scale, noise, offset = np.transpose(
            [np.multiply(_SENSORS[one.quantity], ratio if one.quantity == "voltage" else 1 / ratio) for one in bare]
        )
        per_code = full_scale / -_CODES.min
        self.channels = tuple(
            channel.replace(polynomial=(0.0, step), code_range=(_CODES.min, _CODES.max))
            for channel, step in zip(bare, per_code.tolist(), strict=True)
        )
        self._random = random
        self._gain = 1 / per_code
        self._noise = settings.noise * noise / per_code
        self._offset = settings.noise * offset / per_code * random.standard_normal(len(bare))
        self._inputs = list(range(len(bare)))
        if "reversed_clamp" in settings.faults:
            self._gain[len(phases)] *= -1
        if "swapped_channels" in settings.faults:
            self._inputs[0], self._inputs[len(phases)] = len(phases), 0

    def convert(self, signals: list[NDArray[np.float32]]) -> NDArray[np.int16]:
        """Return (channels, samples) of codes for each channel's true volts or amperes."""
        # Drawn in order of time, so that the noise does not depend on the block size.
        noise = self._random.standard_normal((len(signals[0]), len(signals)), np.float32)
        codes = np.empty(noise.shape, np.int16)
        for number, signal in enumerate(signals):
            level = signal * float(self._gain[number])
            level += noise[:, number] * float(self._noise[number])
            level += float(self._offset[number])
            codes[:, self._inputs[number]] = np.rint(level, out=level).clip(_CODES.min, _CODES.max, out=level)
        return codes.T
