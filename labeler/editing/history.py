"""Undo and redo."""

from ...schemas import ConflictError, DocumentFile, Labels
from .edits import Edit


class History:
    """This window's edits of one recording. Each is on disk when its method returns."""

    def __init__(self) -> None:
        self.done: list[Edit] = []
        self.undone: list[Edit] = []

    def apply(self, file: DocumentFile[Labels], edit: Edit) -> None:
        file.update(edit.applied_to)
        self.done.append(edit)
        self.undone.clear()

    def undo(self, file: DocumentFile[Labels]) -> Edit:
        """Take back the last edit, and return the edit that did so."""
        return _reverse(file, self.done, self.undone)

    def redo(self, file: DocumentFile[Labels]) -> Edit:
        return _reverse(file, self.undone, self.done)


def _reverse(file: DocumentFile[Labels], source: list[Edit], target: list[Edit]) -> Edit:
    edit = source[-1].inverse()
    try:
        file.update(edit.applied_to)
    except ConflictError:
        source.pop()  # Another window has built on it; left here, it would bar the way to all earlier edits.
        raise
    source.pop()
    target.append(edit)
    return edit
