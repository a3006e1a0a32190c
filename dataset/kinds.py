"""The kinds of dataset: what a sample of each holds, and what else differs between them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..schemas.recipe import Kind
from ..schemas.run import Task


class Samples(NamedTuple):
    """The samples of a `windows` or `events` set.

    Attributes
    ----------
    voltage, current : ndarray of shape (samples, phases, cycles, points)
        In volts and amperes.
    targets : ndarray of shape (samples, classes)
        1 where the class is on.
    """

    voltage: NDArray[np.float32]
    current: NDArray[np.float32]
    targets: NDArray[np.uint8]

    def __repr__(self) -> str:
        return _shapes(self)


class PowerSamples(NamedTuple):
    """The samples of a `low-rate` set. Watts are NaN where there is no reading.

    Attributes
    ----------
    aggregate : ndarray of shape (samples, steps)
        The mains in watts, with the recipe's `context_steps` more on each side.
    submeters : ndarray of shape (samples, classes, steps)
        In watts.
    start_s : ndarray of shape (samples,)
        The first target's time since 1970, UTC; NaN where the recording does not say.
    targets : ndarray of shape (samples, classes, steps)
        1 for on, 0 for off, 255 for unknown.
    """

    aggregate: NDArray[np.float32]
    submeters: NDArray[np.float32]
    start_s: NDArray[np.float64]
    targets: NDArray[np.uint8]

    def __repr__(self) -> str:
        return _shapes(self)


def _shapes(samples: Samples | PowerSamples) -> str:
    arrays = ", ".join(f"{name} {tuple(np.shape(array))}" for name, array in samples._asdict().items())
    return f"<{type(samples).__name__}: {arrays}>"


@dataclass(frozen=True)
class DatasetKind:
    """What differs between kinds. Other code asks for one of these properties, and does not compare names."""

    name: Kind
    layout: type[Samples] | type[PowerSamples]
    task: Task
    """What its targets are. Of a multi-label set, a model may also learn from the samples of one appliance."""
    builder: str
    """The module in `building.kinds` whose `find_samples(job, survey)` a build calls."""
    baseline_inputs: tuple[str, str] = ("current harmonics", "voltage and sensor offsets")
    """What the forest and the control see."""

    @property
    def has_waveforms(self) -> bool:
        """Whether a sample is voltage and current with control values, and not a sequence of power readings."""
        return self.layout is Samples

    @property
    def is_multi_label(self) -> bool:
        """Whether a sample shows all that is on at one moment, which may be nothing."""
        return self.task == "multi-label"


WINDOWS = DatasetKind("windows", Samples, "multi-label", "windows")
EVENTS = DatasetKind("events", Samples, "single-label", "events")
LOW_RATE = DatasetKind(
    "low-rate", PowerSamples, "status", "low_rate.sequences", ("rolling statistics of power", "the hour of the day")
)
KINDS: dict[Kind, DatasetKind] = {kind.name: kind for kind in (WINDOWS, EVENTS, LOW_RATE)}
