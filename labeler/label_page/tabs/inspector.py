"""The waveforms at the cursor, and what changed there."""

from typing import TYPE_CHECKING

from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QFrame, QSizePolicy, QStackedWidget

from ...app.jobs import Jobs, LatestJobRunner
from ...widgets.basic import column, row, text_label
from ..commands import Commands

if TYPE_CHECKING:
    from ...editing.inspection import Inspection
    from .wave_plots import WavePlots


class Inspector(QFrame):
    """Its plots and arithmetic load slowly, so they are imported at the first look and not before."""

    def __init__(self, jobs: Jobs) -> None:
        super().__init__()
        self.setObjectName("card")
        self.plots: WavePlots | None = None
        self.title, self.level = text_label(role="heading"), text_label(role="muted")
        self.change = text_label()
        self.title.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self._worker = LatestJobRunner(jobs, "Inspecting")
        self._asked: object = None
        self._blank = text_label(role="muted", wrap=True)
        self._blank.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._stack = QStackedWidget()
        self._stack.addWidget(self._blank)
        self.setLayout(column(self.title, row(self.change, None, self.level), self._stack, margin=8, spacing=2))

    def look(self, commands: Commands) -> None:
        opened, cursor, item = commands.opened, commands.selection.cursor, commands.selection.last
        place = f"{opened.axis.time_text(cursor)}{' s' if opened.axis.unit == 's' else ''}"
        edge = {item.start: "starts", item.end: "ends"}.get(cursor) if item else None
        self.title.setText(
            f"{opened.lanes.describe(item)} {edge} at {place}" if item and edge else f"Cursor at {place}"
        )
        self.title.setToolTip(opened.axis.utc_text(cursor))
        question = opened.recording, opened.clamp_signs, *opened.surroundings(cursor)

        def work(_: object) -> "Inspection":
            from ...editing.inspection import inspect

            return inspect(*question)

        if question != self._asked:
            self._asked = question
            self._worker.request(work, self._show)

    def cancel(self) -> None:
        self._worker.cancel()

    def _show(self, seen: "Inspection") -> None:
        self.level.setText(_powers("", "", seen.active_w, seen.reactive_var))
        self.change.setText(_powers("Δ", "+", seen.delta_w, seen.delta_var))
        self._blank.setText("Waveforms show here wherever a recording has whole cycles of mains voltage and current.")
        if seen.waves and not self.plots:
            from .wave_plots import WavePlots

            self.plots = WavePlots()
            self._stack.addWidget(self.plots)
        if seen.waves and self.plots:
            self.plots.show_waves(seen.waves)
        self._stack.setCurrentIndex(1 if seen.waves else 0)


def _powers(prefix: str, sign: str, active_w: float | None, reactive_var: float | None) -> str:
    return "   ".join(
        f"{prefix}{name} {value:{sign}z,.{int(abs(value) < 100)}f} {unit}".replace("-", "−")
        for name, value, unit in (("P", active_w, "W"), ("Q", reactive_var, "var"))
        if value is not None
    )
