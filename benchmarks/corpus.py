"""Time and memory of simulating and building the 74,726-sample corpus.

python benchmarks/corpus.py FOLDER [--size 12] [--cycles 1]

A size of 12 records ten times as much signal (10 GB), and one cycle cuts ten times as many windows. Either way,
the same number of samples is drawn.
"""

import argparse
import sys
import time
from contextlib import suppress
from pathlib import Path
from subprocess import DEVNULL

import psutil

from nilmlab.dataset import SampleSet
from nilmlab.schemas.recipe import load_recipe


def measure(*arguments: object) -> str:
    """Run Python, and report its time and the peak memory of all its processes together."""
    began, peak = time.perf_counter(), 0
    process = psutil.Popen([sys.executable, *map(str, arguments)], stdout=DEVNULL, stderr=DEVNULL)
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            peak = max(peak, sum(one.memory_info().rss for one in [process, *process.children(recursive=True)]))
        time.sleep(0.05)
    if process.returncode:
        sys.exit(f"{arguments} failed.")
    return f"{time.perf_counter() - began:6.1f} s {peak / 1e6:6.0f} MB"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--size", type=float, default=1.0)
    parser.add_argument("--cycles", type=int)
    options = parser.parse_args()
    lab, output = options.folder / "lab", options.folder / "set.h5"
    simulate = f"from nilmlab.daq import simulate; simulate({str(lab)!r}, 'corpus15', size={options.size})"
    print("simulate", measure("-c", simulate))
    load_recipe("corpus15").replace(cycles=options.cycles).save(recipe := options.folder / "recipe.toml")
    print("build   ", measure("-m", "nilmlab", "build", lab, "-o", output, "--recipe", recipe, "--force"))
    print(*SampleSet(output).info.summary(), sep="\n")
