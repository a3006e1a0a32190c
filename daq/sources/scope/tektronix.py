"""Tektronix TDS, TBS, DPO, MDO and MSO."""

import re
from collections.abc import Sequence
from typing import ClassVar

from .dialect import Dialect, ScopeTrace, TriggerState

_PAGE_POINTS = 1_000_000


class Tektronix(Dialect):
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
            points, _PAGE_POINTS, "<i2", lambda start, end: (f"DAT:STAR {start + 1}", f"DAT:STOP {end}", "CURV?")
        )
        return ScopeTrace(codes, self._rate(interval_s), zero_v - offset_codes * step_v, step_v, (-0x7F00, 0x7F00))
