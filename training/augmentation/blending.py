"""Blending: new samples on the lines between similar samples with the same targets (as in SMOTE)."""

import numpy as np

from ...dataset.sample_set import Samples

_NEIGHBOURS = 5
_PARTNERS = 2
_MEAN_STEP, _STEP_SPREAD = 0.25, 0.4  # Of the way to a partner; a negative step leads away from it.


def blend(pool: Samples, batch: Samples, random: np.random.Generator) -> Samples:
    """Move each sample towards or away from some of its nearest in `pool`, a small set held in memory."""
    ours, theirs = (samples.current.mean(2).reshape(len(samples.current), -1) for samples in (batch, pool))
    alike = (batch.targets[:, None] == pool.targets).all(2)
    distances = np.where(alike, np.square(ours[:, None] - theirs).sum(2), np.inf)
    nearest, rows = np.argsort(distances)[:, :_NEIGHBOURS], np.arange(len(ours))
    voltage, current = batch.voltage.copy(), batch.current.copy()
    for _ in range(_PARTNERS):
        partners = nearest[rows, random.integers(nearest.shape[1], size=len(rows))]
        steps = (random.normal(_MEAN_STEP, _STEP_SPREAD, len(rows)) * alike[rows, partners]).reshape(-1, 1, 1, 1)
        voltage += steps * (pool.voltage[partners] - batch.voltage)
        current += steps * (pool.current[partners] - batch.current)
    return Samples(voltage, current, batch.targets)
