"""`run_study`: from a lab to one paper's tables and figures."""

import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ...schemas import ConflictError, NilmlabError, Progress, StrPath, atomic_folder, silent
from ...schemas.recipe import Recipe
from ...schemas.run import DeviceName
from ...schemas.study import Budget, Study, StudyResult
from .catalogue import load_study
from .experiment import check_settings, lay_out
from .publishing import publish
from .trials import run_trials

_DESCRIPTION = "study.toml"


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
    recipe: Recipe | StrPath | None = None,
    transfer: StrPath | None = None,
    jobs: int = 1,
    device: DeviceName = "auto",
    force: bool = False,
    progress: Progress = silent,
) -> StudyResult:
    """Train every row of a study under each protocol, and write the tables and the page.

    `lab` may also be a built set. `seeds` to `settings` are the `Budget`. `jobs` trainings run at once.
    The same call goes on after an interruption, and one with another budget reuses the trainings that fit it.
    """
    overrides = dict(settings or {}) | ({} if epochs is None else {"epochs": epochs})
    budget = Budget.checked(
        {"seeds": seeds, "samples": samples, "folds": folds, "only": only, "settings": overrides}, "The budget"
    )
    whole, folder = load_study(study), Path(output)
    chosen = load_study(whole, budget.only)
    check_settings(chosen, budget)

    from ..hardware import find_device  # Only now is PyTorch known to be installed.

    find_device(device)
    is_new = not folder.exists()
    _claim(folder, whole, force)
    try:
        experiment = lay_out(chosen, Path(lab), folder, budget, recipe, transfer, progress)
        failures = run_trials(experiment.trials(), jobs, device, progress)
        return publish(experiment, failures, folder, progress)
    except NilmlabError:
        if is_new and not any(folder.rglob("run.json")):
            shutil.rmtree(folder, ignore_errors=True)
        raise


def _claim(folder: Path, study: Study, force: bool) -> None:
    """Take a folder that is empty or this study's own."""
    is_a_study = (folder / _DESCRIPTION).is_file()
    if is_a_study and not force and (title := Study.load(folder / _DESCRIPTION).title) != study.title:
        raise ConflictError(f'{folder} holds the study "{title}"; choose another folder or pass --force.')
    with atomic_folder(folder, force=force or is_a_study) as scratch:
        study.save(scratch / _DESCRIPTION)
