"""How far off the watts are when status is turned into power."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...dataset import SampleSet
from ...schemas.low_rate import LowRate
from ...schemas.run import UNKNOWN


def energy_errors(
    samples: SampleSet, indices: NDArray[Any], decisions: NDArray[np.bool_]
) -> dict[str, dict[str, float]]:
    """Return by class the mean absolute error in watts, and the signed error in energy as a share of the true one.

    An appliance that is on is taken to draw its mean on-power in the training split, never that of the scored house.
    Beside the error of these decisions stand those of always saying off, and of the true status.
    """
    on_power_w = (samples.info.recipe.low_rate or LowRate()).on_power_w
    submeters, targets = samples.read_array("submeters", indices), samples.read_array("targets", indices)
    errors: dict[str, dict[str, float]] = {}
    for number, name in enumerate(samples.info.classes):
        known = np.isfinite(submeters[:, number]) & (targets[:, number] != UNKNOWN)
        true_w, said = submeters[:, number][known].astype(float), decisions[:, number][known]
        if name in on_power_w and len(true_w):
            statuses = {"mae_w": said, "mae_always_off_w": 0, "mae_perfect_status_w": targets[:, number][known] == 1}
            for metric, on in statuses.items():
                errors.setdefault(metric, {})[name] = float(np.abs(on * on_power_w[name] - true_w).mean())
            if true_w.any():
                errors.setdefault("sae", {})[name] = float(said.sum() * on_power_w[name] / true_w.sum() - 1)
    return errors


def mae_notes(errors: Mapping[str, Mapping[str, float]]) -> list[str]:
    """Return a warning if some class's MAE is worse than that of predicting 0 W."""
    worse = [name for name, off_w in errors.get("mae_always_off_w", {}).items() if errors["mae_w"][name] > off_w]
    if not worse:
        return []
    return [
        f"The MAE of {', '.join(worse)} is worse than always predicting 0 W. Watts are status times one mean power, "
        "so even a perfect status has the MAE shown beside it. Judge this model by F1 and SAE."
    ]
