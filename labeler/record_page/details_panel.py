"""What the next recording is called, and the keys that label it while it runs."""

from collections.abc import Collection

from pydantic import Field
from PyQt6.QtCore import Qt, pyqtSignal
from PyQt6.QtWidgets import QLineEdit, QPushButton, QWidget

from ...schemas import Load, Model
from ..app.page import Page
from ..editing.appliance_edits import typed_loads
from ..widgets.basic import button, column, framed, plain_tip, row, scrolled, set_role, text_label
from ..widgets.forms import ModelForm

KEYS = "1234567890"


class RecordingDetails(Model):
    name: str | None = None
    """The recording's name; the date and time if none is given."""
    house: str = ""
    """Where it is recorded. Splits keep a house together."""
    day: str | None = None
    """The session; today's date if none is given. Splits keep a day together."""
    stop_after_s: float | None = Field(default=None, gt=0)
    """Without a time, it records until you stop it."""


class DetailsPanel(QWidget):
    marked = pyqtSignal(Load)

    def __init__(self, page: Page) -> None:
        super().__init__()
        self._page, self._lab = page, page.session.lab
        self.form = ModelForm(RecordingDetails, RecordingDetails())
        for field, hint in {"name": "date and time", "day": "today", "stop_after_s": "when you stop it"}.items():
            self.form.field(field).setProperty("placeholderText", hint)
        self.buttons: dict[Load, QPushButton] = {}
        self._hint = text_label(role="muted", wrap=True)
        self._list = QWidget()
        self._holder = column(self._list)
        self.new_load = QLineEdit()
        self.new_load.setPlaceholderText("kettle, or fan#2:speed_1")
        self.new_load.returnPressed.connect(self._add)
        adding = row(self.new_load, button("Add", self._add))
        keys = text_label("Label keys", "heading"), self._hint, scrolled(self._holder), adding
        self.setLayout(column(self.form, *keys, margin=12))
        self._can_mark, self._on = False, frozenset[str]()
        page.session.settings_changed.connect(self._list_loads)
        self._list_loads()

    def press(self, key: str) -> None:
        for load in list(self.buttons)[KEYS.index(key) :][:1]:
            self.marked.emit(load)

    def show_marks(self, can_mark: bool, on: Collection[str]) -> None:
        self._can_mark, self._on = can_mark, frozenset(on)
        for load, made in self.buttons.items():
            made.setEnabled(can_mark)
            set_role(made, "primary" if str(load) in self._on else "")

    def _list_loads(self) -> None:
        loads = self._lab.settings.loads
        if self._can_mark:  # Keys must not change their meaning under the operator's fingers.
            loads = list(dict.fromkeys([*filter(set(loads).__contains__, self.buttons), *loads]))
        self.buttons = {load: self._button(load, KEYS[number : number + 1]) for number, load in enumerate(loads)}
        self._hint.setText(
            "While recording, press a key as you switch that appliance on or off. The label's edge moves to the "
            "nearest event."
            if loads
            else "Add the appliances on your bench. Each gets a key that labels it while you record."
        )
        self._list.hide()
        self._list.deleteLater()
        self._list = framed(column(*self.buttons.values(), spacing=4))
        self._holder.addWidget(self._list)
        self.show_marks(self._can_mark, self._on)

    def _button(self, load: Load, key: str) -> QPushButton:
        made = button(f"{key or '  '}    {load!s:.36}", lambda: self.marked.emit(load))
        made.setToolTip(plain_tip(str(load)))
        made.setStyleSheet("QPushButton { text-align: left; }")
        made.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        return made

    def _add(self) -> None:
        text = self.new_load.text().strip()
        if text and self._page.attempt(lambda: self._lab.register(typed_loads(self._lab, text))):
            self.new_load.clear()
            self._page.session.refresh()
            if self._can_mark:
                self._page.setFocus()  # So that the keys label again, and do not type.
