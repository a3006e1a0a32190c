"""Detected events as the samples that a recipe's model was trained on, in constant memory."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..daq import Recording
from ..daq.dsp.polarity import Signs
from ..daq.storage.reader import Signals
from ..schemas.recipe import Recipe
from .building.candidates import kept
from .building.kinds.event_currents import LabelledEvent, cut_events, measure_events
from .building.survey import NOTHING_ON

_BLOCK_EVENTS = 64
_SOMETHING_ON = NOTHING_ON + 1


class Events(NamedTuple):
    sample: NDArray[np.int64]
    """Where each event is."""
    voltage: Signals
    """(events, phases, cycles, points), as in a dataset."""
    current: Signals


def iter_events(recording: Recording, recipe: Recipe, signs: Signs, adds: Mapping[int, bool]) -> Iterator[Events]:
    """Yield in blocks the current of each event whose two sides can be measured.

    `adds` says by sample whether an event adds its current or removes it.
    """
    # A load that never settles would be a poor training sample, but still needs a name.
    recipe = recipe.replace(cleaning=recipe.cleaning.replace(transients=False, contradictions=False))
    changes = sorted({*recording.segment_edges, *adds})
    events = [
        LabelledEvent(edges, (NOTHING_ON, _SOMETHING_ON) if adds[edges[1]] else (_SOMETHING_ON, NOTHING_ON))
        for edges in zip(changes, changes[1:], changes[2:], strict=False)
        if edges[1] in adds
    ]
    for first in range(0, len(events), _BLOCK_EVENTS):
        block = events[first : first + _BLOCK_EVENTS]
        table = measure_events(recording, block, recipe)
        if (usable := kept(table)).any():
            waveforms, _ = cut_events(recording, table[usable], signs, recipe)
            yield Events(np.array([event.edges[1] for event in block])[usable], waveforms[:, 0], waveforms[:, 1])
