"""Our default model: a small network on the current's harmonics, in amperes."""

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from ...dataset import Samples
from ...dataset.features.phasors import phasors
from ...schemas.run import TrainingSettings
from .base import Inputs, Network, Preset, Shapes


class Settings(TrainingSettings):
    harmonics: int = Field(default=25, ge=1, le=100)
    width: int = Field(default=256, ge=8, le=4096)


class HarmonicNetwork(Network):
    def __init__(self, shapes: Shapes, settings: Settings) -> None:
        super().__init__()
        values, width = int(np.prod(shapes.inputs[0])), settings.width
        self.body = nn.Sequential(nn.Linear(values, width), nn.SiLU(), nn.Linear(width, width), nn.SiLU())
        self.head = nn.Linear(width, shapes.classes)

    def embed(self, *inputs: Tensor) -> Tensor:
        return self.body(torch.asinh(inputs[0].flatten(1) / 0.01))


def _harmonics(samples: Samples, settings: Settings) -> Inputs:
    return (phasors(samples.current.mean(2), settings.harmonics).view(np.float32),)


PRESETS = {
    "default": Preset(
        description="A small network on the current's harmonics",
        kinds=("windows", "events"),
        task="multi-label",
        settings=Settings(
            sample_budget=100_000,
            min_epochs=10,
            min_epoch_samples=2048,
            batch_size=128,
            learning_rate=3e-3,
            schedule="cosine",
            keep_after=0.7,
            mixed_precision=False,
        ),
        features=_harmonics,
        network=HarmonicNetwork,
    )
}
