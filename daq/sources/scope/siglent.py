"""Siglent's two command sets."""

import struct
from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from .dialect import Dialect, ScopeTrace, TriggerState

_STATES: dict[str, TriggerState] = {"STOP": "stopped", "READ": "waiting"}
# From byte 156: volts per division, offset, codes per division, the converter's bits, the interval, the probe.
_DESCRIPTOR = struct.Struct("<156x fff 4x h 2x f 148x f")
_BYTE_ORDER_AT = 34


class Siglent(Dialect):
    """SDS2000X Plus, the HD models, SDS5000X and later."""

    identity = r"siglent"
    mode_query = ":ACQ:TYPE?"
    arm_commands = (":TRIG:MODE SING", "*OPC?")
    force_command = ":TRIG:MODE FTRIG"
    state_query = ":TRIG:STAT?"
    states: ClassVar[dict[str, TriggerState]] = _STATES

    def prepare(self, ports: Sequence[int], points: int | None) -> None:
        depth = [":TRIG:MODE AUTO", f":ACQ:MDEP {_with_prefix(points)}"] if points else []
        self.connection.write(*(f":CHAN{port}:SWIT ON" for port in ports), *depth, ":WAV:INT 1")

    def fetch(self, port: int) -> ScopeTrace:
        descriptor = self.connection.block(f":WAV:SOUR C{port}", ":WAV:STAR 0", ":WAV:PRE?")
        if len(descriptor) < _DESCRIPTOR.size:
            raise self.connection.nonsense(":WAV:PRE?", f"only {len(descriptor)} bytes")
        division_v, offset_v, division_codes, bits, interval_s, probe = _DESCRIPTOR.unpack_from(descriptor)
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
            f"{'>' if descriptor[_BYTE_ORDER_AT] else '<'}i{self._width}",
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
    states: ClassVar[dict[str, TriggerState]] = _STATES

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
