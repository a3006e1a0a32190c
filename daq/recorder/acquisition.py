"""The thread that does nothing but read the source."""

import queue
import threading
import time

from ...schemas import InstrumentError
from ..sources.base import Block, SamplesLostError, Source

# About five seconds. Behind a full queue the instrument's own buffer fills, and its overflow becomes a gap.
_QUEUED_BLOCKS = 50
_MAX_FAULTS_IN_A_ROW = 10
_PATIENCE_S = 3.0


class Acquisition:
    """Reads a source into a bounded queue until it is stopped, the time is up or the source ends or fails."""

    def __init__(self, source: Source, seconds: float | None, stopping: threading.Event) -> None:
        self.samples = 0
        self.ended = False
        self.failure: Exception | None = None
        self._source, self._seconds, self._stopping = source, seconds, stopping
        self._queue: queue.Queue[Block | SamplesLostError | None] = queue.Queue(_QUEUED_BLOCKS)
        self._idle_s = 0.0
        threading.Thread(target=self._run, daemon=True).start()

    @property
    def is_drained(self) -> bool:
        return self._queue.empty()

    def take(self, timeout_s: float) -> Block | SamplesLostError | None:
        """Return the next block or fault, or None if there is none yet, or `ended` and there never will be."""
        try:
            item = self._queue.get(timeout=timeout_s)
        except queue.Empty:
            # An oscilloscope may wait for its trigger for an hour, which must not hold up a stop.
            self._idle_s += timeout_s * self._stopping.is_set()
            self.ended = self._idle_s > _PATIENCE_S
            return None
        self.ended, self._idle_s = item is None, 0.0
        return item

    def abandon(self) -> None:
        """Stop reading and let the source close, dropping what is queued."""
        self._stopping.set()
        while not self.ended:
            self.take(0.1)

    def _run(self) -> None:
        try:
            try:
                self._read()
            finally:
                self._source.close()
        except Exception as error:
            self.failure = error
        self._queue.put(None)

    def _read(self) -> None:
        wanted = self._seconds and max(round(self._seconds * self._source.header.sample_rate_hz), 1)
        began, faults = time.monotonic(), 0
        while not self._stopping.is_set() and self.samples != wanted:
            try:
                block = self._source.read()
            except SamplesLostError as fault:
                if (faults := faults + 1) == _MAX_FAULTS_IN_A_ROW:
                    raise InstrumentError(str(fault)) from fault
                self._queue.put(fault)
                continue
            if block is None:
                return
            if not block.codes.shape[1]:
                continue
            if block.start_ns is None and (faults or not self.samples):
                block = block._replace(start_ns=time.time_ns())  # A hole must never pass for a join.
            codes = block.codes[:, : wanted - self.samples] if wanted else block.codes
            self._queue.put(block._replace(codes=codes))
            self.samples, faults = self.samples + codes.shape[1], 0
            # Separate captures add up to little recorded time, so for them the clock on the wall counts.
            if block.start_ns is not None and self._seconds and time.monotonic() - began > self._seconds:
                return
