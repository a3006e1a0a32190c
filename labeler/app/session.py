"""The open lab, as all pages share it."""

from pathlib import Path

from PyQt6.QtCore import QObject, QSettings, QTimer, pyqtSignal

from ...schemas import Lab, NilmlabError, explain
from .jobs import Jobs

_POLL_MS = 1000


class LabSession(QObject):
    """Pages talk to each other and to the window only through this."""

    recordings_changed = pyqtSignal()
    settings_changed = pyqtSignal()
    edited = pyqtSignal()
    """After each edit of labels in this window."""
    replacing = pyqtSignal(bool)
    """Before and after work that may replace recordings, which Windows allows only while they are closed."""
    page_requested = pyqtSignal(str)
    recording_requested = pyqtSignal(str, object, object)
    import_requested = pyqtSignal()
    reported = pyqtSignal(str)
    said = pyqtSignal(str)

    def __init__(self, lab: Lab, jobs: Jobs, preferences: QSettings) -> None:
        super().__init__()
        self.lab = lab
        self.jobs = jobs
        self.preferences = preferences
        """What this user's app remembers between runs."""
        self.recording_names = [path.stem for path in lab.recording_paths()]
        self.chosen_recording = ""
        """The one that the Label page shows."""
        self.dataset: Path | None = None
        """The one last chosen on the Dataset or the Results page."""
        self._settings = lab.settings
        self._reported_problem = ""
        # Polling also sees changes on network drives, which file watchers miss.
        self._timer = QTimer(self)
        self._timer.timeout.connect(self.refresh)
        self._timer.start(_POLL_MS)

    def close(self) -> None:
        self._timer.stop()

    def refresh(self) -> None:
        """Announce what has changed in the lab. This happens by itself each second; call it to avoid the wait."""
        try:
            self.lab.settings_file.reload()
            self._reported_problem = ""
        except NilmlabError as error:
            if str(error) != self._reported_problem:
                self._reported_problem = str(error)
                self.report(error)
        if self.lab.settings != self._settings:
            self._settings = self.lab.settings
            self.settings_changed.emit()
        if (names := [path.stem for path in self.lab.recording_paths()]) != self.recording_names:
            self.recording_names = names
            self.recordings_changed.emit()

    def show_page(self, title: str) -> None:
        """Go to `Record`, `Label`, `Dataset` or `Results`."""
        self.page_requested.emit(title)

    def open_recording(self, name: str, start: int | None = None, end: int | None = None) -> None:
        """Show a recording on the Label page: whole, or zoomed to these samples."""
        self.chosen_recording = name
        self.refresh()
        self.show_page("Label")
        self.recording_requested.emit(name, start, end)

    def report(self, problem: Exception | str) -> None:
        """Show a problem above the page until it is dismissed."""
        self.reported.emit(problem if isinstance(problem, str) else error_text(problem))

    def say(self, message: str) -> None:
        """Show a line in the status bar for a few seconds."""
        self.said.emit(message)


def error_text(error: BaseException) -> str:
    """Return an error as a user should read it."""
    if isinstance(error, NilmlabError | OSError):
        return explain(error)
    gist = str(error).partition("\n")[0]
    return f"Something went wrong inside nilmlab ({type(error).__name__}: {gist:.200}); please report it."
