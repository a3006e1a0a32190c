"""The trainings of a study. Each has a folder named for all that decides its outcome, so none is done twice."""

import shutil
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from joblib import Parallel, delayed

from ...schemas import InputError, Progress, silent
from ...schemas.run import DeviceName
from ..engine.plan import TrainingPlan
from ..engine.trainer import train
from ..runs.folder import INFO, WEIGHTS

_STAGE = "Study"


@dataclass(frozen=True)
class Trial:
    plan: TrainingPlan
    folder: Path

    @classmethod
    def under(cls, parent: Path, plan: TrainingPlan, versions: Mapping[str, str]) -> "Trial":
        return cls(plan, parent / f"{plan.model}-{plan.fingerprint(versions)[:12]}")

    @property
    def done(self) -> bool:
        return (self.folder / INFO).exists()

    def discard(self) -> None:
        """Have it trained again from the start."""
        from ..engine.checkpoint import Checkpoint

        Checkpoint(self.folder, "").discard()
        (self.folder / INFO).unlink(missing_ok=True)


def run_trials(trials: Iterable[Trial], jobs: int, device: DeviceName, progress: Progress) -> dict[Path, str]:
    """Train what is not yet done, one seed after another, and return by folder why any could not be."""
    waiting = sorted({trial.folder: trial for trial in trials if not trial.done}.values(), key=lambda t: t.plan.seed)
    failures: dict[Path, str] = {}
    finished = 0

    def within(stage: str, done: float, total: float) -> None:
        if stage == "Training":
            progress(_STAGE, finished + done / total, len(waiting))

    # Another process cannot call back into this one.
    calls = (delayed(_run_trial)(trial, device, within if jobs == 1 else silent) for trial in waiting)
    for trial, failure in zip(waiting, Parallel(jobs, return_as="generator", batch_size=1)(calls), strict=True):  # pyright: ignore[reportArgumentType]
        finished += 1
        progress(_STAGE, finished, len(waiting))
        if failure:
            failures[trial.folder] = failure
    return failures


def _run_trial(trial: Trial, device: DeviceName, progress: Progress) -> str:
    """Train, and keep the scores and predictions. Return the reason if this model cannot learn this set."""
    plan = trial.plan
    shutil.rmtree(trial.folder, ignore_errors=True)  # What is left of a discarded training.
    try:
        train(
            plan.samples,
            trial.folder,
            plan.model,
            mix=plan.mix,
            seed=plan.seed,
            settings=dict(plan.settings),
            transfer=plan.transfer,
            device=device,
            report=False,
            progress=progress,
        )
    except InputError as error:
        return str(error)
    # The weights of one study's trainings would fill gigabytes.
    (trial.folder / WEIGHTS).unlink()
    return ""
