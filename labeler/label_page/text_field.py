"""A line of text on a page whose plain keys are actions."""

from PyQt6.QtCore import QEvent, Qt
from PyQt6.QtGui import QKeyEvent
from PyQt6.QtWidgets import QLineEdit


class TextField(QLineEdit):
    """Enter and Escape end the typing here; they do not reach the page's actions."""

    def event(self, a0: QEvent | None) -> bool:
        if isinstance(a0, QKeyEvent) and a0.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Escape):
            if a0.type() == QEvent.Type.KeyPress:
                self.clearFocus()
            a0.accept()
            return True
        return super().event(a0)
