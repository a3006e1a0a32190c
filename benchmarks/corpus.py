"""Time and memory of simulating and building the 74,726-sample corpus.

python benchmarks/corpus.py FOLDER [--size 12] [--cycles 1]

A size of 12 records ten times as much signal (10 GB), and one cycle cuts ten times as many windows. Either way,
the same number of samples is drawn.
"""

import argparse
from pathlib import Path

from measuring import measure

from nilmlab.dataset import SampleSet
from nilmlab.schemas.recipe import load_recipe

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--size", type=float, default=1.0)
    parser.add_argument("--cycles", type=int)
    options = parser.parse_args()
    lab, output = options.folder / "lab", options.folder / "set.h5"
    simulate = f"from nilmlab.daq import simulate; simulate({str(lab)!r}, 'corpus15', size={options.size})"
    print("simulate {:6.1f} s {:6.0f} MB".format(*measure("-c", simulate)))
    load_recipe("corpus15").replace(cycles=options.cycles).save(recipe := options.folder / "recipe.toml")
    cost = measure("-m", "nilmlab", "build", lab, "-o", output, "--recipe", recipe, "--force")
    print("build    {:6.1f} s {:6.0f} MB".format(*cost))
    print(*SampleSet(output).info.summary(), sep="\n")
