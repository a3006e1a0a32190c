"""The simulated appliances: finding them by name, and turning their parts' ratings into circuit values."""

import math
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from ...schemas import Grid, InputError, Load
from ...schemas.appliances import normalize_name
from ...schemas.load_names import named_loads
from ...schemas.simulator_catalogue import Catalogue, CorrectedRectifier, Design, Element, Motor, Part, Rectifier
from . import circuit

BUILT_IN = Path(__file__).with_name("appliances.toml")
RATED_V = 220.0


@cache
def _built_in() -> Catalogue:
    return Catalogue.load(BUILT_IN)


class Designs:
    """The built-in types, joined by those of a user's file. Names match in any letter case."""

    def __init__(self, path: Path | None = None) -> None:
        self.by_name: dict[str, Design] = _built_in().appliances
        if path:
            joined = self.by_name | Catalogue.load(path).appliances
            self.by_name = Catalogue.checked({"appliances": joined}, path).appliances

    def device(self, load: Load) -> Load:
        """Return the physical unit, which the modes of an air conditioner share."""
        return Load(self.by_name[load.appliance].mode_of or load.appliance, load.unit)

    def parts(self, load: Load) -> dict[str, Part]:
        return self._units(load.appliance)[load.unit]

    def nth_unit(self, appliance: str, number: int) -> Load:
        """Count from 0, and start again where the type has no more units."""
        names = list(self._units(appliance))
        return Load(appliance, names[number % len(names)])

    def find_unit(self, load: Load) -> Load:
        """Return the load's type and unit as the catalogue spells them, without its state."""
        appliance = _match(load.appliance, self.by_name, "appliance")
        return Load(appliance, _match(load.unit, self._units(appliance), f"{appliance} unit"))

    def find(self, load: Load) -> Load:
        unit = self.find_unit(load)
        return unit._replace(state=_match(load.state, self.by_name[unit.appliance].states, f"{unit.appliance} state"))

    def parse_units(self, texts: Iterable[str]) -> list[Load]:
        return [self.find_unit(load) for text in texts for load in named_loads(text)]

    def loads(self, unit: Load) -> list[Load]:
        return [unit._replace(state=state) for state in self.by_name[unit.appliance].states]

    def working_loads(self, unit: Load) -> list[Load]:
        """Return the unit in each state that draws current."""
        return [load for load in self.loads(unit) if self.by_name[unit.appliance].states[load.state]]

    def _units(self, appliance: str) -> dict[str, dict[str, Part]]:
        return self.by_name[self.by_name[appliance].mode_of or appliance].units


def _match(name: str, known: Iterable[str], what: str) -> str:
    spellings = {normalize_name(spelling): spelling for spelling in known}
    if normalize_name(name) not in spellings:
        raise InputError(
            f"The simulator has no {what} '{name}'; use one it has ({', '.join(spellings.values())}) "
            "or add it in a catalogue file."
        )
    return spellings[normalize_name(name)]


def branch_values(part: Part, grid: Grid, step_s: float, legs: int, wear: float) -> dict[str, float]:
    """Return fields of `circuit.BRANCH` for one of the `legs` phases over which the part spreads."""
    power_w = part.power_w / legs
    impedance_scale = (grid.voltage_v / RATED_V) ** 2 * legs
    values = {
        "inrush": part.inrush,
        "settle_s": part.settle_s,
        "wander": part.wander,
        "filter_f": part.capacitor_uf * 1e-6 / impedance_scale,
    }
    match part:
        case Element():
            return values | {"kind": circuit.ELEMENT, "resistance_ohm": grid.voltage_v**2 / power_w}
        case Motor():
            return values | _winding(part, power_w, grid, step_s, wear)
        case Rectifier():
            return values | {
                "kind": circuit.RECTIFIER,
                "power_w": power_w,
                "reservoir_f": part.reservoir_uf * 1e-6 / impedance_scale,
                "resistance_ohm": part.resistance_ohm * impedance_scale,
                "inductance_h": part.choke_mh * 1e-3 * impedance_scale,
            }
        case CorrectedRectifier():
            band = part.dead_band
            passed = 1 - 2 / math.pi * (math.asin(band) + band * math.sqrt(1 - band**2))
            dead_band_v = band * math.sqrt(2) * grid.voltage_v
            return values | {"kind": circuit.PFC, "power_w": power_w / passed, "dead_band_v": dead_band_v}


def _winding(motor: Motor, power_w: float, grid: Grid, step_s: float, wear: float) -> dict[str, float]:
    """Worn bearings take more power, less evenly, and slow the start; shorted turns add lag and saturation."""
    power_w *= 1 + 0.2 * wear
    power_factor = motor.power_factor * (1 - 0.08 * wear)
    third = motor.third_harmonic + 0.04 * wear
    # The current is x + cubic x³, for a sine x in units of its peak; sin³ = (3 sin - sin 3) / 4.
    cubic = 4 * third / (1 - 3 * third)
    impedance_ohm = grid.voltage_v**2 * power_factor / power_w * (1 + 0.75 * cubic)
    reactance_ohm = impedance_ohm * math.sqrt(1 - power_factor**2)
    radians_per_s = 2 * math.pi * grid.frequency_hz
    return {
        "kind": circuit.MOTOR,
        # Backward Euler gives a coil this much resistance of its own.
        "resistance_ohm": impedance_ohm * power_factor - reactance_ohm * radians_per_s * step_s / 2,
        "inductance_h": reactance_ohm / radians_per_s,
        "saturation": cubic * impedance_ohm**2 / (2 * grid.voltage_v**2),
        "settle_s": motor.settle_s * (1 + wear),
        "wander": motor.wander + 0.03 * wear,
    }
