"""Long work off the interface thread, with progress and cancel."""

import time
from collections.abc import Callable
from functools import partial
from threading import Event, Thread
from typing import Any, TypeVar

from PyQt6.QtCore import QObject, Qt, pyqtSignal

from ...schemas import Progress

Result = TypeVar("Result")

_PROGRESS_INTERVAL_S = 0.05


class _Cancelled(BaseException):
    """Like Ctrl-C, it passes through code that catches `Exception` to carry on with the next file."""


class Job(QObject):
    """One piece of work. Its signals arrive on the interface thread, so connect them right after starting."""

    progressed = pyqtSignal(str, float, float)
    stopped = pyqtSignal()
    """Comes before the outcome, whose receiver may want to close the lab and so needs no job to be running."""
    succeeded = pyqtSignal(object)
    failed = pyqtSignal(Exception)
    ended = pyqtSignal()
    """Comes last, whether the job succeeded, failed or was cancelled."""
    _posted = pyqtSignal(object)

    def __init__(self, title: str, work: Callable[[Progress], Any], disposable: bool) -> None:
        super().__init__()
        self.title = title
        self.disposable = disposable
        self._cancelled = Event()
        self._next_report = 0.0
        self._posted.connect(self._call, Qt.ConnectionType.QueuedConnection)  # pyright: ignore[reportCallIssue]
        self._thread = Thread(target=self._run, args=(work,), name=title)
        self._thread.start()

    def cancel(self) -> None:
        """Stop the work at its next report of progress; `succeeded` will not come."""
        self._cancelled.set()

    def wait(self) -> None:
        self._thread.join()

    def _run(self, work: Callable[[Progress], Any]) -> None:
        outcome: Callable[[], object] | None = None
        try:
            outcome = partial(self.succeeded.emit, work(self._report))
        except _Cancelled:
            pass
        except Exception as error:
            outcome = partial(self.failed.emit, error)
        finally:
            self._posted.emit(partial(self._finish, outcome))

    def _finish(self, outcome: Callable[[], object] | None) -> None:
        self.stopped.emit()
        if outcome and not self._cancelled.is_set():
            outcome()
        self.ended.emit()

    def _report(self, stage: str, done: float, total: float) -> None:
        if self._cancelled.is_set():
            raise _Cancelled
        if time.monotonic() >= self._next_report:
            self._next_report = time.monotonic() + _PROGRESS_INTERVAL_S
            self._posted.emit(lambda: self.progressed.emit(stage, float(done), float(total)))

    def _call(self, posted: Callable[[], object]) -> None:
        posted()


class Jobs(QObject):
    """The jobs of one window."""

    started = pyqtSignal(Job)
    failed = pyqtSignal(Exception)

    def __init__(self) -> None:
        super().__init__()
        self.running: list[Job] = []

    def start(
        self,
        title: str,
        work: Callable[[Progress], Result],
        on_done: Callable[[Result], object] | None = None,
        *,
        disposable: bool = False,
    ) -> Job:
        """Run `work(progress)` on a thread, and then `on_done(result)` on the interface thread.

        The window shows the progress and any error. It asks before closing on a job, unless that is
        `disposable`: work that nobody asked for, such as filling a cache.
        """
        job = Job(title, work, disposable)
        self.running.append(job)
        if on_done:
            job.succeeded.connect(on_done)
        job.failed.connect(self.failed)
        job.stopped.connect(lambda: self.running.remove(job))
        self.started.emit(job)
        return job

    def stop_all(self) -> None:
        for job in self.running:
            job.cancel()
        for job in self.running:
            job.wait()


class LatestJobRunner:
    """Runs one disposable job at a time. Of the requests that arrive meanwhile, only the newest is answered."""

    def __init__(self, jobs: Jobs, title: str) -> None:
        self._jobs, self._title = jobs, title
        self._job: Job | None = None
        self._waiting: tuple[Callable[[Progress], Any], Callable[[Any], object]] | None = None

    def request(self, work: Callable[[Progress], Result], on_done: Callable[[Result], object]) -> None:
        self.cancel()
        self._waiting = work, on_done
        if not self._job:
            self._next()

    def cancel(self) -> None:
        self._waiting = None
        if self._job:
            self._job.cancel()

    def _next(self) -> None:
        self._job = None
        if self._waiting:
            (work, on_done), self._waiting = self._waiting, None
            self._job = self._jobs.start(self._title, work, on_done, disposable=True)
            self._job.ended.connect(self._next)
