"""A list, narrowed by typing, from which an appliance, a scenario's name or a run is picked or made."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial

from PyQt6.QtCore import QEvent, QObject, QPoint, Qt
from PyQt6.QtGui import QColor, QFocusEvent, QIcon, QKeyEvent, QPixmap
from PyQt6.QtWidgets import QFrame, QLineEdit, QListWidget, QListWidgetItem, QWidget

from ...schemas import Ids, InputError
from ..app.page import Page
from ..editing.appliance_edits import typed_loads
from ..editing.lanes import Lane
from ..widgets.basic import button, column, row, text_label
from ..widgets.theme import current_theme

_ROWS_BY_KEY: dict[int, int] = {Qt.Key.Key_Up: -1, Qt.Key.Key_Down: 1, Qt.Key.Key_PageUp: -8, Qt.Key.Key_PageDown: 8}
_PASSING = (Qt.FocusReason.ActiveWindowFocusReason, Qt.FocusReason.PopupFocusReason)

_Entry = tuple[str, QColor | None, Callable[[], object]]


class Picker(QFrame):
    """It covers `anchor`, so that the signal stays in view. It is no pop-up window: those block input methods."""

    def __init__(self, page: Page, anchor: QWidget) -> None:
        super().__init__(page)
        self.hide()
        self.setObjectName("picker")
        self._page, self._anchor = page, anchor
        self._entries: list[_Entry] = []
        self._shown: list[_Entry] = []
        self._create: Callable[[str], object] = str
        self._title, self.line, self.list = text_label(role="heading", wrap=True), QLineEdit(), QListWidget()
        self.line.textChanged.connect(self._narrow)
        self.line.returnPressed.connect(self._pick)
        self.line.installEventFilter(self)
        self.list.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.list.setWrapping(True)  # Columns side by side show a whole lab's states without scrolling.
        self.list.setResizeMode(QListWidget.ResizeMode.Adjust)
        self.list.clicked.connect(self._pick)
        close = button("Close (Esc)", self._dismiss, "link")
        close.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setLayout(column(top := row(self._title, close), self.line, self.list, margin=10))
        top.setStretch(0, 1)

    def ask_load(self, title: str, lanes: Sequence[Lane], chosen: Callable[[Ids], object]) -> None:
        """A name that the lab lacks, such as `fan#2:speed_1`, is added to it."""
        entries: list[_Entry] = [
            (lane.describe(state), current_theme().colour(lane.colour(state)), partial(chosen, (str(lane.key), state)))
            for lane in lanes
            for state in lane.states
        ]
        self._ask(title, "Search, or type a new one: fan#2:speed_1", entries, lambda text: chosen(self._register(text)))

    def ask_text(self, title: str, hint: str, known: Iterable[str], chosen: Callable[[str], object]) -> None:
        self._ask(title, hint, [(name, None, partial(chosen, name)) for name in dict.fromkeys(known)], chosen)

    def eventFilter(self, a0: QObject | None, a1: QEvent | None) -> bool:
        if isinstance(a1, QFocusEvent) and a1.lostFocus() and a1.reason() not in _PASSING:
            self.hide()
        elif isinstance(a1, QKeyEvent) and a1.type() == QEvent.Type.ShortcutOverride:
            a1.accept()  # None of the page's keys act while this is open.
            return True
        elif isinstance(a1, QKeyEvent) and a1.type() == QEvent.Type.KeyPress and a1.key() in _ROWS_BY_KEY:
            self.list.setCurrentRow(min(max(self.list.currentRow() + _ROWS_BY_KEY[a1.key()], 0), self.list.count() - 1))
            return True
        elif isinstance(a1, QKeyEvent) and a1.key() == Qt.Key.Key_Escape:
            self._dismiss()
            return True
        return False

    def _dismiss(self) -> None:
        self.line.clearFocus()  # Or else the focus would pass to some other field, which would swallow the next keys.
        self.hide()

    def _ask(self, title: str, hint: str, entries: list[_Entry], create: Callable[[str], object]) -> None:
        self._entries, self._create = entries, create
        self._title.setText(title)
        self.line.setPlaceholderText(hint)
        self.line.clear()
        self._narrow()
        self.resize(self._anchor.size())
        self.move(self._anchor.mapTo(self._page, QPoint()))
        self.show()
        self.raise_()
        self.line.setFocus()

    def _narrow(self) -> None:
        typed = self.line.text().strip()
        words = typed.casefold().replace(":", " ").replace("#", " #").split()
        self._shown = [entry for entry in self._entries if all(word in entry[0].casefold() for word in words)]
        self._shown.sort(key=lambda entry: not entry[0].casefold().startswith(typed.casefold()))
        exact = [entry for entry in self._shown if entry[0].casefold() == typed.casefold()]
        if typed:
            new: list[_Entry] = [(f"Use “{typed}”", None, partial(self._create, typed))]
            self._shown = exact + [entry for entry in self._shown if entry not in exact] + ([] if exact else new)
        self.list.clear()
        for text, colour, _ in self._shown:
            self.list.addItem(QListWidgetItem(_swatch(colour), text) if colour else QListWidgetItem(text))
        if typed:  # Until then nothing is preselected, so that one Enter too many names nothing wrongly.
            self.list.setCurrentRow(0)

    def _pick(self) -> None:
        if self.list.currentRow() >= 0:
            self._dismiss()
            self._page.attempt(self._shown[self.list.currentRow()][2])

    def _register(self, text: str) -> Ids:
        if len(loads := typed_loads(self._page.session.lab, text)) != 1:
            raise InputError(f"'{text}' is not one appliance; write it like kettle, or fan#2:speed_1.")
        ids = self._page.session.lab.register(loads)[loads[0]]
        self._page.session.refresh()
        return ids


def _swatch(colour: QColor) -> QIcon:
    pixmap = QPixmap(10, 10)
    pixmap.fill(colour)
    icon = QIcon(pixmap)
    icon.addPixmap(pixmap, QIcon.Mode.Selected)
    return icon
