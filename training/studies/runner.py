"""`run_study`: from a lab to one paper's tables and figures."""

import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ...schemas import ConflictError, NilmlabError, Progress, StrPath, atomic_folder, silent, worker_count
from ...schemas.recipe import Recipe
from ...schemas.run import DeviceName
from ...schemas.study import Budget, Study, StudyResult
from ..models.registry import find_model
from .catalogue import load_study
from .experiment import SETS, TRIALS, check_settings, lay_out
from .publishing import DESCRIPTION, RESULT, earlier_results, publish, result_files
from .trials import run_trials


def run_study(
    study: Study | StrPath,
    lab: StrPath,
    output: StrPath,
    *,
    seeds: int = 3,
    epochs: int | None = None,
    samples: int | None = None,
    folds: int | None = None,
    only: tuple[str, ...] = (),
    settings: Mapping[str, Any] | None = None,
    mix: bool = False,
    recipe: Recipe | StrPath | None = None,
    transfer: StrPath | None = None,
    workers: int = 1,
    device: DeviceName = "auto",
    force: bool = False,
    progress: Progress = silent,
) -> StudyResult:
    """Train every row of a study under each protocol, and write the tables and the page.

    The same call continues after an interruption, and one with another budget reuses the trainings that fit it.
    Trainings of other samples, code or library versions are never reused.

    Parameters
    ----------
    study : str, path or Study
        The name of one of nilmlab's studies, or a TOML file.
    lab : path
        A lab, or a set that is already built.
    output : path
        The folder to write.
    seeds : int
        How many times to train each row.
    epochs : int, optional
        In place of the paper's number.
    samples : int, optional
        Use a random draw of at most this many.
    folds : int, optional
        Cross-validate every protocol; 1 is a single split.
    only : tuple of str
        The names of the tables to make. By default all.
    settings : mapping, optional
        Overrides for every model that has the setting.
    mix : bool
        Give every row and baseline sums of the training samples too.
    recipe : Recipe, str or path, optional
        In place of the study's.
    transfer : path, optional
        The run that a transfer row starts from.
    workers : int
        How many trainings to run at once.
    device : {"auto", "cpu", "cuda", "mps"}
        Where networks are trained.
    force : bool
        Train every row again, also in a folder that holds something else.
    progress : callable
        Called with the stage, the amount done and the total.

    Returns
    -------
    StudyResult
        The contents of study.json.
    """
    overrides = dict(settings or {}) | ({} if epochs is None else {"epochs": epochs})
    budget = Budget.checked(
        {"seeds": seeds, "samples": samples, "folds": folds, "only": only, "settings": overrides, "mix": mix},
        "The budget",
    )
    whole, folder = load_study(study), Path(output)
    chosen = load_study(whole, budget.only)
    check_settings(chosen, budget)
    specs = [find_model(row.model).spec for table in chosen.tables for row in table.rows]
    if any(spec.task == "single-label" for spec in specs):
        chosen = chosen.replace(single_label=True)  # Or the rows would learn from and be scored on different samples.
    if any(spec.network for spec in specs):
        from ..engine.device import find_device

        find_device(device)
    is_new = not folder.exists()
    _claim(folder, whole, force)
    try:
        experiment = lay_out(chosen, Path(lab), folder, budget, recipe, transfer, progress)
        for trial in experiment.trials() if force else ():
            trial.discard()
        failures = run_trials(experiment.trials(), worker_count(workers), device, progress)
        return publish(experiment, failures, folder, progress)
    except (NilmlabError, OSError):
        if is_new and not any(folder.rglob("run.json")):
            shutil.rmtree(folder, ignore_errors=True)
        raise


def _claim(folder: Path, study: Study, force: bool) -> None:
    """Take a folder that is empty or this study's own. Files that no study wrote are never replaced."""
    earlier = Study.load(folder / DESCRIPTION) if (folder / DESCRIPTION).is_file() else None
    if earlier and not force and earlier.title != study.title:
        raise ConflictError(f'{folder} holds the study "{earlier.title}"; choose another folder or pass --force.')
    has_run = any((folder / name).exists() for name in (SETS, TRIALS, RESULT))
    with atomic_folder(
        folder, force=force or earlier is not None, replaces=lambda _: [DESCRIPTION] * (has_run and earlier != study)
    ) as scratch:
        for name in result_files(table.name for table in study.tables) - earlier_results(folder):
            if (folder / name).exists():
                raise ConflictError(f"{folder / name} is not from a study; move it or choose another folder.")
        if earlier != study:
            study.save(scratch / DESCRIPTION)
