"""What to train, and on what."""

from pathlib import Path
from typing import Any

from PyQt6.QtWidgets import QCheckBox, QComboBox, QFormLayout, QSpinBox, QWidget

from ...dataset import SampleSet
from ...schemas import InputError
from ...training import models_for
from ..widgets.file_combo_box import FileComboBox


class TrainingForm(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.sets = FileComboBox("Build one first")
        self.model = QComboBox()
        self.model.addItems(models_for(low_rate=False))
        self.model.setMaxVisibleItems(20)
        self.epochs, self.seed = QSpinBox(), QSpinBox()
        self.epochs.setRange(0, 100_000)
        self.epochs.setSpecialValueText("automatic")
        self.seed.setRange(0, 2**31 - 1)
        self.mix = QComboBox()
        for title, mix in {"the model's default": None, "always": True, "never": False}.items():
            self.mix.addItem(title, mix)
        self.mix.setToolTip("Also learn from sums of the training samples, for combinations that were not recorded.")
        self.published = QCheckBox("Use the paper's own settings")
        layout = QFormLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        for title, field in {
            "Dataset": self.sets,
            "Model": self.model,
            "Epochs": self.epochs,
            "Mixing": self.mix,
            "Seed": self.seed,
        }.items():
            layout.addRow(title, field)
        layout.addRow(self.published)

    def list_models(self) -> None:
        if self.sets.path:
            with SampleSet(self.sets.path) as samples:
                names = models_for(low_rate=not samples.kind.has_waveforms)
            if self.model.currentText() not in names:
                self.model.clear()
                self.model.addItems(names)

    def choices(self) -> tuple[Path, str, dict[str, Any]]:
        """Return the dataset, the model and the other arguments of `train`."""
        if self.sets.path is None:
            raise InputError("There is no dataset to train on; build one on the Dataset page.")
        options = {
            "epochs": self.epochs.value() or None,
            "seed": self.seed.value(),
            "mix": self.mix.currentData(),
            "published": self.published.isChecked(),
        }
        return self.sets.path, self.model.currentText(), options
