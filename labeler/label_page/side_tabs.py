"""The tabs beside the timeline: the label table, the suggestions, and the recording's details."""

from collections import Counter
from typing import TYPE_CHECKING, get_args

from PyQt6.QtCore import QEvent, Qt, QTimer
from PyQt6.QtGui import QKeyEvent
from PyQt6.QtWidgets import QComboBox, QFormLayout, QLineEdit, QPlainTextEdit, QStackedWidget, QWidget

from ...schemas import Polarity
from ..editing.edits import Edit
from ..editing.label_rows import COLUMNS, label_rows
from ..editing.time_axis import duration_text
from ..editing.tracks import Item, kind_of
from ..shelf import runs_of
from ..widgets import button, column, empty_state, framed, row, text_label
from .commands import Commands
from .item_table import ItemTable
from .suggestion_queue import SuggestionQueue

if TYPE_CHECKING:
    from ...dataset.suggestions import Suggestion

_TYPING_PAUSE_MS = 600


class _Field(QLineEdit):
    """Enter and Escape end the typing here; they do not reach the page's actions."""

    def event(self, a0: QEvent | None) -> bool:
        if isinstance(a0, QKeyEvent) and a0.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Escape):
            if a0.type() == QEvent.Type.KeyPress:
                self.clearFocus()
            a0.accept()
            return True
        return super().event(a0)


class LabelsTab(QWidget):
    def __init__(self, commands: Commands) -> None:
        super().__init__()
        self._opened = commands.opened
        self.filter = _Field()
        self.filter.setPlaceholderText("Filter: appliance, state, origin or “unreviewed”")
        self.filter.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.filter.textChanged.connect(self._fill)
        self.table = ItemTable(commands, dict(zip(COLUMNS, (0, 0, 76, 66, 76), strict=True)), range(2, 5), self._cell)
        header = self.table.header
        header.setSectionsClickable(True)
        header.setSortIndicator(COLUMNS.index("Start"), Qt.SortOrder.AscendingOrder)
        header.sortIndicatorChanged.connect(self._fill)
        self._nothing = text_label(role="muted")
        self._nothing.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._stack = QStackedWidget()
        self._stack.addWidget(self.table)
        self._stack.addWidget(self._nothing)
        self.setLayout(column(self.filter, self._stack, margin=6, spacing=2))
        self._opened.labels_changed.connect(self._fill)
        self._fill()

    def sort_by_next_column(self) -> None:
        header = self.table.header
        header.setSortIndicator((header.sortIndicatorSection() + 1) % len(COLUMNS), Qt.SortOrder.AscendingOrder)

    def _fill(self) -> None:
        header = self.table.header
        descending = header.sortIndicatorOrder() == Qt.SortOrder.DescendingOrder
        self.table.fill(label_rows(self._opened.lanes, self.filter.text(), header.sortIndicatorSection(), descending))
        self._nothing.setText("No label matches." if self.filter.text() else "No labels yet.")
        self._stack.setCurrentWidget(self.table if self.table.items else self._nothing)

    def _cell(self, item: Item, number: int) -> str:
        axis = self._opened.axis
        if number == 2:
            return axis.time_text(item.start, None if axis.unit == "s" else int(axis.rate_hz > 1))
        if number == 3:
            return duration_text((item.end - item.start) / axis.rate_hz)
        return kind_of(item)[1] if number == 4 else self._opened.lanes.names(item)[number]


class SuggestionsTab(QStackedWidget):
    def __init__(self, commands: Commands, queue: SuggestionQueue) -> None:
        super().__init__()
        self._commands, self._queue, self._sizes = commands, queue, Counter[int]()
        attempt = commands.page.attempt
        widths = {"Proposal": 0, "ΔP (W)": 62, "ΔQ (var)": 68, "Alike": 44, "Score": 50}
        self.table = ItemTable(commands, widths, range(1, 5), self._cell)
        self._buttons = (
            button("Accept", lambda: attempt(lambda: queue.accept(whole_group=False))),
            button("Accept alike", lambda: attempt(lambda: queue.accept(whole_group=True)), "primary"),
            button("Rename…", lambda: queue.accept(whole_group=True, rename=True)),
            button("Dismiss", queue.dismiss),
        )
        for each, keys in zip(self._buttons, ("Enter", "Shift+Enter", "Shift+L", "Delete"), strict=True):
            each.setToolTip(keys)
            each.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        from_run = button("With a trained run…", self.choose_run)
        if commands.opened.overview.phases:
            text = "Find the events, pair on with off, and name them after the labels made so far."
            self.addWidget(
                empty_state("Let the signal label itself", text, button("Suggest (G)", queue.start), from_run)
            )
        else:
            self.addWidget(empty_state("No events to find", "That needs the mains voltage and current.", from_run))
        self.addWidget(framed(column(self.table, row(*self._buttons, spacing=4), margin=6, spacing=4)))
        self.addWidget(empty_state("Nothing left to suggest", "Look over the lanes, then mark them as reviewed."))
        queue.changed.connect(self._fill)
        commands.selection.changed.connect(self._enable)

    def choose_run(self) -> None:
        lab = self._commands.opened.session.lab
        runs, names = lab.runs_folder, sorted(path.name for path in runs_of(lab))
        self._commands.picker.ask_text(
            "Suggest with the run",
            "Search, or paste a run's folder",
            names,
            lambda name: self._queue.predict(runs / name),
        )

    def _fill(self) -> None:
        waiting = self._queue.waiting or []
        self._sizes = Counter(each.group for each in waiting)
        self.table.fill(waiting)
        self.setCurrentIndex(1 if waiting else 2)
        self._enable()

    def _enable(self) -> None:
        current = self._queue.current
        for each in self._buttons:
            each.setEnabled(current is not None)
        self._buttons[2].setVisible(not current or current.ids is not None)
        verb = "Name" if current and not current.ids else "Accept"
        self._buttons[0].setText(verb)
        self._buttons[1].setText(f"{verb} all {self._sizes[current.group] if current else 'alike'}")

    def _cell(self, suggestion: "Suggestion", number: int) -> str:
        return (
            self._commands.opened.lanes.describe(suggestion) if suggestion.ids else f"Group {suggestion.group + 1}",
            f"{suggestion.delta_w:,.0f}",
            "" if suggestion.delta_var is None else f"{round(suggestion.delta_var):,}",
            str(self._sizes[suggestion.group]),
            f"{suggestion.confidence:.2f}" if suggestion.ids else "–",
        )[number]


class DetailsTab(QWidget):
    def __init__(self, commands: Commands) -> None:
        super().__init__()
        self._commands, self._opened = commands, commands.opened
        self.house, self.day, self.notes, self.polarity = _Field(), _Field(), QPlainTextEdit(), QComboBox()
        self.house.setPlaceholderText("Where; splits keep a house together")
        self.day.setPlaceholderText("Which sitting; splits keep a day together")
        self.polarity.addItems(get_args(Polarity))
        self._facts = text_label(role="muted", wrap=True)
        form = QFormLayout()
        for title, field in {"House": self.house, "Day": self.day, "Clamp": self.polarity, "Notes": self.notes}.items():
            form.addRow(title, field)
        self.setLayout(column(self._facts, form, margin=10))
        self.notes.setTabChangesFocus(True)
        self._pause = QTimer(self)
        self._pause.setSingleShot(True)
        for signal in (self.house.textEdited, self.day.textEdited, self.notes.textChanged):
            signal.connect(lambda: self._pause.start(_TYPING_PAUSE_MS))
        for signal in (
            self._pause.timeout,
            self.house.editingFinished,
            self.day.editingFinished,
            self.polarity.activated,
        ):
            signal.connect(self.save)
        self._opened.labels_changed.connect(self._show)
        self._shown: dict[str, str] = {}
        self._show()
        self._state_facts()

    def save(self) -> None:
        texts = (
            self.house.text().strip(),
            self.day.text().strip(),
            self.notes.toPlainText(),
            self.polarity.currentText(),
        )
        typed = dict(zip(self._shown, texts, strict=True))
        if (document := self.notes.document()) and not document.isModified():
            typed["notes"] = self._shown["notes"]  # The editor changes line ends, which is no edit.
        changes = {name: (old, typed[name]) for name, old in self._shown.items() if old != typed[name]}
        self._shown = typed
        self._pause.stop()
        self._commands.page.attempt(lambda: self._opened.apply(Edit("Details", details=changes)))

    def _show(self) -> None:
        """Only what changed on disk is filled in, so that typing is not disturbed."""
        fields = {"house": self.house.setText, "day": self.day.setText, "notes": self.notes.setPlainText}
        for name, fill in (fields | {"polarity": self.polarity.setCurrentText}).items():
            if (value := getattr(self._opened.labels, name)) != self._shown.get(name):
                self._shown[name] = value
                fill(value)

    def _state_facts(self) -> None:
        recording = self._opened.recording
        rate_hz, segments = recording.sample_rate_hz, len(recording.segments)
        pace = f"at {rate_hz:,.6g} Hz" if rate_hz >= 1 else f"with a reading every {duration_text(1 / rate_hz)}"
        facts = [
            f"{duration_text(recording.duration_s)} {pace}" + (f" in {segments:,} segments" if segments > 1 else ""),
            ", ".join(channel.name for channel in recording.header.channels),
            self._opened.axis.utc_text(0),
        ]
        self._facts.setText(" · ".join(filter(None, facts)))
