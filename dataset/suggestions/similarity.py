"""How far apart two loads' signatures are."""

from typing import Any

import numpy as np

from ...daq.dsp.step_detection import Signatures, size_va

_SAME = 2.0  # Signatures within this distance form a group.


def distance(first: Signatures, second: Signatures, noise_va: Any = 0.0) -> Any:
    """Return the difference in units of what one appliance varies by, so that about 1 means the same load.

    Electronic loads, known by their harmonics, vary in size far more than in shape. Arrays broadcast.
    """
    first_va, second_va = size_va(first) + 1e-6, size_va(second) + 1e-6
    mean_va = np.sqrt(first_va * second_va)
    distortion = np.minimum(size_va(first[..., 1:]) / first_va, size_va(second[..., 1:]) / second_va)
    floor_va = 1 + noise_va
    in_size = (first_va - second_va) / ((0.025 + 0.2 * distortion) * mean_va + floor_va)
    in_shape = shape_distance(first, second) * mean_va / ((0.025 + 0.12 * distortion) * mean_va + floor_va)
    return np.sqrt(in_size**2 + in_shape**2)


def shape_distance(first: Signatures, second: Signatures) -> Any:
    """Return the difference in waveform alone: 0 for the same shape at any size, up to 2."""
    cosine = np.vecdot(first, second).real.sum(-1) / (size_va(first) * size_va(second) + 1e-12)
    return np.sqrt(np.maximum(2 - 2 * cosine, 0))


def cluster_signatures(signatures: Signatures, noise_va: np.ndarray) -> np.ndarray:
    """Return a cluster number for each signature. Clusters grow from their least noisy members."""
    clusters = np.full(len(signatures), -1)
    nearest = np.full(len(signatures), _SAME)
    for seed in np.argsort(noise_va, kind="stable").tolist():
        if clusters[seed] < 0:
            near = (clusters < 0) & (distance(signatures, signatures[seed], noise_va) < _SAME / 2)
            distances = distance(signatures, signatures[near].mean(0), noise_va)
            distances[seed] = 0
            clusters[distances < nearest] = seed
            nearest = np.minimum(nearest, distances)
    return clusters


def medoid(signatures: Signatures) -> Signatures:
    """Return the one nearest to all others, which a few wrong labels do not move."""
    some = signatures[:: len(signatures) // 200 + 1]
    return some[distance(some, some[:, None]).sum(0).argmin()]
