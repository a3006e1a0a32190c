"""Sharing measured power among the appliances that are on."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...dataset import SampleSet
from ...dataset.appliance_power import fit_power_w
from ...schemas.run import Task

_MAX_SAMPLES = 4000
_IDLE_W = 1.5


def typical_power_w(samples: SampleSet) -> dict[str, float]:
    """Return what each class draws when on, fitted to a waveform set's training split."""
    indices = samples.indices("train")
    voltage, current, targets = samples.read(indices[:: len(indices) // _MAX_SAMPLES + 1])
    fitted = fit_power_w(targets, active_power_w(voltage, current))
    return dict(zip(samples.info.classes, fitted.round(2).tolist(), strict=True))


def active_power_w(voltage: NDArray[Any], current: NDArray[Any]) -> NDArray[np.float64]:
    """Return the sum over phases for (samples, phases, cycles, points)."""
    return np.einsum("spct,spct->s", voltage, current).astype(float) / (voltage.shape[2] * voltage.shape[3])


def unless_idle(on: NDArray[np.bool_], task: Task, watts: NDArray[Any]) -> NDArray[np.bool_]:
    """A single-label model always names a class, so its decisions are dropped where no power flows."""
    return on & (watts > _IDLE_W)[:, None] if task == "single-label" else on


def share_energy(
    first: NDArray[np.intp], end: NDArray[np.intp], typical_w: NDArray[Any], watts: NDArray[Any], seconds: NDArray[Any]
) -> NDArray[np.float64]:
    """Return the watt-hours of each period, which is on from row `first` up to `end`.

    Each period's power starts at its class's typical one and moves as far as the steps in the measured power demand.
    What was measured, less the background, is then shared in those proportions, so the parts add up.
    """
    from scipy.sparse import csr_array
    from scipy.sparse.linalg import lsqr

    edges = np.unique([0, *first, *end, len(watts)])
    duration_s = np.add.reduceat(seconds, edges[:-1])
    mean_w = np.add.reduceat(watts * seconds, edges[:-1]) / duration_s
    covered = [np.arange(*span) for span in zip(edges.searchsorted(first), edges.searchsorted(end), strict=True)]
    periods = np.repeat(np.arange(len(first)), [len(stretches) for stretches in covered])
    on = csr_array((np.ones(len(periods)), (np.concatenate(covered), periods)), (len(mean_w), len(first)))
    idle = np.repeat(on.sum(1) == 0, np.diff(edges))
    load_w = np.maximum(mean_w - (np.median(watts[idle]) if idle.any() else 0), 0)
    prior_w = np.maximum(typical_w, 1.0)
    weights = np.sqrt(duration_s) / (load_w + 10)
    change = lsqr(on * weights[:, None] * prior_w, (load_w - on @ prior_w) * weights, damp=0.1)[0]
    period_w = prior_w * np.maximum(1 + change, 0.01)
    return period_w * (on.T @ (load_w * duration_s / np.maximum(on @ period_w, 1e-9))) / 3600
