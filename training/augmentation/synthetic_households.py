"""Training windows of synthetic households, put together from the recorded ones.

Power adds up, so a sub-metered appliance can be taken out of the aggregate and another put in its place. Another
machine of the same type runs the same stages, but each for another time, and with another heater and motor.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray

from ...daq.storage.reader import Signals
from ...dataset.features.power import LENGTH
from ...dataset.preprocessing.status import StatusArray
from ...dataset.sample_set import PowerSamples, SampleSet
from ...dataset.set_file import Numbers
from ...schemas.low_rate import MARGIN_STEPS, STEPS, LowRate
from ...schemas.run import UNKNOWN
from .distractors import distractor_w

_HEATING_W = 700.0
_LONGEST_REST_STEPS = 2 * LENGTH
_LONGEST_RUN_STEPS = 4 * LENGTH
# The least and the most that each is multiplied by; 1 is the likeliest.
_HEATER, _MOTOR, _BACKGROUND = (0.6, 1.5), (0.4, 2.5), (0.5, 2.0)
_PACE, _HEATING_TIME, _STAGE_TIME, _END_STAGE_TIME = (0.55, 1.4), (0.4, 1.9), (0.4, 2.2), (0.12, 1.6)

_PowerWindow = tuple[Signals, Signals, StatusArray, float]
"""The aggregate, the sub-meters, their status, and the time of the first target."""


class PowerActivation(NamedTuple):
    watts: Signals
    stage_edges: Numbers
    """Where heating begins or ends, between 0 and the length."""
    rest_steps: int
    """Until the next activation."""


class Households:
    """Replaces a batch by windows cut anywhere in the training time, of which `invented_share` are made anew."""

    def __init__(self, samples: SampleSet[PowerSamples], training: Numbers, invented_share: float) -> None:
        low_rate = samples.info.recipe.low_rate_settings
        self._classes, self._invented_share = samples.info.classes, invented_share
        self._edges_min = np.arange(LENGTH + 1) * low_rate.chosen_step_s / 60
        recorded = samples.read(training)
        self._aggregate, self._submeters, self._status, self._time_s = _timeline(recorded, low_rate)
        self._known_steps = np.flatnonzero((self._status != UNKNOWN).any(0))
        self._activations = [_activations(*one) for one in zip(self._submeters, self._status, strict=True)]

    def __call__(self, batch: PowerSamples, random: Generator) -> PowerSamples:
        """A window's `start_s` is that of the recorded time that it was made from."""
        windows = [self._window(random) for _ in batch.aggregate]
        aggregate, submeters, status, start_s = map(np.stack, zip(*windows, strict=True))
        core = np.s_[..., MARGIN_STEPS:-MARGIN_STEPS]
        return PowerSamples(aggregate, submeters[core], start_s, status[core])

    def _crop(self, random: Generator, pace: float = 1.0) -> _PowerWindow:
        place, known = random.integers(MARGIN_STEPS, LENGTH - MARGIN_STEPS), random.choice(self._known_steps)
        steps = (known + ((np.arange(LENGTH) - place) * pace).round().astype(np.intp)).clip(0, len(self._aggregate) - 1)
        start_s = self._time_s[known] - 60 * self._edges_min[place - MARGIN_STEPS]
        return self._aggregate[steps], self._submeters[:, steps], self._status[:, steps], start_s

    def _window(self, random: Generator) -> _PowerWindow:
        if random.random() >= self._invented_share or not any(self._activations):
            return self._crop(random)
        aggregate, submeters, status, start_s = self._crop(random, _factor(_BACKGROUND, random))
        metered = np.isfinite(submeters)
        if not metered.any():
            return self._crop(random)
        aggregate = _background(aggregate, submeters) * float(_factor(_BACKGROUND, random))
        if random.random() < 0.3:
            others, theirs, *_ = self._crop(random, _factor(_BACKGROUND, random))
            # An appliance with no meter is still in that background, and would be called off.
            if np.isfinite(theirs[(status != UNKNOWN).any(1)]).all():
                aggregate += _background(others, theirs) * random.uniform(0.3, 1)
        for number in np.flatnonzero(metered.any(1)):
            watts, on = _usage(self._activations[number], random)
            aggregate += watts
            submeters[number], status[number] = np.where(metered[number], [watts, on], [[np.nan], [UNKNOWN]])
        known = [name for name, own in zip(self._classes, status, strict=True) if (own != UNKNOWN).any()]
        return aggregate + distractor_w(self._edges_min, known, random).astype(np.float32), submeters, status, start_s


def _timeline(samples: PowerSamples, low_rate: LowRate) -> tuple[Signals, Signals, StatusArray, NDArray[np.float64]]:
    """Join the training samples' own steps, with a gap wherever they do not follow each other, and at both ends."""
    (aggregate, submeters, start_s, targets), context = samples, low_rate.context_steps
    # Where two samples follow each other, the first one's context is the start of the second.
    ahead, next_start = aggregate[:-1, -context:], aggregate[1:, context : 2 * context]
    follows = ((ahead == next_start) | np.isnan(ahead) & np.isnan(next_start)).all(1)
    gaps = np.repeat(np.flatnonzero([True, *~follows, True]) * STEPS, 2 * MARGIN_STEPS)
    return (
        np.insert(aggregate[:, context:-context].ravel(), gaps, np.nan),
        np.insert(np.concatenate(submeters, 1), gaps, np.nan, 1),
        np.insert(np.concatenate(targets, 1), gaps, UNKNOWN, 1),
        np.insert((start_s[:, None] + np.arange(STEPS) * low_rate.chosen_step_s).ravel(), gaps, np.nan),
    )


def _activations(watts: Signals, status: StatusArray) -> list[PowerActivation]:
    """Return the runs that were metered from start to end, or if there are none, those that a gap cut."""
    starts, ends = np.flatnonzero(np.diff((status == 1) & np.isfinite(watts), prepend=False)).reshape(-1, 2).T
    rests = np.minimum(np.append(starts[1:], len(watts)) - ends, _LONGEST_REST_STEPS)
    whole = (status[starts - 1] == 0) & (status[ends] == 0)
    activations = []
    for start, end, rest in np.column_stack([starts, ends, rests])[whole | ~whole.any()].tolist():
        own = watts[start:end][:_LONGEST_RUN_STEPS]
        changes = np.flatnonzero(np.diff(own > _HEATING_W)) + 1
        activations.append(PowerActivation(own, np.array([0, *changes, len(own)]), rest))
    return activations


def _background(aggregate: Signals, submeters: Signals) -> Signals:
    # The meters do not read at the same moments, which would leave dips below the base load.
    return np.maximum(aggregate - np.nansum(submeters, 0), np.nanmin(aggregate))


def _usage(activations: list[PowerActivation], random: Generator) -> NDArray[np.float32]:
    """Return the watts and status of another machine, which is used about as often, and at least now and then."""
    usage = np.zeros((2, LENGTH), np.float32)
    if not activations:
        return usage
    heater, motor, pace = _factor((_HEATER, _MOTOR, _PACE), random)
    number, position = int(random.integers(len(activations))), None
    while position is None or position < LENGTH:
        activation = activations[number % len(activations)]
        watts = _other_programme(activation, pace, random)
        period = len(watts) + 1 + int(activation.rest_steps * pace * _factor(_STAGE_TIME, random))
        if position is None:
            position = -int(random.integers(period))
        seen = watts[max(-position, 0) : LENGTH - position]
        span = slice(max(position, 0), max(position, 0) + len(seen))
        usage[0, span], usage[1, span] = seen * np.where(seen > _HEATING_W, heater, motor), 1
        number, position = number + 1, position + period
    return usage


def _other_programme(activation: PowerActivation, pace: float, random: Generator) -> Signals:
    """Run each stage for another time. A programme that heats more than twice may skip some of it."""
    edges = activation.stage_edges
    heats = activation.watts[edges[:-1]] > _HEATING_W
    ranges = np.where(heats[:, None], _HEATING_TIME, _STAGE_TIME)
    if heats.any():  # Programmes differ most in how long they soak at the start, and rinse or dry at the end.
        ranges[[0, -1]] = np.where(heats[[0, -1], None], _HEATING_TIME, _END_STAGE_TIME)
    lengths = np.diff(edges) * np.where(heats, 1, pace) * _factor(ranges, random)
    spare = random.permutation(np.flatnonzero(heats))[2:]
    skipped = spare[random.random(len(spare)) < 0.5]
    lengths[skipped] = lengths[np.maximum(skipped - 1, 0)] = 0
    stretched = np.append(0, np.cumsum(lengths))
    moments = (np.arange(max(round(stretched[-1]), 1)) + random.random()).clip(max=stretched[-1] * 0.9999)
    return activation.watts[np.interp(moments, stretched, edges).astype(np.intp)]


def _factor(ranges: ArrayLike, random: Generator) -> Any:
    low, high = np.log(ranges).T
    return np.exp(random.triangular(low, 0, high))
