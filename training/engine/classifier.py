"""A network together with the features that feed it."""

from contextlib import AbstractContextManager
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ...dataset import SampleSet
from ...schemas import Progress, silent
from ...schemas.run import Task, TrainingSettings
from ..models.base import Inputs, Preset, Shapes
from ..scoring.metrics import decide
from .device import mixed_precision
from .threads import cores_for_network

_BLOCK_VALUES = 2**21  # Of input per block: 32 pairs of images, which stay in a CPU's cache.
_MAX_BLOCK = 1024
_SMALL_INPUT, _SMALL_NETWORK = 1000, 500_000  # In values and in parameters.


class Classifier:
    def __init__(
        self, preset: Preset[Any], settings: TrainingSettings, task: Task, shapes: Shapes, device: torch.device
    ) -> None:
        self.preset, self.settings, self.shapes, self.device = preset, settings, shapes, device
        self.task: Task = task
        self.network = preset.network(shapes, settings).to(device).eval()
        self.input_values = sum(int(np.prod(shape)) for shape in shapes.inputs)
        self.parameters = sum(parameter.numel() for parameter in self.network.parameters())
        self.small = self.input_values < _SMALL_INPUT and self.parameters < _SMALL_NETWORK
        self.block = int(np.clip(_BLOCK_VALUES // self.input_values, 8, _MAX_BLOCK))
        """How many samples to take at a time when not learning."""
        if device.type == "cuda":
            self.block *= 8

    def cores(self) -> AbstractContextManager[None]:
        """Within this, features and network have the threads that suit them."""
        return cores_for_network(self.small)

    def inputs(self, samples: Any) -> Inputs:
        """Return the network's arguments for what `SampleSet.read` returns."""
        return self.preset.features(samples, self.settings)

    def tensors(self, arrays: tuple[NDArray[Any], ...]) -> tuple[Tensor, ...]:
        return tuple(torch.from_numpy(np.ascontiguousarray(array, np.float32)).to(self.device) for array in arrays)

    def embed(self, *inputs: Tensor) -> Tensor:
        with mixed_precision(self.device, self.settings.mixed_precision):
            return self.network.embed(*inputs).float()

    def activate(self, logits: Tensor) -> Tensor:
        return logits.softmax(1) if self.task == "single-label" else logits.sigmoid()

    @torch.no_grad()
    def probabilities(self, samples: Any, progress: Progress = silent) -> NDArray[np.float32]:
        """Return (samples, classes), or (samples, classes, steps) for status. Targets are not read."""
        count, logits = len(samples[0]), []
        with self.cores():
            for first in range(0, count, self.block):
                progress("Predicting", first, count)
                block = samples._make(part[first : first + self.block] for part in samples)
                logits.append(self.network.head(self.embed(*self.tensors(self.inputs(block)))))
            progress("Predicting", count, count)
            return self.activate(torch.cat(logits)).cpu().numpy()

    def scan(
        self, samples: SampleSet, indices: NDArray[Any], progress: Progress = silent
    ) -> tuple[NDArray[np.uint8], NDArray[np.float32]]:
        """Return the targets and probabilities of one or more samples, reading a block at a time."""
        targets, probabilities = [], []
        for first in range(0, len(indices), self.block):
            progress("Scoring", first, len(indices))
            block = samples.read(indices[first : first + self.block])
            targets.append(block.targets)
            probabilities.append(self.probabilities(block))
        progress("Scoring", len(indices), len(indices))
        return np.concatenate(targets), np.concatenate(probabilities)

    def decisions(self, probabilities: NDArray[np.float32], samples: SampleSet) -> NDArray[np.bool_]:
        if self.preset.decide is None:
            return decide(probabilities, self.task)
        return self.preset.decide(probabilities, samples, self.settings)
