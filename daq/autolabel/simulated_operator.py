"""Somebody at the simulated bench who follows the prompts."""

import queue
import threading
from collections.abc import Mapping

import numpy as np

from ...schemas import Load
from ..sources.base import Block
from ..sources.simulated import SimulatedSource
from .instructions import Instruction

_REACTION_S = 1.2
_LEAD_S = 1.0


class SimulatedOperator:
    """A source: the simulator, switched a reaction time after each prompt. Prompts come from another thread."""

    def __init__(self, source: SimulatedSource, loads: Mapping[Load, Load]) -> None:
        """`loads` gives the simulator's name for each load that a prompt may name."""
        self._loads = loads
        self.header, self.close = source.header, source.close
        self._source, self._bench = source, source.bench
        source.switches_at_random = False
        for load in loads.values():
            self._bench.switch(load, on=False)  # Refuses what is not plugged in before anything is recorded.
        self._random = np.random.default_rng([self._bench.seed, 1])
        self._heard: queue.SimpleQueue[Instruction | None] = queue.SimpleQueue()
        self._switched_on: dict[Load, Load] = {}
        self._busy_until = 0
        self._prompted = threading.Event()
        self.carry_on(0)

    def hear(self, instruction: Instruction | None) -> None:
        """Receive an instruction, or with None to switch everything off."""
        self._heard.put(instruction)

    def carry_on(self, followed: int) -> None:
        """Let the bench run a little beyond that sample. At full speed it would otherwise outrun the prompts."""
        self._allowed = followed + round(_LEAD_S * self.header.sample_rate_hz)
        self._prompted.set()

    def read(self) -> Block:
        self._prompted.clear()
        if self._bench.position >= self._allowed and not self._prompted.wait(0.2):
            return Block(np.empty((len(self.header.channels), 0), self.header.dtype))
        while not self._heard.empty():
            if instruction := self._heard.get():
                self._switch(self._loads[instruction.load], instruction.on)
            else:
                for load in list(self._switched_on.values()):
                    self._switch(load, False)
        return self._source.read()

    def _switch(self, load: Load, on: bool) -> None:
        delay_s = _REACTION_S * self._random.lognormal(0, 0.35)
        self._busy_until = max(self._busy_until, self._bench.position) + round(delay_s * self.header.sample_rate_hz)
        unit = self._bench.designs.device(self._bench.designs.find(load))
        chosen = self._switched_on.pop(unit, load)
        if on:
            self._switched_on[unit] = load
        self._bench.switch(load if on else chosen, on, self._busy_until)
