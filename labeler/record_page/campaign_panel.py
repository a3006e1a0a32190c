"""The scenario file: making one, and how far the campaign has come."""

from pathlib import Path

from PyQt6.QtCore import pyqtSignal
from PyQt6.QtWidgets import QFileDialog, QProgressBar, QWidget

from ...daq import CampaignProgress, campaign_progress
from ...schemas import clock
from ..app.page import Page
from ..widgets.basic import button, column, framed, plain_tip, row, text_label
from ..widgets.tables import TableView
from .campaign_dialog import CampaignDialog
from .rig_panel import RigPanel


class CampaignPanel(QWidget):
    start_requested = pyqtSignal(Path)

    def __init__(self, page: Page, rig: RigPanel) -> None:
        super().__init__()
        self._page, self._session, self._rig = page, page.session, rig
        self._own_file = self._session.lab.root / "scenarios.toml"
        self.path = self._own_file
        self._is_idle, self._has_work = True, False
        self._file, self.summary = text_label(role="heading"), text_label(role="muted", wrap=True)
        self._bar = QProgressBar()
        self.table = TableView({"Scenario": "", "Done": ",", "Left": ","})
        self._start = button("Start the guided run", lambda: self.start_requested.emit(self.path), "primary")
        self._campaign = framed(column(self._file, self._bar, self.summary, self.table, self._start))
        introduction = text_label(
            "A guided run tells you what to switch and when, detects each event in the signal, and writes the "
            "labels itself. You can stop, and continue on another day.",
            "muted",
            wrap=True,
        )
        self._nothing = framed(column(text_label("No scenarios yet", "heading"), introduction))
        self._choosers = button("Generate…", self._generate), button("Open a file…", self._choose)
        layout = column(self._nothing, self._campaign, row(*self._choosers), None, margin=12)
        layout.setStretch(1, 1000)
        self.setLayout(layout)
        self._campaign.hide()
        rig.changed.connect(self.refresh)

    def refresh(self) -> None:
        """Count the takes again, which reads every recording's labels."""
        if self.path.exists():
            path, lab, simulated = self.path, self._session.lab.root, self._rig.is_simulated
            self._session.jobs.start(
                "Counting takes", lambda _: campaign_progress(lab, path, simulated), self._show, disposable=True
            )

    def set_idle(self, is_idle: bool) -> None:
        self._is_idle = is_idle
        self._start.setEnabled(is_idle and self._has_work)
        for chooser in self._choosers:
            chooser.setEnabled(is_idle)

    def use(self, path: Path) -> None:
        self.path = path
        self.refresh()

    def _generate(self) -> None:
        dialog = CampaignDialog(self._page, self._own_file, self._rig.simulated_loads())
        dialog.accepted.connect(lambda: self.use(self._own_file))
        dialog.open()

    def _choose(self) -> None:
        name, _ = QFileDialog.getOpenFileName(self, "Open a scenario file", str(self.path.parent), "TOML (*.toml)")
        if name:
            self.use(Path(name))

    def _show(self, progress: CampaignProgress) -> None:
        self._nothing.hide()
        self._campaign.show()
        self._file.setText(f"{self.path.name:.36}")
        self._file.setToolTip(plain_tip(str(self.path)))
        self._bar.setRange(0, progress.takes)
        self._bar.setValue(progress.takes_done)
        self._has_work = progress.takes_done < progress.takes
        self.summary.setText(progress.tally + f"\n{clock(progress.bench_s_left)} of bench time left" * self._has_work)
        self.table.set_rows([(each.name, each.done, each.repeats - each.done) for each in progress.scenarios])
        self.set_idle(self._is_idle)
