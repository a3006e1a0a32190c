"""The samples that edges snap to and that the cursor jumps between."""

from collections.abc import Collection, Iterable

import numpy as np

from .lanes import Lanes


class SnapPoints:
    """Detected events, and the edges of labels, scenarios, reviewed spans and segments."""

    def __init__(self, lanes: Lanes, events: Iterable[int], segment_edges: Iterable[int]) -> None:
        edges = [edge for lane in lanes.by_key.values() for edge in (lane.track.start, lane.track.end)]
        self._fixed = {*events, *segment_edges}
        self._samples = np.sort(np.concatenate([np.fromiter(self._fixed, np.int64), *edges]))

    def nearest(self, sample: int, within: float, own: Collection[int] = ()) -> int | None:
        """`own` are the edges of what is being dragged, which would otherwise hold it in place."""
        index = int(np.searchsorted(self._samples, sample))
        near = self._samples[max(index - 3, 0) : index + 3].tolist()
        near = [mark for mark in near if abs(mark - sample) <= within and (mark not in own or mark in self._fixed)]
        return min(near, key=lambda mark: abs(mark - sample), default=None)

    def beside(self, sample: int, direction: int) -> int:
        """Return the next snap point to the right (1) or to the left (-1), or the last one that way."""
        index = np.searchsorted(self._samples, sample + (direction > 0)) - (direction < 0)
        return int(self._samples[np.clip(index, 0, len(self._samples) - 1)])
