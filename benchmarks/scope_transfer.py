"""Reading an oscilloscope's block of data, beside PyVISA's query_binary_values, from a server on loopback.

python benchmarks/scope_transfer.py
"""

import socketserver
import threading
import time
from collections.abc import Callable

import numpy as np
import pyvisa

from nilmlab.daq.sources.scope.connection import Connection
from nilmlab.schemas.rig import ScopeInput, ScopeSettings

POINTS = 1_000_000
RANDOM = np.random.default_rng(0)
SIGNALS = {
    "a sine over the whole range": 127 + 120 * np.sin(np.arange(POINTS) / 3000) + RANDOM.normal(0, 1, POINTS),
    "a sine that stays above code 10": 127 + 80 * np.sin(np.arange(POINTS) / 3000),
    "an idle channel near code 10": RANDOM.normal(10, 2, POINTS),
}
BLOCKS = [b"#9%09d" % POINTS + signal.round().astype(np.uint8).tobytes() + b"\n" for signal in SIGNALS.values()]


class Scope(socketserver.StreamRequestHandler):
    def handle(self) -> None:
        for line in self.rfile:
            self.wfile.write(BLOCKS[int(line)])


def megabytes_per_s(read: Callable[[str], bytes], number: int) -> float:
    times_s = []
    for _ in range(3):
        began = time.perf_counter()
        data = read(str(number))
        times_s.append(time.perf_counter() - began)
        assert data == BLOCKS[number][11:-1]
    return POINTS / 1e6 / min(times_s)


def main() -> None:
    server = socketserver.ThreadingTCPServer(("127.0.0.1", 0), Scope)
    server.daemon_threads = True
    threading.Thread(target=server.serve_forever, daemon=True).start()
    address = f"TCPIP::127.0.0.1::{server.server_address[1]}::SOCKET"
    channels = (ScopeInput(name="V", quantity="voltage", port=1),)
    ours = Connection(ScopeSettings(resource=address, visa="python", channels=channels))
    plain = pyvisa.ResourceManager("@py").open_resource(
        address, read_termination="\n", timeout=60_000, chunk_size=2**20
    )
    for number, name in enumerate(SIGNALS):
        theirs = megabytes_per_s(lambda query: plain.query_binary_values(query, "B", container=bytes), number)
        print(f"{name}: nilmlab {megabytes_per_s(ours.block, number):.0f} MB/s, PyVISA {theirs:.1f} MB/s")


if __name__ == "__main__":
    main()
