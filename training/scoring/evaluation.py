"""`evaluate`: a run's scores on its test split, or on another lab."""

import tempfile
from contextlib import ExitStack
from pathlib import Path

from ...schemas import InputError, Progress, StrPath, require_extra, silent
from ...schemas.run import DeviceName, Evaluation, RunInfo
from ..runs.folder import BASELINE_FEATURES, REPORT, read_arrays, read_run, read_weights


def evaluate(
    run: StrPath,
    lab: StrPath | None = None,
    *,
    report: StrPath | None = None,
    device: DeviceName = "auto",
    force: bool = False,
    progress: Progress = silent,
) -> Evaluation:
    """Return the run's scores on its test split, or score every labelled sample of `lab`.

    The lab goes through the recipe that built the run's training set. `report` is an HTML file to write about it.
    """
    info = read_run(run)
    if lab is not None:
        return _evaluate_lab(Path(run), info, lab, report, device, force, progress)
    if report is not None:
        raise InputError(f"The report on the test split is {Path(run) / REPORT}; name a lab to write another.")
    read_weights(run, info)  # The stored scores are these weights' scores only while the weights are intact.
    if info.evaluation is None:
        raise InputError(f"{run} was trained on a set with no test samples; name a lab to score it on.")
    return info.evaluation


def _evaluate_lab(
    run: Path, info: RunInfo, lab: StrPath, report: StrPath | None, device: DeviceName, force: bool, progress: Progress
) -> Evaluation:
    require_extra("train", "torch")
    from ...daq.storage.output_files import output_file
    from ...dataset import SampleSet
    from ...dataset.building.api import build_for_scoring
    from ..reports.run_report import render_report
    from .assessment import assess, usable_indices
    from .baselines import BaselineFeatures, with_control_of

    with ExitStack() as stack:
        page = None if report is None else stack.enter_context(output_file(report, ".html", ".htm", force=force))
        built = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "set.h5"
        build_for_scoring(lab, built, info.dataset.recipe, progress=progress)
        samples = stack.enter_context(SampleSet(built))
        indices = usable_indices(samples, "test", info.task)
        if not (samples.read_array("targets", indices) == 1).any():
            alone = " alone" if info.task == "single-label" else ""
            raise InputError(
                f"{lab} has no sample of {', '.join(info.classes)}{alone}, which is all that {run} knows; "
                "label those appliances under the same names."
            )
        from ..runs.run import Run  # PyTorch takes seconds to load, which a refusal need not wait for.

        train_features = None
        if (run / BASELINE_FEATURES).exists():
            stored = BaselineFeatures(*read_arrays(run / BASELINE_FEATURES, BaselineFeatures._fields))
            train_features = with_control_of(stored, info.dataset.control_names, samples)
        evaluation, predictions = assess(
            Run(run, device),
            samples,
            indices,
            train_features,
            augmentation=info.augmentation,
            seed=info.seed,
            learned=info.learned_sources,
            progress=progress,
        )
        evaluation = evaluation.replace(
            held_out=f"every labelled sample of {Path(lab).resolve().name}",
            notes=(*evaluation.notes, *samples.info.notes),
        )
        if page:
            page.write_text(render_report(info, evaluation, predictions, samples), "utf-8")
    return evaluation
