"""The lab's rig: what it is, and the way to change it."""

from collections.abc import Iterator

from PyQt6.QtCore import pyqtSignal
from PyQt6.QtWidgets import QWidget

from ...daq import LAB_RIG, Calibrations, rig_of_lab
from ...schemas import Load, NiDaqSettings, NilmlabError, ReplaySettings, Rig, ScopeSettings, SimulatedSettings, counted
from ..app.page import Page
from ..widgets.basic import button, column, row, scrolled, set_role, text_label
from .rig_dialog import RigDialog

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
