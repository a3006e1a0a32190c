"""Detected switchings as the events that a recipe's model was trained on, in constant memory."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..daq import Recording
from ..daq.recording import Signals
from ..daq.switchings import Switching
from ..schemas.recipe import Recipe
from .building.candidates import kept
from .building.event_currents import Event, cut_events, measure_events
from .building.survey import NOTHING_ON
from .polarity import recording_signs

_BLOCK_EVENTS = 64
_SOMETHING_ON = NOTHING_ON + 1


class Events(NamedTuple):
    sample: NDArray[np.int64]
    """Of each one's switching."""
    voltage: Signals
    """(events, phases, cycles, points), as in a dataset."""
    current: Signals


def iter_events(recording: Recording, recipe: Recipe, switchings: Sequence[Switching]) -> Iterator[Events]:
    """Yield in blocks the current that each switching added or removed, where both its sides can be measured."""
    # A load that never settles would be a poor lesson, but still needs a name.
    recipe = recipe.replace(cleaning=recipe.cleaning.replace(transients=False, contradictions=False))
    signs = recording_signs(recording.path)
    changes = sorted([*recording.segment_edges, *(switching.sample for switching in switchings)])

    def event(switching: Switching) -> Event:
        place, targets = bisect_left(changes, switching.sample), (NOTHING_ON, _SOMETHING_ON)
        edges = (changes[place - 1], switching.sample, changes[place + 1])
        return Event(edges, targets if switching.delta_w > 0 else targets[::-1])

    for first in range(0, len(switchings), _BLOCK_EVENTS):
        block = switchings[first : first + _BLOCK_EVENTS]
        table = measure_events(recording, [event(switching) for switching in block], recipe)
        if (usable := kept(table)).any():
            waveforms, _ = cut_events(recording, table[usable], signs, recipe)
            yield Events(np.array([each.sample for each in block])[usable], waveforms[:, 0], waveforms[:, 1])
