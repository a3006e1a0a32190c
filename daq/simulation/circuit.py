"""One phase as a circuit: the grid behind its impedance, and branches that all hang on the same socket.

Each step, backward Euler turns every branch into current = conductance x voltage + bias, which gives the
socket's voltage in closed form. All state lives in the two records, so it does not matter where a call ends.
"""

import math
from typing import Any

import numba
import numpy as np
from numpy.typing import NDArray

ELEMENT, MOTOR, RECTIFIER, PFC = range(4)

_TICK = 32  # Steps between updates of what changes slowly.
_DRIFT_HZ = 0.05
_DRIFT_OF_VOLTAGE = 0.008
_PFC_RESPONSE_S = 0.1


def _record(integers: str, floats: str) -> np.dtype[Any]:
    return np.dtype([(name, "i8") for name in integers.split()] + [(name, "f8") for name in floats.split()])


LINE = _record(
    "key step oversampling",
    "step_s frequency_hz peak_v resistance_ohm inductance_h turns emf_v voltage_v current_a mean_square_v2",
)
BRANCH = _record(
    "kind phase metered half_wave key born_step",
    "level inrush settle_s wander power_w resistance_ohm inductance_h reservoir_f filter_f saturation dead_band_v "
    "gain conductance bias coil_a reservoir_v filter_v",
)


@numba.njit(cache=True, nogil=True, error_model="numpy")
def run_phase(
    line: Any, shape: NDArray[np.float64], branches: Any, live: NDArray[np.intp], signals: NDArray[np.float32]
) -> None:
    """Fill (samples, 3) with the voltage, the current and the metered branches' current.

    `shape` is one cycle of the grid's voltage, both ends included; `live` numbers the connected branches.
    """
    per_step = 1 / line.step_s
    source_ohm = line.resistance_ohm + line.inductance_h * per_step
    first_step, turns_per_step, amplitude_v = line.step, 0.0, 0.0
    for sample in range(len(signals)):
        sum_v = sum_a = sum_metered_a = 0.0
        for _ in range(line.oversampling):
            if line.step % _TICK == 0 or line.step == first_step:
                turns_per_step, amplitude_v = _drift(line, branches, live)
            line.step += 1
            line.turns += turns_per_step
            if line.turns >= 1:
                line.turns -= 1
            place = line.turns * (len(shape) - 1)
            below = int(place)
            emf_v = amplitude_v * (shape[below] + (place - below) * (shape[below + 1] - shape[below]))
            expected_v = line.voltage_v + emf_v - line.emf_v
            conductance = bias = 0.0
            for number in live:
                branch = branches[number]
                _linearise(branch, line, expected_v, per_step)
                conductance += branch.conductance + branch.filter_f * per_step
                bias += branch.bias - branch.filter_f * per_step * branch.filter_v
            driving_v = emf_v + line.inductance_h * per_step * line.current_a - source_ohm * bias
            voltage_v = driving_v / (1 + source_ohm * conductance)
            current_a = 0.0
            for number in live:
                branch_a = _advance(branches[number], line, voltage_v, per_step)
                current_a += branch_a
                sum_metered_a += branch_a * branches[number].metered
            line.emf_v, line.voltage_v, line.current_a = emf_v, voltage_v, current_a
            line.mean_square_v2 += (voltage_v**2 - line.mean_square_v2) * (line.step_s / _PFC_RESPONSE_S)
            sum_v += voltage_v
            sum_a += current_a
        share = 1 / line.oversampling
        signals[sample, 0], signals[sample, 1], signals[sample, 2] = sum_v * share, sum_a * share, sum_metered_a * share


@numba.njit(cache=True, error_model="numpy")
def _drift(line: Any, branches: Any, live: NDArray[np.intp]) -> tuple[float, float]:
    """Set each branch's load for this tick, and return the grid's turns per step and peak voltage."""
    tick = line.step - line.step % _TICK
    time_s = tick * line.step_s
    for number in live:
        branch = branches[number]
        settled = max(tick - branch.born_step, 0) * line.step_s / branch.settle_s
        start = 1 + (branch.inrush - 1) * math.exp(-4 * settled**2) if settled < 3 else 1.0
        stray = 0.75 * _stray(branch.key, time_s / 8) + 0.25 * _stray(branch.key + 1, time_s / 0.3)
        branch.gain = branch.level * start * (1 + branch.wander * stray)
    frequency_hz = line.frequency_hz + _DRIFT_HZ * _stray(line.key, time_s / 30)
    stray = 0.9 * _stray(line.key + 1, time_s / 60) + 0.1 * _stray(line.key + 2, time_s / 2)
    return frequency_hz * line.step_s, line.peak_v * (1 + _DRIFT_OF_VOLTAGE * stray)


@numba.njit(cache=True, error_model="numpy")
def _stray(key: int, position: float) -> float:
    """Return a smooth random curve within -1 and 1, which takes a new value at each whole position."""
    whole = int(position)
    blend = (position - whole) ** 2 * (3 - 2 * (position - whole))
    return _scramble(key, whole) * (1 - blend) + _scramble(key, whole + 1) * blend


@numba.njit(cache=True, error_model="numpy")
def _scramble(key: int, index: int) -> float:
    """SplitMix64's output function, which needs no state to be carried from call to call."""
    bits = np.uint64(key) * np.uint64(0xD1342543DE82EF95) + np.uint64(index) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return float(bits >> np.uint64(11)) / 2.0**52 - 1


@numba.njit(cache=True, error_model="numpy", inline="always")
def _linearise(branch: Any, line: Any, expected_v: float, per_step: float) -> None:
    """Set the conductance and bias for this step. Diodes go by the voltage that is expected."""
    conductance = bias = 0.0
    coil_ohm = branch.inductance_h * per_step
    if branch.kind == ELEMENT:
        if expected_v > 0 or not branch.half_wave:
            conductance = branch.gain / branch.resistance_ohm
    elif branch.kind == MOTOR:
        conductance = branch.gain * (1 + branch.saturation * branch.coil_a**2) / (branch.resistance_ohm + coil_ohm)
        bias = conductance * coil_ohm * branch.coil_a
    elif branch.kind == RECTIFIER:
        sign = math.copysign(1.0, branch.coil_a or expected_v)
        back_v = branch.reservoir_v - coil_ohm * abs(branch.coil_a)
        if sign * expected_v > back_v:
            conductance = 1 / (branch.resistance_ohm + coil_ohm + line.step_s / branch.reservoir_f)
            bias = -sign * conductance * back_v
    elif abs(expected_v) > branch.dead_band_v:
        # The floor is the stage's current limit, without which it would pull a weak grid down to nothing.
        conductance = branch.gain * branch.power_w / max(line.mean_square_v2, 0.2 * line.peak_v**2)
        bias = -conductance * math.copysign(branch.dead_band_v, expected_v)
    branch.conductance, branch.bias = conductance, bias


@numba.njit(cache=True, error_model="numpy", inline="always")
def _advance(branch: Any, line: Any, voltage_v: float, per_step: float) -> float:
    """Move the branch's coil and capacitors on by one step, and return its current."""
    current_a = branch.conductance * voltage_v + branch.bias
    if branch.kind == MOTOR:
        coil_ohm = branch.inductance_h * per_step
        branch.coil_a = (voltage_v + coil_ohm * branch.coil_a) / (branch.resistance_ohm + coil_ohm)
    elif branch.kind == RECTIFIER:
        if current_a * (branch.coil_a or voltage_v) < 0:
            current_a = 0.0
        branch.coil_a = current_a
        # Below this floor the converter cannot keep its power up, and acts as a resistance.
        load_siemens = branch.gain * branch.power_w / max(branch.reservoir_v, 0.25 * line.peak_v) ** 2
        step_ohm = line.step_s / branch.reservoir_f
        branch.reservoir_v = (branch.reservoir_v + step_ohm * abs(current_a)) / (1 + step_ohm * load_siemens)
    current_a += branch.filter_f * per_step * (voltage_v - branch.filter_v)
    branch.filter_v = voltage_v
    return current_a
