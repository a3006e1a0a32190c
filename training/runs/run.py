"""A trained model, loaded from its folder."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors.torch import load

from ...dataset import Samples
from ...dataset.features.harmonics import Waveforms
from ...schemas import InputError, StrPath
from ...schemas.run import DeviceName
from ..engine.classifier import Classifier
from ..engine.device import find_device
from ..models import find_preset
from ..models.base import Shapes
from .folder import INFO, WEIGHTS, read_run, read_weights


class Run(Classifier):
    def __init__(self, path: StrPath, device: DeviceName = "cpu") -> None:
        self.path, self.info = Path(path), read_run(path)
        preset = find_preset(self.info.model)
        settings = preset.settings.checked(self.info.settings, self.path / INFO)
        shapes = Shapes(self.info.input_shapes, len(self.info.classes))
        super().__init__(preset, settings, self.info.task, shapes, find_device(device))
        try:
            self.network.load_state_dict(load(read_weights(path, self.info)))
        except RuntimeError as error:
            raise InputError(f"{self.path / INFO} does not describe {WEIGHTS}; restore it or train again.") from error

    def __call__(self, voltage: Waveforms, current: Waveforms) -> NDArray[np.float32]:
        """Return (samples, classes) of probabilities, for waveforms made with the run's recipe."""
        built = self.info.dataset
        wanted = (built.phases, built.cycles, built.points_per_cycle)
        if voltage.shape[1:] != wanted or current.shape != voltage.shape:
            raise InputError(
                f"{self.path} takes voltage and current shaped (samples, {', '.join(map(str, wanted))}), "
                f"not {voltage.shape} and {current.shape}; make them with the run's recipe."
            )
        nothing = np.zeros((len(voltage), len(built.classes)), np.uint8)
        if not len(voltage):
            return nothing.astype(np.float32)
        return self.probabilities(Samples(np.asarray(voltage, np.float32), np.asarray(current, np.float32), nothing))
