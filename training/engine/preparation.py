"""From a plan to an untrained network and the batches that it will learn from."""

import numpy as np
import torch
from safetensors.torch import load

from ...schemas import InputError
from ..augmentation.mixing import Mixer
from ..models.base import Network, Shapes
from ..runs.folder import read_run, read_weights
from .batches import Batches
from .classifier import Classifier
from .device import ProcessGroup
from .plan import TrainingPlan

_MIXED_VALIDATION_SAMPLES = 512


def prepare(plan: TrainingPlan, processes: ProcessGroup) -> tuple[Classifier, Batches, Batches]:
    """Return the classifier, its training batches and its validation batches."""
    samples, preset, settings = plan.samples, plan.preset, plan.settings
    if min(len(plan.training), settings.batch_size) < 2 * processes.size:
        raise InputError(
            f"{processes.size} processes need two samples each in a batch; start fewer, or raise batch_size."
        )
    example = preset.features(samples.read(plan.training[:1]), settings)
    shapes = Shapes(tuple(part.shape[1:] for part in example), len(samples.info.classes))
    torch.manual_seed(plan.seed)
    classifier = Classifier(preset, settings, plan.task, shapes, processes.device)

    training = Batches(classifier, samples, plan.training, list(plan.batch_augmentations().values()))
    if plan.mix and len(plan.validation):
        # The best epoch has to be good at sums too, and these are made of validation samples alone.
        repeated = np.resize(plan.validation, max(len(plan.validation), _MIXED_VALIDATION_SAMPLES))
        validation = Batches(classifier, samples, repeated, [Mixer(samples, plan.validation, preset.reduce)])
    else:
        validation = Batches(classifier, samples, plan.validation)

    if plan.transfer is None:
        rows = np.random.default_rng(plan.seed).permutation(len(training))[: classifier.block]
        with torch.no_grad():
            classifier.network.fit_scaling(*next(training.draw([rows], (plan.seed,)))[:-1])
    else:
        _take_layers(classifier.network, plan.transfer, plan.model)
    return classifier, training, validation


def _take_layers(network: Network, run: str, model: str) -> None:
    info = read_run(run)
    theirs, ours = load(read_weights(run, info)), network.state_dict()
    kept = [name for name in ours if not name.startswith("head.")]
    if any(name not in theirs or theirs[name].shape != ours[name].shape for name in kept):
        raise InputError(
            f"The layers of {run} ({info.model}) do not fit {model} on this set; "
            "transfer from a run of the same model, settings and number of phases."
        )
    network.load_state_dict(ours | {name: theirs[name] for name in kept})
