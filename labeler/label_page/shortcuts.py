"""Every action of the Label page, with its keys."""

from collections.abc import Callable

from ...schemas import Span
from .recording_editor import Desk

Key = tuple[str, str, Callable[[Desk], object]]
"""An action's text, its keys, and what it does."""

KEYS: dict[str, list[Key]] = {
    "Look": [
        ("Zoom in", "+; =", lambda desk: desk.commands.zoom(0.5)),
        ("Zoom out", "-", lambda desk: desk.commands.zoom(2)),
        ("Zoom to the selection", "Z", lambda desk: desk.commands.zoom_to_selection()),
        ("Zoom to the cycles at the cursor", "C", lambda desk: desk.commands.zoom_to_cycles()),
        ("Show the whole recording", "Home; 0", lambda desk: desk.view.show(0, desk.view.axis.length)),
        ("Pan back", "PgUp", lambda desk: desk.view.pan(-0.8 * desk.view.width)),
        ("Pan on", "PgDown", lambda desk: desk.view.pan(0.8 * desk.view.width)),
    ],
    "Select": [
        ("Cursor back", "Left", lambda desk: desk.commands.step_cursor(-1)),
        ("Cursor on", "Right", lambda desk: desk.commands.step_cursor(1)),
        ("Previous event or edge", "Ctrl+Left", lambda desk: desk.commands.jump_cursor(-1)),
        ("Next event or edge", "Ctrl+Right", lambda desk: desk.commands.jump_cursor(1)),
        ("Range back", "Shift+Left", lambda desk: desk.commands.step_cursor(-1, extend=True)),
        ("Range on", "Shift+Right", lambda desk: desk.commands.step_cursor(1, extend=True)),
        ("Range to the previous event", "Ctrl+Shift+Left", lambda desk: desk.commands.jump_cursor(-1, extend=True)),
        ("Range to the next event", "Ctrl+Shift+Right", lambda desk: desk.commands.jump_cursor(1, extend=True)),
        ("Previous row of the table", "Up", lambda desk: desk.step_row(-1)),
        ("Next row of the table", "Down", lambda desk: desk.step_row(1)),
        ("Also the previous row", "Shift+Up", lambda desk: desk.step_row(-1, extend=True)),
        ("Also the next row", "Shift+Down", lambda desk: desk.step_row(1, extend=True)),
        ("Select all, or all in the range", "Ctrl+A", lambda desk: desk.commands.select_all()),
        ("Select nothing", "Esc", Desk.escape),
        ("Filter the table", "Ctrl+F", Desk.edit_filter),
        ("Sort the table by the next column", "T", lambda desk: desk.labels.sort_by_next_column()),
    ],
    "Edit": [
        ("Undo", "Ctrl+Z", lambda desk: desk.commands.step_history(back=True)),
        ("Redo", "Ctrl+Y; Ctrl+Shift+Z", lambda desk: desk.commands.step_history(back=False)),
        ("Label as…", "L; F2", Desk.name),
        ("Name a scenario…", "N", lambda desk: desk.commands.name_scenario()),
        ("Start at the cursor", "I", lambda desk: desk.commands.set_edge("start")),
        ("End at the cursor", "O", lambda desk: desk.commands.set_edge("end")),
        ("Move back", "Alt+Left", lambda desk: desk.commands.nudge(-1)),
        ("Move on", "Alt+Right", lambda desk: desk.commands.nudge(1)),
        ("Split at the cursor", "S", lambda desk: desk.commands.split()),
        ("Merge", "M", lambda desk: desk.commands.merge()),
        ("Delete, or dismiss a suggestion", "Del; Backspace", Desk.delete),
        ("House, day, clamp and notes", "H", Desk.edit_details),
    ],
    "Review": [
        ("Review the range, or else the view", "R", lambda desk: desk.commands.review()),
        (
            "Review the whole recording",
            "Ctrl+Shift+R",
            lambda desk: desk.commands.review(Span(0, desk.view.axis.samples)),
        ),
        ("Take the review back", "Shift+R", lambda desk: desk.commands.unreview()),
        ("Next flag", "F", lambda desk: desk.commands.next_flag()),
        ("Clear the selected flag", "Shift+F", lambda desk: desk.commands.clear_flag()),
    ],
    "Suggestions": [
        ("Suggest", "G", Desk.suggest),
        ("Suggest with a trained run…", "Shift+G", Desk.suggest_from_run),
        ("Accept and move on", "Return; Enter", lambda desk: desk.queue.accept(whole_group=False)),
        ("Accept all alike", "Shift+Return; Shift+Enter", lambda desk: desk.queue.accept(whole_group=True)),
        ("Label all alike as…", "Shift+L", lambda desk: desk.queue.accept(whole_group=True, rename=True)),
    ],
}

GESTURES = {
    "Wheel": "Zoom; with Shift, pan",
    "Right drag": "Pan",
    "Click a plot": "Place the cursor",
    "Drag in a plot": "Select a range",
    "Drag in a lane": "Draw a label, a scenario or a review",
    "Drag a label": "Move it, or the edge you hold",
    "Ctrl+click": "Select one more label",
    "Double-click": "Label as…",
    "Click a lane's name": "Select all its labels",
}
