"""Mixing: sums of recorded currents, which stand in for combinations that were never recorded."""

from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from .features.fryze import conductance
from .features.phasors import phasors, synthesise
from .features.raster import Waveforms
from .sample_set import Samples, SampleSet

_POOL = 6000
_IDLE_SAMPLES = 9
_ADDED_SHARES = (0.2, 0.25, 0.25, 0.2, 0.1)  # Of samples that are offered 0, 1, 2... more appliances.
# A heating element is the same every time. Behind a rectifier, power follows the work being done, and the current's
# pulse moves with the voltage's crest. So the spreads grow with the share of the current that is harmonics.
_STEADY_GAIN, _ELECTRONIC_GAIN = 0.003, 0.15
_ELECTRONIC_SHIFT_CYCLES = 0.008
# A probe's and a converter's errors grow with their range, and repeat in every cycle.
_NOISE_HARMONICS = 30
_LEAST_NOISE, _MOST_NOISE = 2e-4, 1.5e-2


class Mixer:
    """Adds appliances to a batch, from these samples of a set and no others."""

    def __init__(self, samples: SampleSet, indices: NDArray[Any]) -> None:
        targets = samples.read_array("targets", indices)
        donors = _simplest_of_each_class(targets)
        self._counts = np.array([len(rows) for rows in donors])
        pool = indices[np.concatenate([np.zeros(0, int), *donors])]
        self._voltage, self._current, self._targets = samples.read(pool)
        _remove_background(self._current, pool, samples, indices[~targets.any(1)])
        self._siemens, self._distortion = _character(self._voltage, self._current)
        # The states of one appliance exclude each other.
        appliances = np.array([name.partition(":")[0] for name in samples.info.classes])
        self._excludes = self._targets @ (appliances[:, None] == appliances) > 0

    def __call__(self, batch: Samples, random: np.random.Generator) -> Samples:
        """Return the batch with its own voltages, each under a varied sum of currents."""
        count, current, targets = len(batch.targets), np.zeros_like(batch.current), batch.targets.copy()
        everyone = np.arange(count)
        siemens, distortion = _character(batch.voltage, batch.current)
        own = (batch.voltage, batch.current, siemens)
        _add(current, batch.voltage, everyone, everyone, *own, *_vary(distortion, random))
        added = random.choice(len(_ADDED_SHARES), count, p=_ADDED_SHARES)
        for turn in range(added.max() if len(self._counts) else 0):
            chosen = random.integers(len(self._counts), size=count)
            donors = self._counts.cumsum()[chosen] - 1 - random.integers(self._counts[chosen])
            rows = np.flatnonzero((added > turn) & ~(self._excludes[donors] & targets).any(1))
            donors, pool = donors[rows], (self._voltage, self._current, self._siemens)
            _add(current, batch.voltage, rows, donors, *pool, *_vary(self._distortion[donors], random))
            targets[rows] |= self._targets[donors]
        current += _noise(current, random)
        return Samples(batch.voltage, current, targets)


def _simplest_of_each_class(targets: NDArray[np.uint8]) -> list[NDArray[np.intp]]:
    """Return, for each class that occurs, an even draw of its rows with the fewest other appliances on."""
    loads, each = targets.sum(1), max(_POOL // targets.shape[1], 1)
    simplest = (np.flatnonzero(on & (loads == loads[on].min())) for on in targets.T == 1 if on.any())
    return [rows[:: -(-len(rows) // each)] for rows in simplest]


def _remove_background(current: Waveforms, indices: NDArray[Any], samples: SampleSet, idle: NDArray[Any]) -> None:
    """Subtract what flows with nothing on, in the same recording or else the same house and day.

    The sample that the currents are added to has its own background, which a sum must hold only once.
    """
    left = np.ones(len(indices), bool)
    for groups in (samples.column("recording"), samples.column("house") + "\n" + samples.column("day")):
        ours, theirs = groups[indices], groups[idle]
        for group in np.intersect1d(ours[left], theirs):
            rows, quiet = left & (ours == group), idle[theirs == group]
            cycles = samples.read_array("current", quiet[:: -(-len(quiet) // _IDLE_SAMPLES)]).mean(2, keepdims=True)
            current[rows] -= np.median(cycles, 0)
            left &= ~rows


def _character(voltage: Waveforms, current: Waveforms) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Return each phase's conductance, and the share of each current's square that is not its fundamental."""
    voltage, current = voltage.mean(2), current.mean(2)
    fundamental = np.square(np.abs(phasors(current, 1)[..., 1])).sum(1)
    distortion = np.clip(1 - fundamental / np.maximum(current.var(-1).sum(1), 1e-12), 0, 1)
    return conductance(voltage, current)[..., 0], distortion


def _vary(distortion: NDArray[Any], random: np.random.Generator) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return a gain and a shift in cycles for each current."""
    gain = np.exp(random.normal(0, _STEADY_GAIN + _ELECTRONIC_GAIN * distortion))
    return gain, random.normal(0, _ELECTRONIC_SHIFT_CYCLES * distortion)


def _noise(current: Waveforms, random: np.random.Generator) -> Waveforms:
    rms_a = np.sqrt(np.square(current[:, :, :1]).mean(-1, keepdims=True))
    level_a = rms_a * np.exp(random.uniform(np.log(_LEAST_NOISE), np.log(_MOST_NOISE), (len(current), 1, 1, 1)))
    unit = random.standard_normal((*rms_a.shape[:3], 2 + 2 * _NOISE_HARMONICS)).view(complex)
    return synthesise(unit * level_a / np.sqrt(np.arange(1 + _NOISE_HARMONICS).clip(1)), current.shape[-1])


@njit(cache=True, nogil=True, fastmath=True)
def _add(
    total: Waveforms,
    grid: Waveforms,
    rows: NDArray[np.intp],
    donors: NDArray[np.intp],
    voltage: Waveforms,
    current: Waveforms,
    siemens: NDArray[np.float32],
    gains: NDArray[np.float64],
    shifts: NDArray[np.float64],
) -> None:
    """Add to `rows` of `total` what `donors` would draw from the voltage `grid`: the resistive part follows it."""
    _, phases, cycles, points = total.shape
    ring = np.empty(2 * points + 1, np.float32)
    for number in range(len(rows)):
        row, donor, gain = rows[number], donors[number], np.float32(gains[number])
        position = shifts[number] % 1 * points
        whole, fraction = int(position), np.float32(position % 1)
        for phase in range(phases):
            for cycle in range(cycles):
                drawn, sum_ = current[donor, phase, cycle], total[row, phase, cycle]
                then, now = voltage[donor, phase, cycle], grid[row, phase, cycle]
                for point in range(points):
                    ring[point] = ring[points + point] = drawn[point]
                ring[-1] = drawn[0]
                early, late = ring[whole:], ring[whole + 1 :]
                for point in range(points):
                    shifted = early[point] + fraction * (late[point] - early[point])
                    sum_[point] += gain * (shifted + siemens[donor, phase] * (now[point] - then[point]))
