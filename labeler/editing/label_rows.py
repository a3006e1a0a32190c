"""Sorting and filtering the label table, in arrays."""

from itertools import chain

import numpy as np

from .lanes import Lanes
from .tracks import LaneItem

COLUMNS = ("Appliance", "State", "Start", "Length", "Origin")


def label_rows(lanes: Lanes, wanted: str, column: int, descending: bool) -> list[LaneItem]:
    """Return the labels and scenarios whose appliance, state or origin hold every word of `wanted`.

    The word `unreviewed` finds those that are not wholly reviewed.
    """
    tracks = [lane.track for lane in lanes.editable]
    texts = [
        (lane.title.casefold(), lane.state_name(state).casefold(), origin)
        for lane in lanes.editable
        for state, origin in lane.track.kinds
    ]
    if not texts:
        return []
    firsts = np.cumsum([0, *(len(track.kinds) for track in tracks)])
    kind = np.concatenate([track.kind + first for track, first in zip(tracks, firsts, strict=False)])
    start, end = np.concatenate([track.start for track in tracks]), np.concatenate([track.end for track in tracks])
    kept = np.ones(len(kind), bool)
    for word in wanted.casefold().split():
        if word == "unreviewed":
            kept &= lanes.is_unreviewed(start, end)
        else:
            kept &= np.array([word in " ".join(text) for text in texts])[kind]
    title, state, origin = (np.unique(each, return_inverse=True)[1][kind] for each in zip(*texts, strict=True))
    order = np.lexsort([start, (title, state, start, end - start, origin)[column]])
    items = np.fromiter(chain.from_iterable(track.items for track in tracks), object, len(kind))
    return items[order[kept[order]][:: -1 if descending else 1]].tolist()
