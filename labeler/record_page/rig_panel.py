"""The lab's rig: the panel that describes it, and the dialog that changes it."""

from collections.abc import Iterator
from pathlib import Path

from PyQt6.QtCore import Qt, pyqtSignal
from PyQt6.QtWidgets import QComboBox, QDialog, QFileDialog, QPlainTextEdit, QWidget

from ...daq import LAB_RIG, Calibrations, example_rigs, load_rig, rig_of_lab
from ...schemas import (
    Load,
    NiDaqSettings,
    NilmlabError,
    Progress,
    ReplaySettings,
    Rig,
    ScopeSettings,
    SimulatedSettings,
    StrPath,
    counted,
)
from ..app.page import Page
from ..app.session import error_text
from ..widgets.basic import button, card, column, row, scrolled, set_role, text_label
from ..widgets.forms import ModelForm

_TITLES = {"simulated": "Simulator", "ni-daq": "NI-DAQ", "scope": "Oscilloscope", "replay": "Replay"}


class RigPanel(QWidget):
    changed = pyqtSignal()

    def __init__(self, page: Page) -> None:
        super().__init__()
        self._page, self._lab = page, page.session.lab
        self.path = self._lab.root / LAB_RIG
        self.title, self.description = text_label(role="heading"), text_label(wrap=True)
        self._shown: Rig | None = None
        self._edit = button("Change the rig…", self._open_dialog)
        self._hint = text_label(role="muted", wrap=True)
        self.setLayout(column(scrolled(self.title, self.description, row(self._edit, None), self._hint), margin=12))

    @property
    def is_simulated(self) -> bool:
        return self._shown is not None and isinstance(self._shown.source, SimulatedSettings)

    @property
    def calibration(self) -> Calibrations:
        return self._shown.calibration if self._shown else {}

    def rig(self) -> Rig:
        """Read the file afresh, since it may have been edited by hand."""
        return rig_of_lab(self._lab)

    def simulated_loads(self) -> list[Load]:
        if not (self._shown and isinstance(self._shown.source, SimulatedSettings)):
            return []
        from ...daq import Bench

        return list(Bench(self._shown.source).loads)

    def set_idle(self, is_idle: bool) -> None:
        self._edit.setEnabled(is_idle)

    def reload(self) -> None:
        before = self._shown
        try:
            self._shown = rig = self.rig()
        except NilmlabError as error:
            self._shown, title, description = None, "Unusable rig", str(error)
        else:
            title, description = _TITLES.get(rig.source.kind, rig.source.kind), "\n".join(_describe(rig))
        self.title.setText(title)
        self.description.setText(description)
        set_role(self.description, "" if self._shown else "danger")
        self._hint.setText(
            "Choose an NI-DAQ device or an oscilloscope to record real appliances."
            if self.is_simulated
            else "Mains can kill. Use isolated probes rated for it, and wire up with the supply off."
        )
        if self._shown != before:
            self.changed.emit()

    def _open_dialog(self) -> None:
        self.reload()
        dialog = RigDialog(self._page, self._shown, self.path)
        dialog.accepted.connect(self.reload)
        dialog.open()


def _describe(rig: Rig) -> Iterator[str]:
    match source := rig.source:
        case SimulatedSettings(grid=grid):
            yield f"{grid.voltage_v:g} V, {grid.frequency_hz:g} Hz, {counted(grid.phases, 'phase')}"
            yield f"Sampled at {source.sample_rate_hz:,.0f} Hz"
        case ReplaySettings():
            yield source.path
        case NiDaqSettings() | ScopeSettings():
            yield source.resource if isinstance(source, ScopeSettings) else f"{source.sample_rate_hz:,.0f} Hz requested"
            for wired in source.channels:
                port = f"channel {wired.port}" if isinstance(wired.port, int) else wired.port
                yield f"{wired.name}: {wired.quantity} on {port}" + f", × {wired.factor:g}" * (wired.factor != 1)
    if rig.notes:
        yield rig.notes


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
