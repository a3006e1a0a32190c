"""The Label page: a bar of tools above the open recording."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial

from PyQt6.QtCore import Qt, QTimer
from PyQt6.QtGui import QAction, QHideEvent, QShowEvent
from PyQt6.QtWidgets import QComboBox, QHBoxLayout, QToolButton

from ...daq import Recording
from ..app.page import Page
from ..app.session import LabSession
from ..editing.edits import UndoHistory
from ..editing.lanes import KEYED_LANES
from ..widgets.basic import button, column, empty_state, framed, one_shot, plain_tip, row, text_label
from ..widgets.theme import icon
from .open_recording import OpenRecording
from .recording_editor import RecordingEditor
from .shortcuts import GESTURES, KEYS
from .suggestion_queue import LabSuggester
from .tabs.inspector import Inspector

_DRAW_FIRST_MS = 100
_POLL_MS = 1000


class LabelPage(Page):
    gestures = GESTURES

    def __init__(self, session: LabSession) -> None:
        super().__init__(session)
        self.editor: RecordingEditor | None = None
        self.inspector, self.chooser = Inspector(session.jobs), QComboBox()
        self.remarks = text_label(role="muted")
        self._is_held_closed = False
        self._source = LabSuggester(session)
        self._histories = defaultdict[tuple[str, str], UndoHistory](UndoHistory)
        self._actions = self._add_actions()
        self._tools = framed(self._make_tools())
        self._nothing = empty_state(
            "No recordings yet",
            "Record from the simulator or an instrument, or import files that you already have.",
            button("Record", lambda: session.show_page("Record"), "primary"),
            button("Import…", session.import_requested.emit),
        )
        self._layout = column(self._tools, self._nothing, None, margin=8, spacing=6)
        self._layout.setStretch(1, 1000)
        self.setLayout(self._layout)
        self._analyse = one_shot(self, _DRAW_FIRST_MS, self._with_editor(lambda editor: editor.opened.analyse()))
        self._poll = QTimer(self)
        self._poll.timeout.connect(self._with_editor(self._reopen_if_outdated))
        self._poll.start(_POLL_MS)
        session.recordings_changed.connect(self._list_recordings)
        session.recording_requested.connect(self._show_requested)
        session.replacing.connect(self._hold_closed)
        self._list_recordings()

    def open(self, name: str) -> None:
        """Show a recording in place of the open one."""
        self.finish()
        self.session.chosen_recording = name
        self.chooser.setCurrentIndex(
            self.session.recording_names.index(name) if name in self.session.recording_names else -1
        )
        self.attempt(lambda: self._set_up_editor(name))
        self._describe()

    def finish(self) -> None:
        if self.editor:
            self.editor.finish()
            self.editor = None

    def showEvent(self, a0: QShowEvent | None) -> None:
        self._open_chosen()

    def hideEvent(self, a0: QHideEvent | None) -> None:
        # HDF5 refuses to open a finished file while this process still reads it as a live one.
        if self.editor and self.editor.opened.was_unclosed:
            self.finish()

    def _set_up_editor(self, name: str) -> None:
        recording = Recording(self.session.lab.recording_path(name))
        try:
            # A copied file has its original's id, and a replaced one its name.
            opened = OpenRecording(self.session, recording, self._histories[name, recording.header.id])
        except BaseException:
            recording.close()
            raise
        self.editor = RecordingEditor(self, opened, self._source, self.inspector, self._actions["Snap"].isChecked)
        self._layout.insertWidget(1, self.editor, 1000)
        self.editor.timeline.plots.setFocus()
        opened.labels_changed.connect(self._describe)
        opened.analysed.connect(self._describe)
        self._analyse.start()

    def _open_chosen(self) -> None:
        names, chosen = self.session.recording_names, self.session.chosen_recording
        if names and self.isVisible() and not self.editor and not self._is_held_closed:
            self.open(chosen if chosen in names else names[0])

    def _hold_closed(self, is_held: bool) -> None:
        self._is_held_closed = is_held
        if is_held:
            self.finish()
        self._open_chosen()

    def _show_requested(self, name: str, start: int | None, end: int | None) -> None:
        if not self.editor or self.editor.opened.recording.name != name or self.editor.opened.is_outdated:
            self.open(name)
        if self.editor and start is not None and end is not None:
            self.editor.view.frame(start, end, margin=2.0)
            self.editor.selection.choose_range(end, start)

    def _list_recordings(self) -> None:
        names = self.session.recording_names
        self.chooser.clear()
        self.chooser.addItems(names)
        self._tools.setVisible(bool(names))
        self._nothing.setVisible(not names)
        if self.editor and self.editor.opened.recording.name in names:
            self.chooser.setCurrentIndex(names.index(self.editor.opened.recording.name))
        else:
            self.finish()
            self._open_chosen()

    def _step_recording(self, by: int) -> None:
        if 0 <= (index := self.chooser.currentIndex() + by) < self.chooser.count():
            self.open(self.chooser.itemText(index))

    def _reopen_if_outdated(self, editor: RecordingEditor) -> None:
        if editor.opened.is_outdated:
            self._step_recording(0)

    def _describe(self) -> None:
        opened = self.editor.opened if self.editor else None
        self._actions["Undo"].setEnabled(bool(opened and opened.history.done))
        self._actions["Redo"].setEnabled(bool(opened and opened.history.undone))
        remarks = {
            "Simulated": opened and opened.recording.header.simulated,
            "Reversed clamp, shown corrected": opened and -1 in opened.clamp_signs,
            "Still recording or interrupted; F5 reloads": opened and opened.was_unclosed,
        }
        self.remarks.setText(" · ".join(remark for remark, holds in remarks.items() if holds))
        self.chooser.setToolTip(plain_tip(self.chooser.currentText()))

    def _edit_appliances(self) -> None:
        from .appliances_dialog import AppliancesDialog

        AppliancesDialog(self, self.session).open()

    def _with_editor(self, run: Callable[[RecordingEditor], object]) -> Callable[[], object]:
        return lambda: self.editor and run(self.editor)

    def _add_actions(self) -> dict[str, QAction]:
        actions = {
            text: self.add_action(text, keys, self._with_editor(run), group)
            for group, members in KEYS.items()
            for text, keys, run in members
        }
        for number in range(1, KEYED_LANES + 1):
            label = partial(lambda lane, editor: editor.commands.label_in_lane(lane), number)
            text = f"Label in lane {number}" + "; again for its next state" * (number == 1)
            self.add_action(text, str(number), self._with_editor(label), "Lanes")
        for name, text, keys, run in (
            ("Previous", "Previous recording", "Ctrl+PgUp", partial(self._step_recording, -1)),
            ("Next", "Next recording", "Ctrl+PgDown", partial(self._step_recording, 1)),
            ("Choose", "Choose a recording", "Ctrl+P", self.chooser.showPopup),
            ("Reload", "Reload the recording", "F5", partial(self._step_recording, 0)),
            ("Appliances", "Appliances…", "A", self._edit_appliances),
            ("Snap", "Snap to events and cycles", "X", lambda: None),
        ):
            actions[name] = self.add_action(text, keys, run, "Lab")
        actions["Snap"].setCheckable(True)
        actions["Snap"].setChecked(True)
        actions["Snap"].setIconText("Snap")
        return actions

    def _make_tools(self) -> QHBoxLayout:
        self.chooser.setFixedWidth(280)
        self.chooser.setMaxVisibleItems(24)
        self.chooser.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.chooser.activated.connect(lambda: self._step_recording(0))
        icons = {"Previous": "up", "Next": "down", "Undo": "undo", "Redo": "redo", "Snap": ""}
        previous, following, undo, redo, snap = (_tool(self._actions[name], image) for name, image in icons.items())
        buttons = []
        for name in ("Appliances", "Label as…", "Suggest"):
            role = "primary" if name == "Suggest" else ""
            buttons.append(made := button(self._actions[name].text(), self._actions[name].trigger, role))
            made.setToolTip(self._actions[name].toolTip())
            made.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        return row(self.chooser, previous, following, self.remarks, None, undo, redo, snap, *buttons, spacing=4)


def _tool(action: QAction, image: str) -> QToolButton:
    if image:
        action.setIcon(icon(image))
        action.setIconVisibleInMenu(False)
    tool = QToolButton()
    tool.setDefaultAction(action)
    tool.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    return tool
