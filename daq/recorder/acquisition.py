"""The thread that does nothing but read the source."""

import math
import queue
import threading
import time

from ..sources.base import Block, SamplesLostError, Source
from .messages import RecordingJob

# About five seconds. Behind a full queue the instrument's own buffer fills, and its overflow becomes a gap.
_QUEUED_BLOCKS = 50
_TIMEOUT_S = 5.0


class Acquisition:
    """Reads a source into a bounded queue until it is stopped, the time is up or the source ends or fails."""

    def __init__(self, source: Source, job: RecordingJob, stopping: threading.Event) -> None:
        self.ended = False
        self.failure: Exception | None = None
        self._source, self._job, self._stopping = source, job, stopping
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
            # A driver that hangs must not keep the file from being closed.
            self._idle_s += timeout_s * self._stopping.is_set()
            self.ended = self._idle_s > _TIMEOUT_S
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
        seconds = self._job.seconds
        wanted = seconds and max(round(seconds * self._source.header.sample_rate_hz), 1)
        # An oscilloscope's captures add up to little recorded time, so for it the clock on the wall counts.
        deadline = time.monotonic() + seconds if seconds and self._job.rig.source.kind == "scope" else math.inf
        samples, is_after_gap = 0, True
        while not self._stopping.is_set() and samples != wanted and (time.monotonic() < deadline or not samples):
            try:
                block = self._source.read()
            except SamplesLostError as fault:
                is_after_gap = True
                self._queue.put(fault)
                continue
            if block is None:
                return
            codes = block.codes[:, : wanted - samples] if wanted else block.codes
            if codes.shape[1]:
                # Whatever a source says, a hole must never pass for a join.
                start_ns = time.time_ns() if is_after_gap and block.start_ns is None else block.start_ns
                self._queue.put(Block(codes, start_ns))
                samples, is_after_gap = samples + codes.shape[1], False
