"""The scenario file: the panel that shows a campaign's progress, and the dialog that generates one."""

from collections.abc import Sequence
from pathlib import Path

from pydantic import Field
from PyQt6.QtCore import Qt, pyqtSignal
from PyQt6.QtWidgets import QDialog, QFileDialog, QListWidget, QListWidgetItem, QProgressBar, QWidget

from ...daq import CampaignProgress, campaign_progress, generate_campaign
from ...schemas import Campaign, Load, Model, NilmlabError, clock, counted
from ..app.page import Page
from ..widgets.basic import button, column, confirm, framed, plain_tip, row, set_role, text_label
from ..widgets.forms import ModelForm
from ..widgets.tables import TableView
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


class _Choices(Model):
    others: tuple[str, ...] = ()
    """Appliances that the list lacks, with commas between: kettle, fan#2:speed_1."""
    together: int = Field(default=1, ge=1)
    """The most appliances that are on at once; every such combination gets a scenario."""
    repeats: int = Field(default=3, ge=1)
    hold_s: float = 10.0
    """How long each scenario's appliances stay on."""


class CampaignDialog(QDialog):
    def __init__(self, page: Page, output: Path, simulated_loads: Sequence[Load]) -> None:
        """With `simulated_loads` it offers those, since the simulator can switch no others."""
        super().__init__(page)
        self.setWindowTitle("Generate scenarios")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._page, self._lab, self._output = page, page.session.lab, output
        self.loads = QListWidget()
        for load in simulated_loads or self._lab.settings.loads:
            item = QListWidgetItem(str(load), self.loads)
            item.setData(Qt.ItemDataRole.UserRole, list(load))
            item.setCheckState(Qt.CheckState.Unchecked)
        self.loads.setVisible(self.loads.count() > 0)
        self.form = ModelForm(_Choices, _Choices())
        self.form.field("others").setProperty("placeholderText", "kettle, fan#2:speed_1")
        self.summary = text_label(wrap=True)
        self._save = button("Save", self._write, "primary")
        heading = text_label("Appliances and states to record", "heading")
        buttons = row(None, button("Cancel", self.reject), self._save)
        self.setLayout(column(heading, self.loads, self.form, self.summary, buttons, margin=16))
        self.resize(440, 560 if self.loads.count() else 0)
        self.loads.itemChanged.connect(self._preview)
        self.form.changed.connect(self._preview)
        self._preview()

    def _campaign(self) -> Campaign:
        choices = self.form.value()
        items = filter(None, map(self.loads.item, range(self.loads.count())))
        ticked = [Load(*item.data(Qt.ItemDataRole.UserRole)) for item in items if item.checkState().value]
        settings = choices.model_dump(exclude={"others"})
        return generate_campaign([*ticked, *choices.others], lab=self._lab, **settings)

    def _preview(self) -> None:
        try:
            whole = campaign_progress(self._output, self._campaign())
        except NilmlabError as error:
            self.summary.setText(str(error))
            whole = None
        else:
            scenarios = counted(len(whole.scenarios), "scenario")
            self.summary.setText(f"{scenarios}, with about {clock(whole.bench_s_left)} of bench time.")
        set_role(self.summary, "" if whole else "muted")
        self._save.setEnabled(whole is not None)

    def _write(self) -> None:
        question = f"{self._output.name} has other scenarios. The takes that are recorded stay in the lab."
        if self._output.exists() and not confirm(self, question, "Replace the scenarios"):
            return
        if self._page.attempt(lambda: self._campaign().save(self._output)):
            self.accept()
