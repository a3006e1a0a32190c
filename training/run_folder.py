"""The files of a run, all of which can be read without PyTorch."""

import hashlib
import zipfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..schemas import InputError, StrPath
from ..schemas.run import RunInfo

INFO = "run.json"
WEIGHTS = "weights.safetensors"
PREDICTIONS = "predictions.npz"
LESSONS = "yardsticks.npz"
REPORT = "report.html"


class Predictions(NamedTuple):
    """One row per scored sample; all but `indices` are (samples, classes), or (samples, classes, steps)."""

    indices: NDArray[np.intp]
    """The samples' numbers in their set."""
    targets: NDArray[np.uint8]
    probabilities: NDArray[np.float32]
    decisions: NDArray[np.bool_]


def read_run(run: StrPath) -> RunInfo:
    if not (Path(run) / INFO).is_file():
        problem = f"is not a run, as it has no {INFO}" if Path(run).exists() else "does not exist"
        raise InputError(f"{run} {problem}; give a folder that `nilmlab train` wrote.")
    return RunInfo.load(Path(run) / INFO)


def read_weights(run: StrPath, info: RunInfo) -> bytes:
    content = (Path(run) / WEIGHTS).read_bytes()
    if hashlib.sha256(content).hexdigest() != info.weights_sha256:
        raise InputError(f"{Path(run) / WEIGHTS} is damaged or from another run; restore it or train again.")
    return content


def read_predictions(run: StrPath) -> Predictions:
    """Return what the run said of its test split."""
    return Predictions(*read_arrays(Path(run) / PREDICTIONS, Predictions._fields))


def read_arrays(path: Path, names: tuple[str, ...]) -> list[NDArray[Any]]:
    try:
        with path.open("rb") as file:
            arrays = np.load(file)
            return [arrays[name] for name in names]
    except (OSError, ValueError, LookupError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} is missing or damaged; restore it or train again.") from error
