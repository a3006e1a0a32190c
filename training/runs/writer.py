"""Scoring a finished training and writing its folder."""

import hashlib

import numpy as np
from safetensors.torch import save

from ...schemas import Progress, StrPath, atomic_folder
from ...schemas.run import RunInfo
from ..engine.checkpoint import TrainingState
from ..engine.classifier import Classifier
from ..engine.device import ProcessGroup
from ..engine.plan import TrainingPlan
from ..inference.energy import typical_power_w
from ..reports.run_report import render_report
from ..scoring.assessment import assess, usable_indices
from ..scoring.baselines import read_train_features
from .folder import BASELINE_FEATURES, INFO, PREDICTIONS, REPORT, WEIGHTS, earlier_run, read_run


def write_run(
    output: StrPath,
    plan: TrainingPlan,
    classifier: Classifier,
    attempt: TrainingState,
    processes: ProcessGroup,
    *,
    versions: dict[str, str],
    report: bool,
    force: bool,
    progress: Progress,
) -> None:
    samples, weights = plan.samples, save(attempt.best_weights)
    augmentations = plan.augmentations()
    train_features = read_train_features(plan, list(augmentations.values())) if report else None
    evaluation = predictions = None
    inherited = ()
    if earlier := plan.transfer and read_run(plan.transfer):
        inherited = earlier.inherited if earlier.dataset == samples.info else earlier.learned_sources
    if len(test := usable_indices(samples, "test", plan.task)):
        evaluation, predictions = assess(
            classifier,
            samples,
            test,
            train_features,
            augmentation=tuple(augmentations),
            seed=plan.seed,
            learned=inherited,
            progress=progress,
        )
    learned_from = samples.column("recording")[np.concatenate([plan.training, plan.validation])]
    low_rate = samples.info.recipe.low_rate
    info = RunInfo(
        model=plan.model,
        description=plan.preset.description,
        task=plan.task,
        settings=plan.settings.model_dump(mode="json"),
        seed=plan.seed,
        mix=plan.mix,
        augmentation=tuple(augmentations),
        transfer=plan.transfer,
        set_path=str(samples.path),
        dataset=samples.info,
        input_shapes=classifier.shapes.inputs,
        parameters=classifier.parameters,
        weights_sha256=hashlib.sha256(weights).hexdigest(),
        hardware=processes.description,
        versions=versions,
        train_samples=len(plan.training),
        learned_from=tuple(np.unique(learned_from).tolist()),
        inherited=inherited,
        power_w=low_rate.on_power_w if plan.task == "status" and low_rate else typical_power_w(samples),
        history=tuple(attempt.history),
        best_epoch=attempt.best_epoch,
        evaluation=evaluation,
        notes=(*plan.notes, *attempt.notes),
    )
    with atomic_folder(output, force=force, replaces=earlier_run) as folder:
        (folder / WEIGHTS).write_bytes(weights)
        info.save(folder / INFO)
        for name, arrays in ((BASELINE_FEATURES, train_features), (PREDICTIONS, predictions)):
            if arrays is not None:
                np.savez(folder / name, **arrays._asdict())
        if report:
            (folder / REPORT).write_text(render_report(info, evaluation, predictions, samples), "utf-8")
