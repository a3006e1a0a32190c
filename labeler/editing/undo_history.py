"""Undo and redo."""

from collections.abc import Callable

from ...schemas import ConflictError
from .edits import Edit

Save = Callable[[Edit], object]
"""Puts an edit on disk, or raises."""


class UndoHistory:
    """This window's edits of one recording."""

    def __init__(self) -> None:
        self.done: list[Edit] = []
        self.undone: list[Edit] = []

    def apply(self, save: Save, edit: Edit) -> None:
        save(edit)
        self.done.append(edit)
        self.undone.clear()

    def step(self, save: Save, back: bool) -> Edit:
        """Undo or redo, and return the edit that did it."""
        source, target = (self.done, self.undone) if back else (self.undone, self.done)
        edit = source[-1].inverse()
        try:
            save(edit)
        except ConflictError:
            source.pop()  # The labels changed elsewhere. Keeping this edit would block undoing all earlier ones.
            raise
        source.pop()
        target.append(edit)
        return edit
