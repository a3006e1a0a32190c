"""One sample of a dataset as lines to plot."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .features.harmonics import phasors
from .sample_set import SampleSet

_HARMONICS = 25


class Curves(NamedTuple):
    x_label: str
    y_label: str
    x: NDArray[Any]
    """A row for each line, or one for all."""
    lines: dict[str, NDArray[Any]]


def curves_of_sample(samples: SampleSet, index: int) -> list[Curves]:
    """Return the lines of each plot that shows the sample with this number."""
    info = samples.info
    if not samples.kind.has_waveforms:
        watts = {name: samples.read_array(name, [index])[0].astype(float) for name in ("aggregate", "submeters")}
        aggregate, submeters = np.arange(watts["aggregate"].shape[-1]), np.arange(watts["submeters"].shape[-1])
        submeters += (len(aggregate) - len(submeters)) // 2
        return [
            Curves("Time (steps)", "Mains (W)", aggregate[None], {"mains": watts["aggregate"]}),
            Curves(
                "Time (steps)",
                "Appliances (W)",
                submeters[None],
                dict(zip(info.classes, watts["submeters"], strict=True)),
            ),
        ]
    voltage, current = (samples.read_array(name, [index])[0] for name in ("voltage", "current"))
    volts, amperes = voltage.reshape(info.phases, -1), current.reshape(info.phases, -1)
    time_ms = np.arange(volts.shape[1])[None] * 1000 / (info.points_per_cycle * info.frequency_hz)
    harmonics = np.abs(phasors(current.mean(1)[None], _HARMONICS))[0]
    # Each harmonic is a stem: up from zero and back.
    stems = (harmonics[..., None] * [0, 1, 0]).reshape(info.phases, -1)

    def by_phase(rows: NDArray[Any]) -> dict[str, NDArray[Any]]:
        return {f"phase {number}": values for number, values in enumerate(rows, 1)}

    return [
        Curves("Time (ms)", "Voltage (V)", time_ms, by_phase(volts)),
        Curves("Time (ms)", "Current (A)", time_ms, by_phase(amperes)),
        Curves("Voltage (V)", "Current (A)", volts, by_phase(amperes)),
        Curves("Harmonic (number)", "Current (A RMS)", np.arange(harmonics.shape[1]).repeat(3)[None], by_phase(stems)),
    ]
