"""One recording from start to end: the writing thread."""

import threading
import time
from contextlib import ExitStack
from datetime import datetime
from typing import Any

from ...schemas import Lab, Labels, NilmlabError, RecordingHeader, labels_path
from ..sources import open_source
from ..sources.base import Block, SamplesLostError
from .acquisition import Acquisition
from .devices import claim_device
from .live_file import LiveFile
from .messages import Command, Job, Status

_COMMIT_INTERVAL_S = 0.25


class Session:
    def __init__(self, job: Job) -> None:
        self.status = Status()
        self.finished = threading.Event()
        self._job = job
        self._stopping = threading.Event()
        self._status_lock = threading.Lock()

    def stop(self) -> None:
        self._stopping.set()

    def obey(self, command: Command) -> None:
        if command.action == "stop":
            self.stop()

    def warn(self, warning: str) -> None:
        self._report(warning=warning)

    def run(self) -> None:
        try:
            with claim_device(self._job.rig):
                source = open_source(self._job.rig)
                acquisition = Acquisition(source, self._job.seconds, self._stopping)
                lab = Lab(self._job.lab, create=True)
                block = None
                while not acquisition.ended and not isinstance(block, Block):
                    block = acquisition.take(0.25)
                if isinstance(block, Block):
                    with lab.claim_recording(self._job.name or f"{datetime.now():%Y-%m-%d_%H%M%S}") as path:
                        file = LiveFile(path, source.header, block)
                        Labels(recording_id=source.header.id, day=f"{datetime.now():%Y-%m-%d}").save(labels_path(path))
                        due = 0.0
                        while not acquisition.ended:
                            if isinstance(block := acquisition.take(0.25), Block):
                                file.append(block)
                            if time.monotonic() > due or acquisition.ended:
                                due = time.monotonic() + 0.2
                                file.commit()
                                self._report(
                                    state="recording",
                                    paths=(path,),
                                    samples=file.committed,
                                    gaps=file.segments - 1,
                                    sample_rate_hz=source.header.sample_rate_hz,
                                )
                        file.close()
                if acquisition.failure:
                    raise acquisition.failure
        except NilmlabError as error:
            self._report(error=str(error), error_kind=type(error).__name__)
        self._report(state="finished")
        self.finished.set()

    def _report(self, **news: Any) -> None:
        with self._status_lock:
            self.status = self.status.model_copy(update=news)
