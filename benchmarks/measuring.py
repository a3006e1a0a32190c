"""Timing a whole Python process, as a user waits for it."""

import sys
import time
from contextlib import suppress
from subprocess import DEVNULL
from typing import NamedTuple

import psutil


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    """The peak of the process and its children together."""


def measure(*arguments: object) -> Cost:
    """Run Python with these arguments, start-up included."""
    began, peak = time.perf_counter(), 0
    process = psutil.Popen([sys.executable, *map(str, arguments)], stdin=DEVNULL, stdout=DEVNULL, stderr=DEVNULL)
    while process.poll() is None:
        with suppress(psutil.Error):
            peak = max(peak, sum(one.memory_info().rss for one in [process, *process.children(recursive=True)]))
        with suppress(psutil.TimeoutExpired):
            process.wait(0.1)
    if process.returncode:
        sys.exit(f"{arguments} failed.")
    return Cost(time.perf_counter() - began, peak / 1e6)
