"""What the benchmarks share: timing a whole process, and a table over lab sizes."""

import argparse
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from subprocess import DEVNULL
from typing import NamedTuple

import psutil


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    """The peak of the process and its children together."""

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.megabytes:,.0f} MB"


def measure(*arguments: object) -> Cost:
    """Run Python with these arguments, start-up included."""
    began, peak = time.perf_counter(), 0
    process = psutil.Popen([sys.executable, *map(str, arguments)], stdin=DEVNULL, stdout=DEVNULL, stderr=DEVNULL)
    while process.poll() is None:
        with suppress(psutil.Error):
            peak = max(peak, sum(one.memory_info().rss for one in [process, *process.children(recursive=True)]))
        with suppress(psutil.TimeoutExpired):
            process.wait(min(0.005 + (time.perf_counter() - began) / 20, 0.1))
    if process.returncode:
        sys.exit(f"{arguments} failed.")
    return Cost(time.perf_counter() - began, peak / 1e6)


def print_by_size(title: str, cells: Callable[[Path, float], Iterable[tuple[str, object]]]) -> None:
    """Print a Markdown table with a column of `cells(scratch folder, minutes)` for each of the --minutes."""
    parser = argparse.ArgumentParser()
    parser.add_argument("--minutes", type=float, nargs="+", default=[1, 10, 100])
    sizes = parser.parse_args().minutes
    rows = {title: [f"{minutes:g} min" for minutes in sizes], "---": ["---:"] * len(sizes)}
    for minutes in sizes:
        with tempfile.TemporaryDirectory() as folder:
            for name, cell in cells(Path(folder), minutes):
                rows.setdefault(name, []).append(str(cell))
    for name, row in rows.items():
        print(f"| {name} | {' | '.join(row)} |")
