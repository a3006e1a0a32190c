"""Generating a scenario file for chosen appliances."""

from collections.abc import Sequence
from pathlib import Path

from pydantic import Field
from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QDialog, QListWidget, QListWidgetItem

from ...daq import campaign_progress, generate_campaign
from ...schemas import Campaign, Load, Model, NilmlabError, clock, counted
from ..app.page import Page
from ..widgets.basic import button, column, confirm, row, set_role, text_label
from ..widgets.forms import ModelForm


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
