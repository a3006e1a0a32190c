"""The grid on the simulated day."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...schemas.simulator import Harmonics, SimulatedSettings
from .circuit import LINE

_MIN_STEP_RATE_HZ = 11_000  # A rectifier's pulse lasts about a millisecond, and needs ten steps.
_SHAPE_POINTS = 2048
_LEVEL_SPREAD = 0.02
_UNBALANCE = 0.005
# By order, the range of percent and of degrees in the AKU-RLI and HFHAD-C recordings.
_USUAL_HARMONICS = {
    3: ((0.3, 1.5), (50, 110)),
    5: ((0.6, 2.3), (-165, 0)),
    7: ((0.4, 1.4), (25, 110)),
    9: ((0.1, 0.4), (-180, 180)),
    11: ((0.2, 0.7), (-180, 180)),
}


def draw_lines(settings: SimulatedSettings, random: np.random.Generator) -> Any:
    """Return one `circuit.LINE` for each phase."""
    grid = settings.grid
    lines = np.zeros(grid.phases, LINE)
    lines["key"] = random.integers(2**62)
    lines["oversampling"] = math.ceil(_MIN_STEP_RATE_HZ / settings.sample_rate_hz)
    lines["step_s"] = 1 / (settings.sample_rate_hz * lines["oversampling"])
    lines["frequency_hz"] = grid.frequency_hz
    level = 1 + _LEVEL_SPREAD * random.uniform(-1, 1) + _UNBALANCE * random.uniform(-1, 1, grid.phases)
    lines["peak_v"] = math.sqrt(2) * grid.voltage_v * level
    lines["mean_square_v2"] = lines["peak_v"] ** 2 / 2
    lines["resistance_ohm"] = settings.source_resistance_ohm
    lines["inductance_h"] = settings.source_inductance_mh * 1e-3
    lines["turns"] = (random.random() - np.arange(grid.phases) / 3) % 1
    return lines


def draw_shape(harmonics: Harmonics | None, random: np.random.Generator) -> NDArray[np.float64]:
    """Return one cycle of the voltage, both ends included, with a fundamental of peak 1."""
    if harmonics is None:
        harmonics = {
            order: (random.uniform(*percent), random.uniform(*degrees))
            for order, (percent, degrees) in _USUAL_HARMONICS.items()
        }
    angle = np.linspace(0, 2 * np.pi, _SHAPE_POINTS + 1)
    shape = np.sin(angle)
    for order, (percent, degrees) in harmonics.items():
        shape += percent / 100 * np.sin(order * angle + math.radians(degrees))
    return shape
