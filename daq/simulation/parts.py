"""From a part's rating to the values of its branch in the circuit."""

import math

from ...schemas import Grid
from ...schemas.simulator_catalogue import CorrectedRectifier, Element, Motor, Part, Rectifier
from . import circuit

RATED_V = 220.0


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
