"""The commands of each family of oscilloscopes: Keysight, Rigol, Siglent and Tektronix."""

import re
import struct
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
_KEYSIGHT_RUNNING, _KEYSIGHT_ARMED = 1 << 3, 1 << 5
_RIGOL_PAGE_BYTES = 250_000  # The most that a DS1000Z sends at once.
_SIGLENT_STATES: dict[str, TriggerState] = {"STOP": "stopped", "READ": "waiting"}
# From byte 156: volts per division, offset, codes per division, the converter's bits, the interval, the probe.
_SIGLENT_DESCRIPTOR = struct.Struct("<156x fff 4x h 2x f 148x f")
_SIGLENT_BYTE_ORDER_AT = 34
_TEKTRONIX_PAGE_POINTS = 1_000_000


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


class Keysight(Dialect):
    """Keysight and Agilent InfiniiVision."""

    identity = r"keysight|agilent"
    mode_query = ":ACQ:TYPE?"
    arm_commands = ("*CLS", ":SING", ":OPER:COND?")  # *CLS clears the armed bit; *OPC? could wait for the trigger.
    force_command = ":TRIG:FORC"
    state_query = ":OPER:COND?"
    hole_code = 0

    def prepare(self, ports: Sequence[int], points: int | None) -> None:
        self._points = points or "MAX"
        self.connection.write(
            *(f":CHAN{port}:DISP 1" for port in ports),
            ":TIM:MODE MAIN",  # Roll mode has no raw record.
            ":WAV:FORM WORD",
            ":WAV:BYT LSBF",
            ":WAV:UNS 1",
        )

    def state(self) -> TriggerState:
        condition = int(self.connection.number(self.state_query))
        if not condition & _KEYSIGHT_RUNNING:
            return "stopped"
        return "waiting" if condition & _KEYSIGHT_ARMED else "busy"

    def fetch(self, port: int) -> ScopeTrace:
        # Without RAW it sends at most 62,500 points, and after a reset only 1,000.
        preamble = self._ten_field_preamble(f":WAV:SOUR CHAN{port}", ":WAV:POIN:MODE RAW", f":WAV:POIN {self._points}")
        points = round(preamble.points)
        codes = self._read_pages(points, points, "<u2", lambda start, end: (":WAV:DATA?",))
        zero_v = preamble.y_origin - preamble.y_reference * preamble.y_increment
        return ScopeTrace(codes, self._rate(preamble.x_increment), zero_v, preamble.y_increment, (0x0100, 0xFF00))


class Rigol(Dialect):
    """DS1000Z, DS2000, MSO5000 and the 12-bit DHO."""

    identity = r"rigol[^,]*,(?!DS1\d{3}[BCDE])"  # The DS1000B to E have another command set.
    mode_query = ":ACQ:TYPE?"
    arm_commands = (":SING", "*OPC?")
    force_command = ":TFOR"
    state_query = ":TRIG:STAT?"
    states: ClassVar[dict[str, TriggerState]] = {"STOP": "stopped", "WAIT": "waiting"}

    def prepare(self, ports: Sequence[int], points: int | None) -> None:
        # The depth can be set only while it runs.
        depth = [":RUN", f":ACQ:MDEP {points}"] if points else []
        self.connection.write(*(f":CHAN{port}:DISP ON" for port in ports), *depth)

    def fetch(self, port: int) -> ScopeTrace:
        width = 2 if self.model.startswith(("DHO", "HDO", "MHO")) else 1
        form = "WORD" if width == 2 else "BYTE"
        preamble = self._ten_field_preamble(f":WAV:SOUR CHAN{port}", ":WAV:MODE RAW", f":WAV:FORM {form}")
        # A DHO's preamble may count only the last page.
        automatic = self.connection.ask(":ACQ:MDEP?").upper() == "AUTO"
        points = preamble.points if automatic else self.connection.number(":ACQ:MDEP?")
        rate = self._rate(preamble.x_increment) or self.connection.number(":ACQ:SRAT?")
        codes = self._read_pages(
            round(points),
            _RIGOL_PAGE_BYTES // width,
            f"<u{width}",
            lambda start, end: (f":WAV:STAR {start + 1}", f":WAV:STOP {end}", ":WAV:DATA?"),
        )
        # Rigol sends yorigin in codes, Keysight in volts.
        zero_v = -(preamble.y_origin + preamble.y_reference) * preamble.y_increment
        return ScopeTrace(codes, rate, zero_v, preamble.y_increment, (0, 0xFFF0 if width == 2 else 0xFF))


class Siglent(Dialect):
    """SDS2000X Plus, the HD models, SDS5000X and later."""

    identity = r"siglent"
    mode_query = ":ACQ:TYPE?"
    arm_commands = (":TRIG:MODE SING", "*OPC?")
    force_command = ":TRIG:MODE FTRIG"
    state_query = ":TRIG:STAT?"
    states: ClassVar[dict[str, TriggerState]] = _SIGLENT_STATES

    def prepare(self, ports: Sequence[int], points: int | None) -> None:
        depth = [":TRIG:MODE AUTO", f":ACQ:MDEP {_with_prefix(points)}"] if points else []
        self.connection.write(*(f":CHAN{port}:SWIT ON" for port in ports), *depth, ":WAV:INT 1")

    def fetch(self, port: int) -> ScopeTrace:
        descriptor = self.connection.block(f":WAV:SOUR C{port}", ":WAV:STAR 0", ":WAV:PRE?")
        if len(descriptor) < _SIGLENT_DESCRIPTOR.size:
            raise self.connection.nonsense(":WAV:PRE?", f"only {len(descriptor)} bytes")
        division_v, offset_v, division_codes, bits, interval_s, probe = _SIGLENT_DESCRIPTOR.unpack_from(descriptor)
        if not division_codes > 0:
            raise self.connection.nonsense(":WAV:PRE?", "no waveform")
        self._width = 2 if bits > 8 else 1
        # Firmware counts a division in bytes or in words whatever it sends, so its size must tell which.
        division_bytes = division_codes / 256 if division_codes >= 256 else division_codes
        scale = 256 ** (self._width - 1)
        points = round(self.connection.number(f":WAV:WIDT {'WORD' if self._width == 2 else 'BYTE'}", ":ACQ:POIN?"))
        codes = self._read_pages(
            points,
            round(self.connection.number(":WAV:MAXP?")) or points,
            f"{'>' if descriptor[_SIGLENT_BYTE_ORDER_AT] else '<'}i{self._width}",
            lambda start, end: (f":WAV:STAR {start}", f":WAV:POIN {end - start}", ":WAV:DATA?"),
        )
        step_v = probe * division_v / (division_bytes * scale)
        rate = self._rate(float(f"{interval_s:.7g}"))  # It comes as a float32.
        return ScopeTrace(codes, rate, -probe * offset_v, step_v, (-127 * scale, 127 * scale))

    def _true_size(self, asked_bytes: int, left_bytes: int, stated: int | None) -> int:
        # Some firmware states the length of 16-bit data in samples.
        if stated and stated != asked_bytes and stated * self._width in (asked_bytes, left_bytes):
            return stated * self._width
        return super()._true_size(asked_bytes, left_bytes, stated)


class SiglentLegacy(Dialect):
    """SDS1000X-E, SDS2000X-E and earlier."""

    identity = r"siglent[^,]*,\s*SDS(1\d{3}(X\+?|[A-Z]{2,3}\+?)|2\d{3}X?|[12]\d{3}X-[A-Z])\s*,"
    mode_query = "ACQW?"
    arm_commands = ("TRMD SINGLE", "*OPC?")
    force_command = "FRTR"
    state_query = "SAST?"
    states: ClassVar[dict[str, TriggerState]] = _SIGLENT_STATES

    def prepare(self, ports: Sequence[int], points: int | None) -> None:
        depth = ["TRMD AUTO", f"MSIZ {_with_prefix(points)}"] if points else []
        self.connection.write("CHDR OFF", *(f"C{port}:TRA ON" for port in ports), *depth, "WFSU SP,0,NP,0,FP,0")

    def fetch(self, port: int) -> ScopeTrace:
        division_v, offset_v, rate = map(self.connection.number, (f"C{port}:VDIV?", f"C{port}:OFST?", "SARA?"))
        # Two's complement; the manual's "subtract 255" is a count off.
        codes = np.frombuffer(self.connection.block(f"C{port}:WF? DAT2"), np.int8)
        return ScopeTrace(codes, rate, -offset_v, division_v / 25, (-127, 127))


def _with_prefix(points: int) -> str:
    return f"{points / 1e6:g}M" if points >= 1e6 else f"{points / 1e3:g}k"


class Tektronix(Dialect):
    """TDS, TBS, DPO, MDO and MSO."""

    identity = r"tektronix"
    mode_query = "ACQ:MOD?"
    arm_commands = ("ACQ:STOPA SEQ", "ACQ:STATE ON", "ACQ:STATE?")  # *OPC? would wait for the trigger.
    force_command = "TRIG FORC"
    state_query = "TRIG:STATE?"
    states: ClassVar[dict[str, TriggerState]] = {
        "SAVE": "stopped",
        "SAV": "stopped",
        "READ": "waiting",
        "REA": "waiting",
    }

    def prepare(self, ports: Sequence[int], points: int | None) -> None:
        is_old = re.match(r"(TDS|TPS) ?[12]\d\d|TBS ?1\d{3}(?!C)", self.model)
        self._preamble = "WFMP" if is_old else "WFMO"
        self.connection.write(
            "HEAD 0",
            *(f"SEL:CH{port} ON" for port in ports),  # A channel that is not shown gives no answer at all.
            # In auto mode a slow time base scans, which leaves a division of the record invalid.
            f"TRIG:{'MAI' if is_old else 'A'}:MOD NORM",
            *([f"HOR:RECO {points}"] if points else []),
            "DAT:ENC SRI",
            "DAT:WID 2",
        )

    def fetch(self, port: int) -> ScopeTrace:
        points = round(self.connection.number(f"DAT:SOU CH{port}", "HOR:RECO?"))
        # By name, since the order of the whole preamble's fields varies by model.
        interval_s, step_v, offset_codes, zero_v = (
            self.connection.number(f"{self._preamble}:{field}?") for field in ("XIN", "YMU", "YOF", "YZE")
        )
        codes = self._read_pages(
            points,
            _TEKTRONIX_PAGE_POINTS,
            "<i2",
            lambda start, end: (f"DAT:STAR {start + 1}", f"DAT:STOP {end}", "CURV?"),
        )
        return ScopeTrace(codes, self._rate(interval_s), zero_v - offset_codes * step_v, step_v, (-0x7F00, 0x7F00))
