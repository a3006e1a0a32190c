"""The recorder process: commands arrive on standard input, and its status leaves on standard output."""

import os
import signal
import sys
import threading
from contextlib import suppress
from typing import IO

from wakepy import keep

from ...schemas import called_from
from .messages import Command, RecordingJob
from .session import RecordingSession

_REPORT_INTERVAL_S = 0.1


def main() -> None:
    parent = os.getppid()
    # Whatever a driver prints must not get in among the reports.
    reports = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    # On Windows, importing NumPy or SciPy hangs for as long as a thread waits on standard input (NumPy #24290).
    commands = os.fdopen(os.dup(sys.stdin.fileno()), "rb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), sys.stdin.fileno())
    session = RecordingSession(RecordingJob.model_validate_json(commands.readline()))
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: session.stop())
    # Each pipe has a thread to itself, so a frozen parent holds up nothing else.
    threading.Thread(target=_read_commands, args=(commands, session), daemon=True).start()
    reporter = threading.Thread(target=_report, args=(reports, session, parent), daemon=True)
    reporter.start()
    with called_from("command"), keep.running(on_fail="pass") as awake:  # The parent words errors for its caller.
        if not awake.active:
            session.warn("This PC cannot be kept awake; switch off its automatic sleep while you record.")
        session.run()
    reporter.join()
    # After a failed write, HDF5 crashes when Python closes its files on the way out.
    os._exit(0)


def _read_commands(commands: IO[bytes], session: RecordingSession) -> None:
    try:
        for line in commands:
            session.handle_command(Command.model_validate_json(line))
    finally:
        session.stop()  # The pipe closes when the parent ends, however it does.


def _report(reports: IO[bytes], session: RecordingSession, parent: int) -> None:
    reported = None
    with suppress(OSError):
        while not _is_orphan(parent) and not (reported and reported.state == "finished"):
            session.finished.wait(_REPORT_INTERVAL_S)
            if (status := session.status) is not reported:
                reports.write((reported := status).model_dump_json().encode() + b"\n")
                reports.flush()
    session.stop()


def _is_orphan(parent: int) -> bool:
    """A child that the parent has forked may keep the pipes open after it. Windows has no fork, and is slow to ask."""
    return sys.platform != "win32" and os.getppid() != parent


if __name__ == "__main__":
    main()
