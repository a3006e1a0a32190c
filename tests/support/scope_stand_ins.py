"""Oscilloscopes as their manuals describe them, served on loopback.

They hold codes and the numbers of their preambles, and never work out a volt: the tests do, as literals.
"""

import re
import socket
import socketserver
import struct
import threading
from contextlib import contextmanager, suppress

import numpy as np

from nilmlab.schemas import Rig

HANG_UP = object()


def block(data, stated=None, before=b"", after=b"\n"):
    return before + b"#9%09d" % (len(data) if stated is None else stated) + data + after


class StandInScope:
    """Each acquisition holds a 50 Hz sine on channel 1 and half of it on channel 2, unless `codes` are given."""

    identity = ""
    dtype, middle, swing = "u1", 127, 80
    interval_s, points = 1e-4, 1200
    mode = "NORM"
    names = ("STOP", "WAIT", "TD")

    def __init__(self, **settings):
        self.codes = None
        self.triggers_itself = True
        self.stale_polls = 0
        self.mishaps = {}
        """By command: what is answered instead, once. None is silence, and a function is called."""
        self.log, self.refused, self.shown = [], [], set()
        self.acquisitions, self.held = 0, {}
        self.source, self.first, self.last, self.width = 1, 0, None, 1
        self._coming = []
        vars(self).update(settings)

    def answer(self, command):
        self.log.append(command)
        if self.mishaps.get(command):
            mishap = self.mishaps[command].pop(0)
            return mishap() if callable(mishap) else mishap
        for pattern, reply in {r"\*IDN\?": self.identity, r"\*OPC\?": "1", **self.commands()}.items():
            if match := re.fullmatch(pattern, command):
                reply = reply(*match.groups()) if callable(reply) else reply
                return f"{reply}\n".encode() if isinstance(reply, str | int | float) else reply
        self.refused.append(command)
        return None

    def setter(self, name, convert=int):
        return lambda value: setattr(self, name, convert(value))

    def show(self, port):
        self.shown.add(int(port))

    def arm(self):
        self._coming = ["stale"] * self.stale_polls + ["waiting"] + ["triggered"] * self.triggers_itself

    def force(self):
        self._coming = ["triggered"]

    def state(self):
        stopped, waiting, triggered = self.names
        now = self._coming[0] if self._coming else "stale"
        if self._coming != ["waiting"]:
            self._coming = self._coming[1:]
        if now == "triggered":
            self.acquisitions += 1
            sine = np.sin(2 * np.pi * 50 * self.interval_s * np.arange(self.points) + self.acquisitions)
            made = {port: np.round(self.middle + self.swing * sine / port) for port in self.shown}
            self.held = {port: np.array(codes).astype(self.dtype) for port, codes in (self.codes or made).items()}
        return {"stale": stopped, "waiting": waiting, "triggered": triggered}[now]

    @property
    def depth(self):
        return len(self.held[self.source])

    def page(self, most=None):
        return self.held[self.source][self.first : self.last][:most].tobytes()


class RigolDs1000z(StandInScope):
    identity = "RIGOL TECHNOLOGIES,DS1104Z,DS1ZA000000001,00.04.04"
    form, most_points = "BYTE", 250_000
    y_increment, y_origin, y_reference = 4.0, -20, 127
    automatic_depth = reports_interval = True

    def commands(self):
        return {
            r":CHAN(\d):DISP ON": self.show,
            r":RUN|:WAV:MODE RAW|:WAV:FORM " + self.form: None,
            r":ACQ:MDEP (\d+)": self.setter("points"),
            r":ACQ:MDEP\?": lambda: "AUTO" if self.automatic_depth else f"{self.depth:.4E}",
            r":ACQ:SRAT\?": f"{1 / self.interval_s:E}",
            r":ACQ:TYPE\?": self.mode,
            r":SING": self.arm,
            r":TFOR": self.force,
            r":TRIG:STAT\?": self.state,
            r":WAV:SOUR CHAN(\d)": self.setter("source"),
            r":WAV:STAR (\d+)": self.setter("first", lambda text: int(text) - 1),
            r":WAV:STOP (\d+)": self.setter("last"),
            r":WAV:PRE\?": self.preamble,
            r":WAV:DATA\?": lambda: block(self.page() if self.last - self.first <= self.most_points else b""),
        }

    def preamble(self):
        points = self.depth if self.automatic_depth else 1000
        scale = f"{self.y_increment / self.source},{self.y_origin},{self.y_reference}"
        return f"0,2,{points},1,{self.interval_s * self.reports_interval},-0.06,0,{scale}"


class RigolDho(RigolDs1000z):
    identity = "RIGOL TECHNOLOGIES,DHO804,DHO8A000000001,00.01.02"
    dtype, middle, swing = "<u2", 32768, 25_000
    form, most_points = "WORD", 125_000
    y_increment, y_origin, y_reference = 0.0125, 800, 32768
    automatic_depth = False


class Keysight(StandInScope):
    identity = "KEYSIGHT TECHNOLOGIES,DSOX1204G,CN00000001,02.12"
    dtype, middle, swing = "<u2", 32768, 25_000
    names = ("+4096", "+4136", "+4104")
    is_raw, order = False, ">u2"

    def commands(self):
        return {
            r":CHAN(\d):DISP 1": self.show,
            r"\*CLS|:TIM:MODE MAIN|:WAV:FORM WORD|:WAV:UNS 1|:WAV:POIN (?:MAX|\d+)": None,
            r":WAV:BYT LSBF": lambda: setattr(self, "order", "<u2"),
            r":WAV:POIN:MODE (RAW)": self.setter("is_raw", bool),
            r":ACQ:TYPE\?": self.mode,
            r":SING": self.arm,
            r":TRIG:FORC": self.force,
            r":OPER:COND\?": self.state,
            r":WAV:SOUR CHAN(\d)": self.setter("source"),
            r":WAV:PRE\?": lambda: f"+1,+0,+{len(self.sent())},+1,{self.interval_s:+E},-6E-2,+0,+1.25E-2,+10,+32768",
            r":WAV:DATA\?": lambda: block(self.sent().astype(self.order).tobytes()),
        }

    def sent(self):
        return self.held[self.source][: None if self.is_raw else 1000]


class Tektronix(StandInScope):
    identity = "TEKTRONIX,TBS2104B,C000001,CF:91.1CT FV:v1.0"
    dtype, middle, swing = "<i2", 0, 25_000
    names = ("SAVE", "READY", "TRIGGER")
    mode, preamble, trigger = "SAMPLE", "WFMO", "A"

    def commands(self):
        fields = {"XIN": self.interval_s, "YMU": 0.0125, "YOF": 512.0, "YZE": 2.0}
        return {
            r"SEL:CH(\d) ON": self.show,
            rf"HEAD 0|DAT:ENC SRI|DAT:WID 2|ACQ:STOPA SEQ|TRIG:{self.trigger}:MOD NORM": None,
            r"HOR:RECO (\d+)": self.setter("points"),
            r"HOR:RECO\?": lambda: self.depth,
            r"ACQ:MOD\?": self.mode,
            r"ACQ:STATE ON": self.arm,
            r"ACQ:STATE\?": "1",
            r"TRIG FORC": self.force,
            r"TRIG:STATE\?": self.state,
            r"DAT:SOU CH(\d)": self.setter("source"),
            r"DAT:STAR (\d+)": self.setter("first", lambda text: int(text) - 1),
            r"DAT:STOP (\d+)": self.setter("last"),
            self.preamble + r":(\w+)\?": lambda field: f"{fields[field]:E}",
            r"CURV\?": lambda: block(self.page()),
        }


class TektronixTds(Tektronix):
    identity = "TEKTRONIX,TDS 2024C,C000001,CF:91.1CT FV:v24.26"
    preamble, trigger = "WFMP", "MAI"


class Siglent(StandInScope):
    identity = "Siglent Technologies,SDS2104X Plus,SDS2P000000001,1.5.2"
    dtype, middle, swing = "i1", 0, 100
    names = ("Stop", "Ready", "Trig'd")
    mode = "NORMal"
    bits, division_codes, most_points = 8, 30.0, 500
    states_samples = ignores_most_points = False

    def commands(self):
        return {
            r":CHAN(\d):SWIT ON": self.show,
            r":WAV:INT 1|:TRIG:MODE AUTO": None,
            r":ACQ:MDEP (\d+)k": self.setter("points", lambda text: int(text) * 1000),
            r":ACQ:TYPE\?": self.mode,
            r":ACQ:POIN\?": lambda: f"{self.depth:.2E}",
            r":TRIG:MODE SING": self.arm,
            r":TRIG:MODE FTRIG": self.force,
            r":TRIG:STAT\?": self.state,
            r":WAV:SOUR C(\d)": self.setter("source"),
            r":WAV:WIDT (BYTE|WORD)": self.setter("width", lambda text: 1 + (text == "WORD")),
            r":WAV:MAXP\?": self.most_points,
            r":WAV:STAR (\d+)": self.setter("first"),
            r":WAV:POIN (\d+)": self.setter("asked"),
            r":WAV:PRE\?": self.descriptor,
            r":WAV:DATA\?": self.data,
        }

    def descriptor(self):
        content = bytearray(b"WAVEDESC".ljust(346, b"\0"))
        fields = [(116, "i", self.depth), (156, "f", 1.0), (160, "f", 0.25), (164, "f", self.division_codes)]
        for at, kind, value in [*fields, (172, "h", self.bits), (176, "f", self.interval_s), (328, "f", 100.0)]:
            struct.pack_into(f"<{kind}", content, at, value)
        return block(bytes(content), before=b"DESC,")

    def data(self):
        assert self.width == np.dtype(self.dtype).itemsize
        data = self.page(None if self.ignores_most_points else min(self.asked, self.most_points))
        return block(data, len(data) // 2 if self.states_samples else None, after=b"\n\n")


class SiglentHd(Siglent):
    identity = "Siglent Technologies,SDS1104X HD,SDS1H000000001,1.1.0"
    dtype, swing = "<i2", 25_000
    bits, division_codes = 12, 7680.0


class SiglentLegacy(StandInScope):
    identity = "Siglent Technologies,SDS1104X-E,SDSMM000000001,8.2.6"
    dtype, middle, swing = "i1", 0, 80
    names = ("Stop", "Ready", "Trig'd")
    mode = "SAMPLING"

    def commands(self):
        return {
            r"C(\d):TRA ON": self.show,
            r"CHDR OFF|TRMD AUTO|WFSU SP,0,NP,0,FP,0": None,
            r"MSIZ (\d+)k": self.setter("points", lambda text: int(text) * 1000),
            r"ACQW\?": self.mode,
            r"TRMD SINGLE": self.arm,
            r"FRTR": self.force,
            r"SAST\?": self.state,
            r"C\d:VDIV\?": "1.00E+02",
            r"C(\d):OFST\?": lambda port: f"C{port}:OFST -2.00E+01V",
            r"SARA\?": f"{1e-3 / self.interval_s:.1f}kSa/s",
            r"C(\d):WF\? DAT2": lambda port: block(self.held[int(port)].tobytes(), before=b"DAT2,", after=b"\n\n"),
        }


MODELS = (RigolDs1000z, RigolDho, Keysight, Tektronix, TektronixTds, Siglent, SiglentHd, SiglentLegacy)


class _RawSocket(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):
            for line in self.rfile:
                reply = self.server.scope.answer(line.decode().strip())
                if reply is HANG_UP:
                    self.wfile.write(b"#9000001200abc")
                    return
                self.wfile.write(reply or b"")


class _Vxi11(socketserver.StreamRequestHandler):
    """The core channel's link, write and read calls. As on an instrument, a new command drops an unread reply."""

    def handle(self):
        unread = b""
        while mark := self.rfile.read(4):
            call = self.rfile.read(struct.unpack(">I", mark)[0] & 0x7FFFFFFF)
            serial, procedure = struct.unpack_from(">I16xI", call)
            arguments, result = call[40:], struct.pack(">I", 0)
            if procedure == 10:
                result = struct.pack(">4I", 0, 1, 0, 1 << 20)
            elif procedure == 11:
                (length,) = struct.unpack_from(">I", arguments, 16)
                self.server.scope.refused += ["a query was interrupted"] * bool(unread)
                unread = self.server.scope.answer(arguments[20 : 20 + length].decode().strip()) or b""
                result = struct.pack(">2I", 0, length)
            elif procedure == 12:
                _, most, _, _, flags, _ = struct.unpack_from(">6I", arguments)
                data = unread[:most]
                stops_at_line = bool(flags & 128) and b"\n" in data
                data = data[: data.index(b"\n") + 1] if stops_at_line else data
                unread = unread[len(data) :]
                reason = 4 * (not unread) | 2 * stops_at_line
                result = struct.pack(">3I", 0, reason, len(data)) + data + b"\0" * (-len(data) % 4)
            reply = struct.pack(">6I", serial, 1, 0, 0, 0, 0) + result
            self.wfile.write(struct.pack(">I", 0x80000000 | len(reply)) + reply)


def scope_rig(resource, **settings):
    channels = [{"name": "V", "quantity": "voltage", "port": 1}, {"name": "I", "quantity": "current", "port": 2}]
    channels[1]["factor"] = 0.1
    return Rig(source={"kind": "scope", "resource": resource, "visa": "python", "channels": channels, **settings})


@contextmanager
def served_scope(scope, vxi11=False, **settings):
    """Serve `scope` on loopback, and yield a rig for it. It must understand every command that it gets."""
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), _Vxi11 if vxi11 else _RawSocket) as server:
        server.scope, server.daemon_threads, server.block_on_close = scope, True, False
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        port = server.server_address[1]
        try:
            # With a port after the comma, VXI-11 does not ask a portmapper.
            yield scope_rig(f"TCPIP::127.0.0.1{f',{port}::INSTR' if vxi11 else f'::{port}::SOCKET'}", **settings)
        finally:
            server.shutdown()
    assert not scope.refused


@contextmanager
def refusing_port():
    """Yield a port on loopback that this test holds, and on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]
