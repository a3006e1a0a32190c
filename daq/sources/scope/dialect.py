"""What each family of oscilloscopes must supply."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .connection import Connection

TriggerState = Literal["stopped", "waiting", "busy"]
"""`waiting` is for a trigger."""

_EMPTY_PAGE_PAUSES_S = (0.05, 0.2, 1.0)


class ScopeTrace(NamedTuple):
    """One channel of a capture: volts = zero_v + code x step_v."""

    codes: NDArray[Any]
    sample_rate_hz: float
    zero_v: float
    step_v: float
    code_range: tuple[int, int]


class Dialect(ABC):
    identity: ClassVar[str]
    """A pattern for the answer to *IDN?."""
    mode_query: ClassVar[str]
    """Asks whether it samples, averages or detects peaks."""
    arm_commands: ClassVar[tuple[str, ...]]
    """Start one acquisition; the last is a query that is answered once they are taken in."""
    force_command: ClassVar[str]
    state_query: ClassVar[str]
    states: ClassVar[dict[str, TriggerState]]
    """By the first four letters of the answer; any other is `busy`."""
    hole_code: ClassVar[int | None] = None
    """The code that stands for no sample."""

    def __init__(self, connection: Connection, model: str) -> None:
        self.connection = connection
        self.model = model.upper()

    @abstractmethod
    def prepare(self, ports: Sequence[int], points: int | None) -> None:
        """Switch these channels on, and set the depth and the format of transfers."""

    @abstractmethod
    def fetch(self, port: int) -> ScopeTrace:
        """Read one channel of the stopped acquisition, with its own scaling."""

    def state(self) -> TriggerState:
        return self.states.get(self.connection.ask(self.state_query).upper()[:4], "busy")

    @staticmethod
    def _rate(interval_s: float) -> float:
        """Return the rate without the error of the division, or 0 where there is no waveform."""
        return float(f"{1 / interval_s:.12g}") if interval_s > 0 else 0.0

    def _true_size(self, asked_bytes: int, left_bytes: int, stated: int | None) -> int:
        return asked_bytes if stated is None else stated

    def _read_pages(
        self, points: int, page_points: int, dtype: str, request: Callable[[int, int], Sequence[str]]
    ) -> NDArray[Any]:
        """Read deep memory. `request` gives the commands for the points from `start` up to `end`, counted from 0."""
        width = np.dtype(dtype).itemsize
        data = bytearray()
        pauses_s = iter(_EMPTY_PAGE_PAUSES_S)
        # Going on from what has arrived allows for firmware that sends more or less than a page.
        while (start := len(data) // width) < points:
            end = min(start + page_points, points)
            commands = request(start, end)
            true_size = partial(self._true_size, (end - start) * width, (points - start) * width)
            page = self.connection.block(*commands, true_size=true_size)
            if len(page) % width or start + len(page) // width > points:
                raise self.connection.nonsense(commands[-1], f"{len(page)} bytes for {end - start} points")
            if not page:  # Asked too soon after the trigger.
                if (pause_s := next(pauses_s, None)) is None:
                    raise self.connection.nonsense(commands[-1], "no data")
                time.sleep(pause_s)
            data += page
        return np.frombuffer(data, dtype)

    def _ten_field_preamble(self, *commands: str) -> "Preamble":
        answer = self.connection.ask(*commands, ":WAV:PRE?")
        try:
            return Preamble(*map(float, answer.split(",")))
        except (TypeError, ValueError) as error:
            raise self.connection.nonsense(":WAV:PRE?", f"{answer!r:.40}") from error


class Preamble(NamedTuple):
    """As Rigol and Keysight send it."""

    format: float
    type: float
    points: float
    averages: float
    x_increment: float
    x_origin: float
    x_reference: float
    y_increment: float
    y_origin: float
    y_reference: float
