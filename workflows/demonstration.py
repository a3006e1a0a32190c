"""The whole path on simulated signals: record, label, build, export, train and report."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from .. import daq, dataset, training
from ..dataset.summary import summarise_lab
from ..schemas import ConflictError, Lab, Progress, StrPath, require_extra, silent


@dataclass(frozen=True)
class Demo:
    lab: Path
    dataset: Path
    export: Path
    run: Path
    report: Path
    f1_macro: float | None
    held_out: str
    simulated: bool = True


def demo(folder: StrPath, *, force: bool = False, progress: Progress = silent) -> Demo:
    """Make `folder` a simulated lab with a dataset, an export and a trained run.

    Parameters
    ----------
    folder : path
        A folder that is new or empty.
    force : bool
        Use a folder that is not empty. A lab with real recordings is always refused.
    progress : callable
        Called as ``progress(stage, done, total)``.

    Returns
    -------
    Demo
        The paths of all that was made, and the run's test score.
    """
    require_extra("train", "torch")
    folder = Path(folder)
    if folder.is_dir() and any(folder.iterdir()) and not force:
        raise ConflictError(f"{folder} is not empty; choose another folder or pass --force.")
    is_new = not folder.exists()
    try:
        return _run(Lab(folder, create=True), force, progress)
    except BaseException:
        if is_new:
            shutil.rmtree(folder, ignore_errors=True)
        raise


def _run(lab: Lab, force: bool, progress: Progress) -> Demo:
    if not all(recording.simulated for recording in summarise_lab(lab).recordings):
        raise ConflictError(f"{lab.root} is a lab with real recordings; choose another folder for the demo.")
    samples, export, run = lab.datasets_folder / "demo.h5", lab.exports_folder / "demo", lab.runs_folder / "demo"
    daq.simulate(lab, "demo", progress=progress)
    dataset.build(lab, samples, force=force, progress=progress)
    dataset.export(samples, export, force=force, progress=progress)
    trained = training.train(samples, run, force=force, progress=progress)
    f1_macro = trained.evaluation.f1_macro if trained.evaluation else None
    return Demo(lab.root, samples, export, run, run / "report.html", f1_macro, trained.dataset.held_out)
