"""The simulator as a source of samples."""

import time

from ...schemas.simulator import SimulatedSettings
from ..simulation.bench import Bench
from ..simulation.household import random_commands
from .base import Block

_BLOCK_S = 0.1


class SimulatedSource:
    """Streams a `Bench` at the settings' speed, without end."""

    switches_at_random: bool = True
    """Whoever switches through `bench` sets this to False before the first read."""

    def __init__(self, settings: SimulatedSettings) -> None:
        self.bench = Bench(settings)
        self.header = self.bench.header
        self._commands = random_commands(self.bench)
        self._planned_until = 0
        self._began_s = 0.0

    def read(self) -> Block:
        bench, rate_hz, speed = self.bench, self.header.sample_rate_hz, self.bench.settings.speed
        samples, is_first = round(_BLOCK_S * rate_hz), not bench.position
        while self.switches_at_random and self._planned_until < bench.position + samples:
            if (command := next(self._commands, None)) is None:
                break
            bench.switch(*command)
            self._planned_until = command.at_sample
        codes = bench.render(samples)
        # The clock starts after the first block, which may have had to wait for the compiler.
        start_ns = time.time_ns() if is_first else None
        if is_first:
            self._began_s = time.monotonic()
        if speed:
            time.sleep(max(self._began_s + bench.position / rate_hz / speed - time.monotonic(), 0))
        return Block(codes, start_ns)

    def close(self) -> None:
        """There is nothing to release."""
