"""A recording as a source."""

import time
from collections.abc import Iterator

from ...schemas import RecordingHeader
from ...schemas.rig import ReplaySettings
from ..storage.reader import Recording
from .base import Block

_MAX_BLOCK_SAMPLES = 250_000


class ReplaySource:
    """Gives a recording's own codes, segments and times. It does not wait through the gaps."""

    def __init__(self, settings: ReplaySettings) -> None:
        self._recording = recording = Recording(settings.path)
        try:
            self.header = RecordingHeader(
                sample_rate_hz=recording.sample_rate_hz,
                channels=recording.channels,
                dtype=recording.header.dtype,
                simulated=recording.header.simulated,
                source={"replay_of": recording.header.id},
            )
        except BaseException:
            self.close()
            raise
        self._blocks = self._play(settings.speed)

    def read(self) -> Block | None:
        return next(self._blocks, None)

    def close(self) -> None:
        self._recording.close()

    def _play(self, speed: float) -> Iterator[Block]:
        samples_per_s = self._recording.sample_rate_hz * speed
        step = min(max(round(samples_per_s / 10), 1), _MAX_BLOCK_SAMPLES) if speed else _MAX_BLOCK_SAMPLES
        began = time.monotonic()
        for segment in self._recording.segments:
            for start in range(segment.start, segment.end, step):
                end = min(start + step, segment.end)
                if speed:
                    time.sleep(max(began + end / samples_per_s - time.monotonic(), 0))
                yield Block(
                    self._recording.read_codes(start, end), segment.start_ns if start == segment.start else None
                )
