"""A source whose every code tells its own position, and that fails as it is told to."""

import numpy as np
from signals import CHANNELS

from nilmlab.daq.recorder.messages import RecordingJob
from nilmlab.daq.recorder.session import RecordingSession
from nilmlab.daq.sources.base import Block
from nilmlab.schemas import RecordingHeader, Rig

RATE_HZ = 1000.0
BLOCK = 100
START_NS = 1_700_000_000 * 10**9


def counted(start, end):
    return np.array([np.arange(start, end), -np.arange(start, end)], np.int32)


class CountingSource:
    """`script` holds numbers of blocks to give, errors to raise (each loses one block) and things to call."""

    def __init__(self, *script):
        self.header = RecordingHeader(sample_rate_hz=RATE_HZ, channels=CHANNELS, dtype="int32")
        self.closed = False
        self._items = iter([one for item in script for one in ([None] * item if isinstance(item, int) else [item])])
        self._position = 0

    def read(self):
        for item in self._items:
            if callable(item):
                item()
                continue
            self._position += BLOCK
            if item:
                raise item
            return Block(counted(self._position - BLOCK, self._position), START_NS if self._position == BLOCK else None)
        return None

    def close(self):
        self.closed = True


def session_of(lab, source, **job):
    return RecordingSession(RecordingJob(**{"lab": lab, "rig": Rig(), "name": "run"} | job), lambda _: source)


def run_session(lab, source, **job):
    """Record in this process, and return the last status."""
    session = session_of(lab, source, **job)
    session.run()
    return session.status
