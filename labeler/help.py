"""The list of every key."""

from collections.abc import Mapping, Sequence
from html import escape
from itertools import groupby

from PyQt6.QtGui import QAction
from PyQt6.QtWidgets import QDialog, QTabWidget, QTextBrowser, QWidget

from .page import keys_of
from .theme import current_theme
from .widgets import button, column, row


class KeysDialog(QDialog):
    """One tab for each page, written from its actions so that it cannot fall behind them."""

    def __init__(self, parent: QWidget, actions: Mapping[str, Sequence[QAction]], first: str) -> None:
        super().__init__(parent)
        self.setWindowTitle("Keys")
        self.resize(900, 660)
        tabs = QTabWidget()
        for title, listed in actions.items():
            if keyed := [action for action in listed if action.shortcuts()]:
                text = QTextBrowser()
                text.setFrameShape(QTextBrowser.Shape.NoFrame)
                text.setHtml(_two_columns(keyed))
                tabs.addTab(text, title)
                if title == first:
                    tabs.setCurrentWidget(text)
        self.setLayout(column(tabs, row(None, button("Close", self.accept)), margin=12))


def _two_columns(actions: Sequence[QAction]) -> str:
    theme = current_theme()
    sides, shown = ["", ""], 0
    for group, members in groupby(actions, key=lambda action: action.data() or ""):
        lines = [
            f"<tr><td width=130 style='color: {theme.accent_text}'>{escape(keys_of(action))}</td>"
            f"<td>{escape(action.text())}</td></tr>"
            for action in members
        ]
        heading = f"<tr><td colspan=2 style='padding-top: 10px'><b>{escape(group)}</b></td></tr>"
        sides[shown >= len(actions) / 2] += heading + "".join(lines)
        shown += len(lines)
    cells = "".join(f"<td width=50%><table cellpadding=2>{side}</table></td>" for side in sides)
    return f"<table width=100% cellpadding=8><tr>{cells}</tr></table>"
