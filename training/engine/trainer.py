"""`train`: from a dataset to a run."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from typing import Any

from ...dataset import SampleSet, set_status
from ...schemas import Progress, StrPath, atomic_folder, silent
from ...schemas.run import DeviceName, Epoch, RunInfo
from ..models import models_for
from ..runs.folder import earlier_run, read_run
from ..runs.versions import current_versions
from .plan import make_plan


def train(
    dataset: StrPath | SampleSet,
    output: StrPath,
    model: str | None = None,
    *,
    epochs: int | None = None,
    mix: bool | None = None,
    seed: int = 0,
    settings: Mapping[str, Any] | None = None,
    published: bool = False,
    transfer: StrPath | None = None,
    device: DeviceName = "auto",
    report: bool = True,
    force: bool = False,
    progress: Progress = silent,
    on_epoch: Callable[[Epoch], None] | None = None,
) -> RunInfo:
    """Fit a model on the training split, score it on the test split, and write the run's folder.

    Left out, `model` is the first that fits the set: `default`, or `tp-transformer` for low-rate power.
    `mix` adds sums of the training samples; left out, the model decides.
    `published` starts from the paper's settings, and `settings` overrides any by name. `transfer` is a run whose
    layers, but for the last, are the starting point. Without `report` there is no report.html and no baseline.
    After an interruption, the same call goes on from its last checkpoint, unless the set or the code has changed.
    """
    with ExitStack() as stack:
        samples = dataset if isinstance(dataset, SampleSet) else stack.enter_context(SampleSet(dataset))
        _require_writable(output, force)
        model = model or models_for(low_rate=samples.info.kind == "low-rate")[0]
        overrides = dict(settings or {}) | ({} if epochs is None else {"epochs": epochs})
        plan = make_plan(samples, model, overrides, published, mix, seed, transfer)

        # Only now is PyTorch known to be installed.
        from ..runs.writer import write_run
        from .checkpoint import Checkpoint
        from .device import explaining_full_memory, find_device, join_process_group
        from .loop import fit
        from .preparation import prepare

        stack.enter_context(explaining_full_memory())
        processes = stack.enter_context(join_process_group(find_device(device)))
        progress = progress if processes.leads else silent
        classifier, training, validation = prepare(plan, processes)
        stack.enter_context(classifier.cores())
        versions, out_of_date = current_versions(), set_status(samples.path).warning
        checkpoint = Checkpoint(output, plan.fingerprint(versions))
        attempt = fit(classifier, training, validation, seed, processes, checkpoint, progress, on_epoch)
        if out_of_date:
            attempt.notes.append(out_of_date)
        if processes.leads:
            write_run(
                output,
                plan,
                classifier,
                attempt,
                processes,
                versions=versions,
                report=report,
                force=force,
                progress=progress,
            )
            checkpoint.discard()
        processes.agree(0)  # The other processes wait here for the folder.
    return read_run(output)


class _Rehearsed(Exception):
    pass


def _require_writable(output: StrPath, force: bool) -> None:
    """Meet any refusal to write the folder before hours of training, not after."""
    with suppress(_Rehearsed), atomic_folder(output, force=force, replaces=earlier_run):
        raise _Rehearsed
