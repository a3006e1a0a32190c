"""The table of suggestions, and the buttons that accept or dismiss them."""

from collections import Counter
from typing import TYPE_CHECKING

from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QStackedWidget

from ...widgets.basic import button, column, empty_state, framed, row, set_role
from ...widgets.file_combo_box import runs_of
from ..commands import Commands
from ..suggestion_queue import SuggestionQueue
from .item_table import ItemTable

if TYPE_CHECKING:
    from ....dataset import Suggestion


class SuggestionsTab(QStackedWidget):
    def __init__(self, commands: Commands, queue: SuggestionQueue) -> None:
        super().__init__()
        self._commands, self._queue, self._sizes = commands, queue, Counter[int]()
        attempt = commands.page.attempt
        widths = {"Appliance": 0, "ΔP (W)": 62, "ΔQ (var)": 68, "Similar": 54, "Score": 50}
        self.table = ItemTable(commands, widths, range(1, 5), self._cell)
        self._buttons = (
            button("Accept", lambda: attempt(lambda: queue.accept(whole_group=False))),
            button("Accept similar", lambda: attempt(lambda: queue.accept(whole_group=True)), "primary"),
            button("Rename…", lambda: queue.accept(whole_group=True, rename=True)),
            button("Dismiss", queue.dismiss),
        )
        for each, keys in zip(self._buttons, ("Enter", "Shift+Enter", "Shift+L", "Delete"), strict=True):
            each.setToolTip(keys)
            each.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        from_run = button("With a trained run…", self.choose_run)
        if commands.opened.overview.phases:
            text = "Detect events, pair on with off, and suggest names from the existing labels."
            self.addWidget(empty_state("No suggestions yet", text, button("Suggest (G)", queue.start), from_run))
        else:
            self.addWidget(
                empty_state("No events to find", "Event detection needs the mains voltage and current.", from_run)
            )
        self.addWidget(framed(column(self.table, row(*self._buttons, spacing=4), margin=6, spacing=4)))
        self.addWidget(empty_state("Nothing left to suggest", "Labelled or reviewed time gets no suggestions."))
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
        one, similar, rename, _ = self._buttons
        count = self._sizes[current.group] if current else 0
        verb = "Name" if current and not current.ids else "Accept"
        one.setText(verb)
        set_role(one, "primary" if count == 1 else "")
        similar.setText(f"{verb} all {count or 'similar'}")
        similar.setVisible(count != 1)
        rename.setVisible(verb == "Accept")

    def _cell(self, suggestion: "Suggestion", number: int) -> str:
        return (
            self._commands.opened.lanes.describe(suggestion) if suggestion.ids else f"Group {suggestion.group + 1}",
            f"{suggestion.delta_w:,.0f}",
            "" if suggestion.delta_var is None else f"{round(suggestion.delta_var):,}",
            str(self._sizes[suggestion.group]),
            f"{suggestion.confidence:.2f}" if suggestion.ids else "–",
        )[number]
