"""Rigol DS1000Z, DS2000, MSO5000 and the 12-bit DHO."""

from collections.abc import Sequence
from typing import ClassVar

from .dialect import Dialect, ScopeTrace, TriggerState

_PAGE_BYTES = 250_000  # The most that a DS1000Z sends at once.


class Rigol(Dialect):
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
            _PAGE_BYTES // width,
            f"<u{width}",
            lambda start, end: (f":WAV:STAR {start + 1}", f":WAV:STOP {end}", ":WAV:DATA?"),
        )
        # Rigol sends yorigin in codes, Keysight in volts.
        zero_v = -(preamble.y_origin + preamble.y_reference) * preamble.y_increment
        return ScopeTrace(codes, rate, zero_v, preamble.y_increment, (0, 0xFFF0 if width == 2 else 0xFF))
