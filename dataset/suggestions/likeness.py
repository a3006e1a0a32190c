"""How far apart two loads' signatures are."""

from typing import Any

import numpy as np

from ...daq.steps import Signatures, size_va


def distance(first: Signatures, second: Signatures, noise_va: Any = 0.0) -> Any:
    """Return the difference in units of what one appliance varies by, so that about 1 is a match.

    Electronic loads, known by their harmonics, vary in size far more than in shape. Arrays broadcast.
    """
    first_va, second_va = size_va(first) + 1e-6, size_va(second) + 1e-6
    mean_va = np.sqrt(first_va * second_va)
    distortion = np.minimum(size_va(first[..., 1:]) / first_va, size_va(second[..., 1:]) / second_va)
    floor_va = 1 + noise_va
    in_size = np.abs(first_va - second_va) / ((0.025 + 0.2 * distortion) * mean_va + floor_va)
    turn = size_va(first / first_va[..., None, None] - second / second_va[..., None, None])
    in_shape = turn * mean_va / ((0.025 + 0.12 * distortion) * mean_va + floor_va)
    return np.hypot(in_size, in_shape)
