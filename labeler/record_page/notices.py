"""Lines above the live view: the result of a recording, and recordings that were interrupted."""

from pathlib import Path

from PyQt6.QtWidgets import QFrame, QPushButton

from ...daq import Recovery, Status, recover, state_of
from ...schemas import clock, counted
from ..app.session import LabSession
from ..widgets.basic import button, row, set_role, text_label


class _Notice(QFrame):
    def __init__(self, session: LabSession, action: QPushButton) -> None:
        super().__init__()
        self.setObjectName("notice")
        self._session = session
        self.text = text_label(wrap=True)
        line = row(self.text, action, button("Dismiss", self.hide, "link"))
        line.setContentsMargins(12, 6, 6, 6)
        line.setStretch(0, 1)
        self.setLayout(line)
        self.hide()


class OutcomeNotice(_Notice):
    def __init__(self, session: LabSession) -> None:
        super().__init__(session, button("Open in Label", lambda: session.open_recording(self._name)))
        self._name = ""

    def tell(self, status: Status) -> None:
        if status.error:
            self._session.report(status.error)
        if status.path:
            self._name = status.path.stem
            names = ", ".join(path.stem for path in status.paths)
            self.text.setText(f"Saved {clock(status.duration_s)} as {names}: {status.counts}.")
            set_role(self, "warning" if status.error or status.flags else "")
            self.show()


class RecoveryNotice(_Notice):
    def __init__(self, session: LabSession) -> None:
        super().__init__(session, button("Recover", self._recover))
        self.setProperty("role", "warning")

    def refresh(self) -> None:
        lab = self._session.lab
        self._session.jobs.start(
            "Looking for interrupted recordings",
            lambda _: [path for path in lab.recording_paths() if state_of(path) == "interrupted"],
            self._show,
            disposable=True,
        )

    def _show(self, paths: list[Path]) -> None:
        if paths:
            which = f"{paths[0].stem} was" if len(paths) == 1 else f"{len(paths)} recordings were"
            self.text.setText(f"{which} interrupted. Recovering lets other programs open what was saved.")
        self.setVisible(bool(paths))

    def _recover(self) -> None:
        lab = self._session.lab
        self._session.jobs.start("Recovering", lambda progress: recover(lab, progress=progress), self._recovered)

    def _recovered(self, recovery: Recovery) -> None:
        if recovery.failed:
            self._session.report(" ".join(recovery.failed))
        self._session.say(f"Recovered {counted(len(recovery.recovered), 'recording')}.")
        self.refresh()
