"""Somebody who switches appliances at random."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...schemas import Load
from .bench import Bench

_MOST_ON = 5
_CHANCE_OF_STATE_CHANGE = 0.25


class SwitchCommand(NamedTuple):
    """The arguments of `Bench.switch`."""

    load: Load
    on: bool
    at_sample: int


def random_commands(bench: Bench) -> Iterator[SwitchCommand]:
    """Yield commands without end, one at a time, at the pace that the bench's settings give."""
    settings = bench.settings
    states: defaultdict[Load, list[Load]] = defaultdict(list)
    for load in bench.loads:
        states[bench.designs.device(load)].append(load)
    if not settings.switchings_per_minute or not states:
        return
    random = np.random.default_rng([bench.seed, 1])
    mean_gap_s = 60 / settings.switchings_per_minute
    on: dict[Load, Load] = {}
    time_s = mean_gap_s / 3
    while True:
        sample = round(time_s * settings.sample_rate_hz)
        adding = random.random() >= len(on) / min(_MOST_ON, len(states))
        devices = [device for device in states if (device not in on) == adding]
        device = devices[random.integers(len(devices))]
        others = [load for load in states[device] if load != on.get(device)]
        if adding or (others and random.random() < _CHANCE_OF_STATE_CHANGE):
            on[device] = others[random.integers(len(others))]
            yield SwitchCommand(on[device], True, sample)
        else:
            yield SwitchCommand(on.pop(device), False, sample)
        # Walking to the next switch takes time, so half of the mean gap is fixed.
        time_s += mean_gap_s / 2 * (1 + random.exponential())
