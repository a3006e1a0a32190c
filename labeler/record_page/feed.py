"""Measuring a live signal off the interface thread."""

import time
from collections import deque
from collections.abc import Callable, Generator
from contextlib import closing
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...daq import Signals, Snapshot
from ...daq.wiring import WiringReport, inspect
from ...schemas import Grid, Progress
from ..app.jobs import Job

SNAPSHOT_S = 0.3  # As much as the recorder commits at once, so that no clipped sample is passed over.


class Frame(NamedTuple):
    """All that the live view draws of one snapshot."""

    taken_at: float
    """By `time.monotonic`."""
    snapshot: Snapshot
    report: WiringReport
    seconds: NDArray[np.float64]
    waveforms: Signals


class LiveFeed:
    """Turns snapshots into frames until it is stopped. Frames that nobody takes in time are dropped."""

    def __init__(self, watch: Callable[[float, Progress], Generator[Snapshot, None, None]], grid: Grid) -> None:
        self._frames: deque[Frame] = deque(maxlen=8)
        self.is_stopping = False

        def work(progress: Progress) -> None:
            with closing(watch(SNAPSHOT_S, progress)) as snapshots:
                for snapshot in snapshots:
                    report = inspect(snapshot, grid)
                    self._frames.append(Frame(time.monotonic(), snapshot, report, *snapshot.last_cycles()))

        self.job = Job("Live view", work, disposable=True)

    def stop(self) -> None:
        """The job's `ended` comes once the instrument or the file is free."""
        self.is_stopping = True
        self.job.cancel()

    def take(self) -> list[Frame]:
        return [self._frames.popleft() for _ in range(len(self._frames))]
