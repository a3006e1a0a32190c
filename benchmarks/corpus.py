"""Time and memory of simulating and building the 74,726-sample corpus.

python benchmarks/corpus.py FOLDER [--size 12]

A size of 12 records ten times as much signal (10 GB), from which the same number of samples is drawn.
"""

import argparse
from pathlib import Path

from measuring import measure

from nilmlab.dataset import SampleSet

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--size", type=float, default=1.0)
    options = parser.parse_args()
    lab, output = options.folder / "lab", options.folder / "set.h5"
    simulate = f"from nilmlab.daq import simulate; simulate({str(lab)!r}, 'corpus15', size={options.size})"
    print("simulate {:6.1f} s {:6.0f} MB".format(*measure("-c", simulate)))
    cost = measure("-m", "nilmlab", "build", lab, "-o", output, "--recipe", "corpus15", "--force")
    print("build    {:6.1f} s {:6.0f} MB".format(*cost))
    print(*SampleSet(output).info.summary(), sep="\n")
