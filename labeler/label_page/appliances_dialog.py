"""The form for a lab's grid, appliances, units and states."""

from typing import Any

from PyQt6.QtWidgets import QDialog, QListWidget, QStackedWidget, QWidget

from ...schemas import Appliance, LabSettings, NilmlabError
from ..app.session import LabSession, error_text
from ..editing.appliance_edits import save_settings, with_ids
from ..widgets.basic import button, card, column, row, scrolled, text_label
from ..widgets.forms import ModelForm

_NEW: dict[str, Any] = {"name": "", "states": [{"name": "on"}], "units": [{"name": "1"}]}


class AppliancesDialog(QDialog):
    """Labels refer to ids, which the form hides and keeps, so a new name shows in every recording at once."""

    def __init__(self, parent: QWidget, session: LabSession) -> None:
        super().__init__(parent)
        self.setWindowTitle("Appliances")
        self.resize(780, 600)
        session.refresh()
        self._session, self._before = session, session.lab.settings
        self._drafts: list[dict[str, Any]] = [each.model_dump(mode="json") for each in self._before.appliances]
        self.lab_form = ModelForm(LabSettings, self._before, hidden={"appliances"})
        self.form = ModelForm(Appliance, hidden={"id"})
        self.form.changed.connect(self._keep_draft)
        self.list, self._stack = QListWidget(), QStackedWidget()
        self.list.ensurePolished()  # Or else the rows are placed before the style sheet has padded them.
        self.list.addItems(["This lab and its grid", *(draft["name"] for draft in self._drafts)])
        self.list.currentRowChanged.connect(self._show_row)
        for form in (self.lab_form, self.form):
            self._stack.addWidget(scrolled(form))
        self._remove = button("Remove", self._remove_appliance)
        self.problem = text_label(role="danger", wrap=True)
        side = card("", self.list, row(button("Add", self._add_appliance), self._remove), margin=8)
        side.setFixedWidth(230)
        save = button("Save", self._save, "primary")
        save.setDefault(True)
        footer = row(self.problem, button("Cancel", self.reject), save)
        footer.setStretch(0, 1)
        self.setLayout(column(row(side, card("", self._stack)), footer, margin=12))
        self.list.setCurrentRow(min(len(self._drafts), 1))
        self.finished.connect(self.deleteLater)

    def _show_row(self, number: int) -> None:
        self._stack.setCurrentIndex(number > 0)
        self._remove.setEnabled(number > 0)
        if number > 0:
            self.form.set_fields(self._drafts[number - 1])

    def _keep_draft(self) -> None:
        self._drafts[self.list.currentRow() - 1] = draft = self.form.fields()
        if item := self.list.currentItem():
            item.setText(draft["name"])

    def _add_appliance(self) -> None:
        self._drafts.append(_NEW)
        self.list.addItem("New appliance")
        self.list.setCurrentRow(len(self._drafts))
        self.form.field("name").setFocus()

    def _remove_appliance(self) -> None:
        number = self.list.currentRow()
        self.list.setCurrentRow(number - 1)
        self.list.takeItem(number)
        del self._drafts[number - 1]

    def _save(self) -> None:
        try:
            appliances = with_ids(self._drafts, self._before)
            save_settings(self._session.lab, self._before, self.lab_form.value().replace(appliances=appliances))
        except (NilmlabError, OSError) as error:
            self.problem.setText(error_text(error))
        else:
            self._session.refresh()
            self.accept()
