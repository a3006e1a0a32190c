"""Training a PyTorch network: preparing it and its batches, and running the loop."""

from collections.abc import Callable

import numpy as np
import torch
from safetensors.torch import load, save

from ...schemas import InputError, Progress
from ...schemas.run import Epoch
from ..augmentation.mixing import Mixer
from ..models.network import Network
from ..runs.folder import read_run, read_weights
from ..runs.writer import TrainedModel
from .batches import Batches
from .checkpoint import Checkpoint
from .device import ProcessGroup
from .loop import fit
from .network_classifier import NetworkClassifier
from .plan import TrainingPlan

_MIXED_VALIDATION_SAMPLES = 512


def train_network(
    plan: TrainingPlan,
    processes: ProcessGroup,
    checkpoint: Checkpoint,
    progress: Progress,
    on_epoch: Callable[[Epoch], None] | None,
) -> TrainedModel:
    classifier, training, validation = _prepare(plan, processes)
    with classifier.cores():
        state = fit(classifier, training, validation, plan.seed, processes, checkpoint, progress, on_epoch)
        return TrainedModel(
            classifier,
            save(state.best_weights),
            processes.description,
            parameters=classifier.parameters,
            history=tuple(state.history),
            best_epoch=state.best_epoch,
            notes=tuple(state.notes),
        )


def _prepare(plan: TrainingPlan, processes: ProcessGroup) -> tuple[NetworkClassifier, Batches, Batches]:
    """Return the classifier, its training batches and its validation batches."""
    samples, spec, settings = plan.samples, plan.spec, plan.settings
    if min(len(plan.training), settings.batch_size) < 2 * processes.size:
        raise InputError(
            f"{processes.size} processes need two samples each in a batch; start fewer, or raise batch_size."
        )
    torch.manual_seed(plan.seed)
    classifier = NetworkClassifier(spec, settings, plan.task, plan.shapes(), processes.device)

    training = Batches(classifier, samples, plan.training, list(plan.batch_augmentations().values()))
    if plan.mix and len(plan.validation):
        # The best epoch has to be good at sums too, and these are made of validation samples alone.
        repeated = np.resize(plan.validation, max(len(plan.validation), _MIXED_VALIDATION_SAMPLES))
        validation = Batches(classifier, samples, repeated, [Mixer(samples, plan.validation, spec.reduce)])
    else:
        validation = Batches(classifier, samples, plan.validation)

    if plan.transfer is None:
        rows = np.random.default_rng(plan.seed).permutation(len(training))[: classifier.block]
        with torch.no_grad():
            classifier.network.fit_scaling(*next(training.draw([rows], (plan.seed,)))[:-1])
    else:
        _take_layers(classifier.network, plan.transfer, plan.model.name)
    return classifier, training, validation


def _take_layers(network: Network, run: str, model: str) -> None:
    info = read_run(run)
    theirs, ours = load(read_weights(run, info)) if info.is_network else {}, network.state_dict()
    kept = [name for name in ours if not name.startswith("head.")]
    if any(name not in theirs or theirs[name].shape != ours[name].shape for name in kept):
        raise InputError(
            f"The layers of {run} ({info.model}) do not fit {model} on this set; "
            "transfer from a run of the same model, settings and number of phases."
        )
    network.load_state_dict(ours | {name: theirs[name] for name in kept})
