"""The recording on the Label page: its signals, and its labels as they are on disk."""

from collections.abc import Callable, Collection
from functools import cached_property
from typing import TYPE_CHECKING

from PyQt6.QtCore import QObject, pyqtSignal

from ...daq import Recording
from ...daq.overview import Overview
from ...daq.recording import is_unclosed
from ...schemas import ConflictError, Label, Labels, Progress, Span, silent
from ..editing.edits import Edit
from ..editing.history import History
from ..editing.landmarks import Landmarks
from ..editing.lanes import Lanes
from ..editing.panels import Panels
from ..editing.time_axis import TimeAxis
from ..jobs import Job, Result
from ..session import Session

if TYPE_CHECKING:
    from ...daq.switchings import Switching

_MOST_CHECKED = 100


class OpenRecording(QObject):
    labels_changed = pyqtSignal()
    signals_changed = pyqtSignal()
    """More of the overview is built, or the clamps' directions have become known."""
    analysed = pyqtSignal()

    def __init__(self, session: Session, recording: Recording, history: History) -> None:
        super().__init__()
        self.session, self.recording, self.history = session, recording, history
        self.was_unclosed = is_unclosed(recording.path)
        self.axis = TimeAxis(recording.segments, recording.sample_rate_hz)
        self.overview = Overview(recording, session.lab.cache_folder)
        self.panels = Panels(recording, self.overview, self.axis)
        self.lanes = Lanes(session.lab.settings, recording.labels, recording.samples)
        self.clamp_signs = (1,) * self.overview.phases
        self.switchings: dict[int, Switching] = {}
        """By their first sample."""
        self._shown = recording.labels
        self._jobs: list[Job] = []
        if self.overview.is_small:
            self.overview.build(silent)
        elif not self.overview.complete:
            job = self._start("Drawing the overview", self.overview.build, lambda _: self.signals_changed.emit())
            job.progressed.connect(self.signals_changed)
        session.settings_changed.connect(self._lay_out)

    @property
    def labels(self) -> Labels:
        return self.recording.labels

    @cached_property
    def landmarks(self) -> Landmarks:
        return Landmarks(self.lanes, self.switchings, self.recording.segment_edges)

    def analyse(self) -> None:
        """Find the clamps' directions and the events in the background. It loads much, so draw first."""
        if self.overview.phases:
            self._start("Checking the clamps", self._find_clamp_signs, self._set_clamp_signs)
        else:
            self.analysed.emit()

    def close(self) -> None:
        for job in self._jobs:
            job.cancel()
        self.session.settings_changed.disconnect(self._lay_out)
        self.recording.close()

    def apply(self, edit: Edit) -> None:
        """Put an edit on disk, or raise a `ConflictError` that says why it is impossible."""
        if edit:
            self._explain_overlap(edit)
            try:
                self.history.apply(self.recording.labels_file, edit)
            finally:
                self._catch_up()
            self.session.labels_changed.emit(self.recording.name)

    def step(self, back: bool) -> Edit:
        """Undo or redo, and return the edit that did it."""
        try:
            edit = (self.history.undo if back else self.history.redo)(self.recording.labels_file)
        finally:
            self._catch_up()
        self.session.labels_changed.emit(self.recording.name)
        return edit

    def reload(self) -> None:
        """Take in what other windows, or a recorder, have saved."""
        self.recording.labels_file.reload()
        self._catch_up()

    def snapped(self, sample: int, within: float, own: Collection[int] = ()) -> int:
        """Return a landmark within so many samples, or else the nearest edge of a mains cycle."""
        landmark = self.landmarks.nearest(sample, within, own)
        return self.overview.cycle_edge_near(sample) if landmark is None else landmark

    def surroundings(self, sample: int) -> tuple[Span, Span]:
        """Return how long the change at a sample takes to settle, and the span in which nothing else changes."""
        near = round(self.axis.rate_hz / 10)
        switching = self.switchings.get(min(self.switchings, key=lambda each: abs(each - sample), default=-1))
        found = switching and abs(switching.sample - sample) <= near
        instant = Span(switching.sample, switching.settled) if switching and found else Span(sample, sample)
        before, after = self.landmarks.beside(instant.start - near, -1), self.landmarks.beside(instant.end + near, 1)
        return instant, Span(before, after)

    def _start(self, title: str, work: Callable[[Progress], Result], on_done: Callable[[Result], object]) -> Job:
        self._jobs.append(job := self.session.jobs.start(title, work, on_done, disposable=True))
        return job

    def _find_clamp_signs(self, progress: Progress) -> tuple[int, ...]:
        from ...dataset.polarity import recording_signs

        return recording_signs(self.recording.path, progress)

    def _set_clamp_signs(self, signs: tuple[int, ...]) -> None:
        self.clamp_signs = signs
        self.panels.set_clamp_signs(signs)
        self.signals_changed.emit()
        self.analysed.emit()
        self._start("Finding events", self._find_switchings, self._set_switchings)

    def _find_switchings(self, progress: Progress) -> "list[Switching]":
        from ...dataset.suggestions.events import cached_switchings

        return cached_switchings(self.session.lab, self.recording, progress)

    def _set_switchings(self, switchings: "list[Switching]") -> None:
        self.switchings = {switching.sample: switching for switching in switchings}
        self.__dict__.pop("landmarks", None)
        self.analysed.emit()

    def _catch_up(self) -> None:
        if self.labels is not self._shown:
            if self.labels.polarity != self._shown.polarity:
                self.analyse()
            self._lay_out()

    def _lay_out(self) -> None:
        self._shown = self.labels
        self.lanes = Lanes(self.session.lab.settings, self.labels, self.recording.samples, self.lanes)
        self.__dict__.pop("landmarks", None)
        self.labels_changed.emit()

    def _explain_overlap(self, edit: Edit) -> None:
        """The file refuses overlaps too, but knows only ids and sample numbers."""
        removed = set(edit.remove)
        for label in edit.add[:_MOST_CHECKED]:
            if isinstance(label, Label) and (other := self.lanes.obstacle(label, removed)):
                title, state = self.lanes.names(other)
                start, end = (self.axis.time_text(edge) for edge in (other.start, other.end))
                raise ConflictError(
                    f"One unit is in one state at a time, and {title} is already '{state}' from {start} to {end}; "
                    "shorten, split or delete that label first."
                )
