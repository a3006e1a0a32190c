"""Small labs and sets of formula currents, for tests of training."""

from signals import add_recording

from nilmlab.dataset import build
from nilmlab.schemas import Lab, Recipe

SINGLES = [("kettle", 0.5, 1.0), ("fan", 1.5, 2.0), ("laptop", 2.5, 3.0)]
PAIRS = [("kettle", 0.5, 1.5), ("fan", 0.5, 1.0), ("laptop", 1.0, 2.0), ("fan", 1.5, 3.0)]


def formula_lab(path, spans=SINGLES, recordings=5, seed=0):
    lab = Lab(path, create=True)
    for number in range(recordings):
        add_recording(lab, f"take{number}", spans, 3.5, seed=seed + number)
    return lab


def formula_set(folder, spans=SINGLES, **recipe):
    """Return the path of a set beside its lab, `folder / "lab"`."""
    build(formula_lab(folder / "lab", spans), folder / "set.h5", recipe=Recipe(**{"cycles": 4} | recipe))
    return folder / "set.h5"
