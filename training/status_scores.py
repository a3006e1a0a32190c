"""How far off the watts are when status is turned into power."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..dataset import SampleSet
from ..schemas.low_rate import LowRate
from ..schemas.run import UNKNOWN


def energy_errors(
    samples: SampleSet, indices: NDArray[Any], decisions: NDArray[np.bool_]
) -> dict[str, dict[str, float]]:
    """Return by class the mean absolute error in watts, and the signed error in energy as a share of the true one.

    An appliance that is on is taken to draw its mean on-power in the training split, never that of the scored house.
    """
    on_power_w = (samples.info.recipe.low_rate or LowRate()).on_power_w
    submeters = samples.read_array("submeters", indices)
    known = np.isfinite(submeters) & (samples.read_array("targets", indices) != UNKNOWN)
    errors: dict[str, dict[str, float]] = {}
    for number, name in enumerate(samples.info.classes):
        true_w = submeters[:, number][known[:, number]].astype(float)
        if name in on_power_w and len(true_w):
            errors_w = decisions[:, number][known[:, number]] * on_power_w[name] - true_w
            errors.setdefault("mae_w", {})[name] = float(np.abs(errors_w).mean())
            if true_w.any():
                errors.setdefault("sae", {})[name] = float(errors_w.sum() / true_w.sum())
    return errors
