"""Keysight and Agilent InfiniiVision."""

from collections.abc import Sequence

from .dialect import Dialect, ScopeTrace, TriggerState

_RUNNING, _ARMED = 1 << 3, 1 << 5


class Keysight(Dialect):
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
        if not condition & _RUNNING:
            return "stopped"
        return "waiting" if condition & _ARMED else "busy"

    def fetch(self, port: int) -> ScopeTrace:
        # Without RAW it sends at most 62,500 points, and after a reset only 1,000.
        preamble = self._ten_field_preamble(f":WAV:SOUR CHAN{port}", ":WAV:POIN:MODE RAW", f":WAV:POIN {self._points}")
        points = round(preamble.points)
        codes = self._read_pages(points, points, "<u2", lambda start, end: (":WAV:DATA?",))
        zero_v = preamble.y_origin - preamble.y_reference * preamble.y_increment
        return ScopeTrace(codes, self._rate(preamble.x_increment), zero_v, preamble.y_increment, (0x0100, 0xFF00))
