"""What the window expects of a page."""

from collections.abc import Callable, Mapping

from PyQt6.QtGui import QAction, QKeySequence
from PyQt6.QtWidgets import QWidget

from ...schemas import NilmlabError
from .session import LabSession


class Page(QWidget):
    """Made when first needed, which may be for its keys alone: start nothing before `showEvent`."""

    gestures: Mapping[str, str] = {}
    """For Help: each use of the mouse, and what it does."""

    def __init__(self, session: LabSession) -> None:
        super().__init__()
        self.session = session

    def add_action(self, text: str, keys: str, run: Callable[[], object], group: str = "") -> QAction:
        """Add an action to the Actions menu and to Help. `keys`, such as `Ctrl+Y; Ctrl+Shift+Z`, may be empty.

        The keys work while the page is shown. An error that the user can act on is reported.
        """
        action = QAction(text, self)
        action.setShortcuts(QKeySequence.listFromString(keys) if keys else [])
        action.setToolTip(f"{text} ({keys_of(action)})" if keys else text)
        action.setData(group)
        action.triggered.connect(lambda: self.attempt(run))
        self.addAction(action)
        return action

    def attempt(self, run: Callable[[], object]) -> bool:
        """Call `run`, report an error that the user can act on, and say whether there was none."""
        try:
            run()
        except (NilmlabError, OSError) as error:
            self.session.report(error)
            return False
        return True

    def can_close(self) -> bool:
        """Say whether the lab may be closed now; this is the place to ask the user."""
        return True

    def finish(self) -> None:
        """End the page's work and free its files, once every page has agreed to close."""


def keys_of(action: QAction) -> str:
    # Qt calls the main Enter key Return, and the keypad's Enter.
    texts = (keys.toString(QKeySequence.SequenceFormat.NativeText) for keys in action.shortcuts())
    return " or ".join(dict.fromkeys(text.replace("Return", "Enter") for text in texts))
