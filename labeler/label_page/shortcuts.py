"""Every action of the Label page, with its keys."""

from collections.abc import Callable

from ...schemas import Span
from .recording_editor import RecordingEditor

Key = tuple[str, str, Callable[[RecordingEditor], object]]
"""An action's text, its keys, and what it does."""

KEYS: dict[str, list[Key]] = {
    "Look": [
        ("Zoom in", "+; =", lambda editor: editor.commands.zoom(0.5)),
        ("Zoom out", "-", lambda editor: editor.commands.zoom(2)),
        ("Zoom to the selection", "Z", lambda editor: editor.commands.zoom_to_selection()),
        ("Zoom to the cycles at the cursor", "C", lambda editor: editor.commands.zoom_to_cycles()),
        ("Show the whole recording", "Home; 0", lambda editor: editor.view.show(0, editor.view.axis.length)),
        ("Pan back", "PgUp", lambda editor: editor.view.pan(-0.8 * editor.view.width)),
        ("Pan on", "PgDown", lambda editor: editor.view.pan(0.8 * editor.view.width)),
    ],
    "Select": [
        ("Cursor back", "Left", lambda editor: editor.commands.step_cursor(-1)),
        ("Cursor on", "Right", lambda editor: editor.commands.step_cursor(1)),
        ("Previous event or edge", "Ctrl+Left", lambda editor: editor.commands.jump_cursor(-1)),
        ("Next event or edge", "Ctrl+Right", lambda editor: editor.commands.jump_cursor(1)),
        ("Range back", "Shift+Left", lambda editor: editor.commands.step_cursor(-1, extend=True)),
        ("Range on", "Shift+Right", lambda editor: editor.commands.step_cursor(1, extend=True)),
        ("Range to the previous event", "Ctrl+Shift+Left", lambda editor: editor.commands.jump_cursor(-1, extend=True)),
        ("Range to the next event", "Ctrl+Shift+Right", lambda editor: editor.commands.jump_cursor(1, extend=True)),
        ("Previous row of the table", "Up", lambda editor: editor.step_row(-1)),
        ("Next row of the table", "Down", lambda editor: editor.step_row(1)),
        ("Also the previous row", "Shift+Up", lambda editor: editor.step_row(-1, extend=True)),
        ("Also the next row", "Shift+Down", lambda editor: editor.step_row(1, extend=True)),
        ("Select all, or all in the range", "Ctrl+A", lambda editor: editor.commands.select_all()),
        ("Select nothing", "Esc", RecordingEditor.escape),
        ("Filter the table", "Ctrl+F", RecordingEditor.edit_filter),
        ("Sort the table by the next column", "T", lambda editor: editor.labels.sort_by_next_column()),
    ],
    "Edit": [
        ("Undo", "Ctrl+Z", lambda editor: editor.commands.step_history(back=True)),
        ("Redo", "Ctrl+Y; Ctrl+Shift+Z", lambda editor: editor.commands.step_history(back=False)),
        ("Label as…", "L; F2", RecordingEditor.name),
        ("Name a scenario…", "N", lambda editor: editor.commands.name_scenario()),
        ("Start at the cursor", "I", lambda editor: editor.commands.set_edge("start")),
        ("End at the cursor", "O", lambda editor: editor.commands.set_edge("end")),
        ("Move back", "Alt+Left", lambda editor: editor.commands.nudge(-1)),
        ("Move on", "Alt+Right", lambda editor: editor.commands.nudge(1)),
        ("Split at the cursor", "S", lambda editor: editor.commands.split()),
        ("Merge", "M", lambda editor: editor.commands.merge()),
        ("Delete, or dismiss a suggestion", "Del; Backspace", RecordingEditor.delete),
        ("House, day, clamp and notes", "H", RecordingEditor.edit_details),
    ],
    "Review": [
        ("Review the range, or else the view", "R", lambda editor: editor.commands.review()),
        (
            "Review the whole recording",
            "Ctrl+Shift+R",
            lambda editor: editor.commands.review(Span(0, editor.view.axis.samples)),
        ),
        ("Take the review back", "Shift+R", lambda editor: editor.commands.unreview()),
        ("Next flag", "F", lambda editor: editor.commands.next_flag()),
        ("Clear the selected flag", "Shift+F", lambda editor: editor.commands.clear_flag()),
    ],
    "Suggestions": [
        ("Suggest", "G", RecordingEditor.suggest),
        ("Suggest with a trained run…", "Shift+G", RecordingEditor.suggest_from_run),
        ("Accept and move on", "Return; Enter", lambda editor: editor.queue.accept(whole_group=False)),
        ("Accept all alike", "Shift+Return; Shift+Enter", lambda editor: editor.queue.accept(whole_group=True)),
        ("Label all alike as…", "Shift+L", lambda editor: editor.queue.accept(whole_group=True, rename=True)),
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
