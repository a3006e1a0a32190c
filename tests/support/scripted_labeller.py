"""A script that labels through the real window. Like a person, it knows only what the suggestion in view really is."""

from dataclasses import replace

from app_window import wait_for_jobs
from PyQt6.QtCore import Qt

SHIFT = Qt.KeyboardModifier.ShiftModifier


def label_by_suggestions(qtbot, window, truth):
    """Work through the suggestions, review the recording, and return how many key presses and clicks that took."""
    desk = window.workspace.page("Label").desk
    picker, actions = desk.commands.picker, 0

    def press(key, modifier=Qt.KeyboardModifier.NoModifier):
        nonlocal actions
        actions += 1
        qtbot.keyClick(picker.line if picker.isVisible() else window, key, modifier)
        wait_for_jobs(qtbot, window)

    def click(text):
        nonlocal actions
        actions += 1
        (entry,) = picker.list.findItems(text, Qt.MatchFlag.MatchExactly)
        picker.list.scrollToItem(entry)
        qtbot.mouseClick(
            picker.list.viewport(), Qt.MouseButton.LeftButton, pos=picker.list.visualItemRect(entry).center()
        )
        wait_for_jobs(qtbot, window)

    press("G")
    while (suggestion := desk.queue.current) and actions < 1000:
        real = max(truth, key=lambda label: overlap(label, suggestion))
        if overlap(real, suggestion) < 0.5 or desk.opened.lanes.obstacle(
            replace(real, start=suggestion.start, end=suggestion.end)
        ):
            press(Qt.Key.Key_Escape if picker.isVisible() else Qt.Key.Key_Delete)
        elif picker.isVisible():
            click(desk.opened.lanes.describe(real))
        elif suggestion.ids == (real.unit, real.state):
            press(Qt.Key.Key_Return, SHIFT)
        else:
            press("L", SHIFT)
    press("R", Qt.KeyboardModifier.ControlModifier)
    return actions


def overlap(first, second):
    shared = min(first.end, second.end) - max(first.start, second.start)
    return shared / (max(first.end, second.end) - min(first.start, second.start))


def share_matched(labels, others, tolerance):
    """Return the share of the labels' edges that `others` have too, for the same unit and state."""
    hits = [
        any(
            (other.unit, other.state) == (label.unit, label.state)
            and abs(getattr(other, edge) - getattr(label, edge)) <= tolerance
            for other in others
        )
        for label in labels
        for edge in ("start", "end")
    ]
    return sum(hits) / len(hits)
