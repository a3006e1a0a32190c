"""What each class draws when it is on, from the total power alone."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray


def fit_power_w(on: NDArray[Any], total_w: NDArray[Any], trust: ArrayLike = 1.0) -> NDArray[np.float64]:
    """Return each class's mean watts, given (readings, classes) of what is on. The background is no class's.

    Errors are weighed against each combination's mean power, so that a kettle's variation does not drown a lamp.
    Against a reading's own power, keeping warm would count for far more than boiling.
    """
    from scipy.optimize import nnls

    if not len(on):
        return np.zeros(on.shape[1])
    combinations, numbers = np.unique(on, axis=0, return_inverse=True)
    trust = np.broadcast_to(trust, len(on))
    readings = np.bincount(numbers, trust)
    mean_w = np.bincount(numbers, trust * total_w) / readings
    weights = np.sqrt(readings) / (np.abs(mean_w) + 10)
    terms = np.column_stack([combinations, np.ones(len(combinations))])
    # A background that cannot be told from the classes, as where one is always on, is taken as none.
    terms[:, -1] = np.linalg.matrix_rank(terms) > np.linalg.matrix_rank(terms[:, :-1])
    return nnls(terms * weights[:, None], mean_w * weights)[0][:-1]
