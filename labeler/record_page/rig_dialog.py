"""The rig as a form."""

from pathlib import Path

from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QComboBox, QDialog, QFileDialog, QPlainTextEdit

from ...daq import example_rigs, load_rig
from ...schemas import NilmlabError, Progress, Rig, StrPath
from ..app.page import Page
from ..app.session import error_text
from ..widgets.basic import button, card, column, row, scrolled, text_label
from ..widgets.forms import ModelForm


class RigDialog(QDialog):
    def __init__(self, page: Page, rig: Rig | None, output: Path) -> None:
        """`rig` is None if its file is unusable."""
        super().__init__(page)
        self.setWindowTitle("The rig")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._jobs, self._output = page.session.jobs, output
        self._saved, self._basis = rig, rig or Rig()
        self.form = ModelForm(Rig, self._basis, hidden={"calibration", "calibrated_factors"})
        self.examples = QComboBox()
        self.examples.setPlaceholderText("Choose an example")
        self.examples.addItems(example_rigs())
        self.examples.textActivated.connect(self._start_from)
        self.found = QPlainTextEdit()  # Addresses can be copied from it.
        self.found.setReadOnly(True)
        self.found.setPlaceholderText("NI devices, and oscilloscopes on USB or GPIB. The network is not searched.")
        self.problem = text_label(role="danger", wrap=True)
        sides = column(
            card("Start from", self.examples, button("Another rig's file…", self._choose)),
            card("On this PC", self.found, button("Find devices", self._find)),
        )
        body, foot = row(sides, card("", scrolled(self.form))), row(self.problem, button("Cancel", self.reject))
        foot.addWidget(button("Save", self._save, "primary"))
        foot.setStretch(0, 1)
        body.setStretch(0, 2)
        body.setStretch(1, 3)
        self.setLayout(column(body, foot, margin=12))
        self.resize(860, 640)

    def _start_from(self, name: StrPath) -> None:
        try:
            self._basis = load_rig(example_rigs().get(str(name), name))
        except NilmlabError as error:
            self.problem.setText(str(error))
        else:
            self.problem.clear()
            self.form.set_value(self._basis)

    def _choose(self) -> None:
        kinds = "Rigs, or recordings to replay (*.toml *.h5)"
        if name := QFileDialog.getOpenFileName(self, "Open a rig", str(self._output.parent), kinds)[0]:
            self._start_from(name)

    def _find(self) -> None:
        self.found.setPlainText("Looking…")
        job = self._jobs.start("Finding devices", _devices_text, self.found.setPlainText, disposable=True)
        self.finished.connect(job.cancel)

    def _save(self) -> None:
        try:
            filled = self.form.value()
            rig = self._basis.rewired(filled.source).replace(notes=filled.notes)
            if rig != self._saved:  # Saving would drop the comments of a file written by hand.
                rig.save(self._output)
        except (NilmlabError, OSError) as error:
            self.problem.setText(error_text(error))
        else:
            self.accept()


def _devices_text(progress: Progress) -> str:
    from ...daq import find_devices

    found = find_devices()
    devices = [" ".join([f"{device.name}\n{device.description}", *device.ports]) for device in found.devices]
    return "\n\n".join([*(devices or ["No instrument was found."]), *found.notes])
