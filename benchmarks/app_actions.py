"""How long each action in the app takes, and how long it holds up the window: `python benchmarks/app_actions.py`.

The labs are those of commands.py, without labels at first. Drawing and editing are timed in labeler_speed.py.
"""

import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from measuring import print_by_size
from PyQt6.QtCore import QSettings
from PyQt6.QtWidgets import QApplication

from nilmlab.daq import Recording, simulate
from nilmlab.labeler.app.window import Window


def timed(window: Window, action: Callable[[], object]) -> str:
    """Return the time until all work is done, and the longest that the window could not answer."""
    began = time.perf_counter()
    action()
    last = time.perf_counter()
    longest_s, idle_turns = last - began, 0
    while idle_turns < 3:
        QApplication.processEvents()
        longest_s, last = max(longest_s, time.perf_counter() - last), time.perf_counter()
        idle_turns = 0 if window.jobs.running else idle_turns + 1
        time.sleep(0.002)
    if window.problem.isVisible():
        raise SystemExit(window.problem.text())
    return f"{last - began:.2f} ({longest_s:.2f})"


def actions(folder: Path, minutes: float) -> Iterator[tuple[str, str]]:
    simulate(folder / "lab", "hour", 77, size=minutes / 60)
    with Recording(folder / "lab" / "recordings" / "hour.h5") as recording:
        file, truth = recording.labels_file, recording.labels
    file.update(lambda labels: labels.replace(labels=(), reviewed=()))
    window = Window(QSettings(str(folder / "preferences.ini"), QSettings.Format.IniFormat))
    window.resize(1366, 768)
    window.show()

    def page(title: str) -> Any:
        assert window.workspace
        return window.workspace.page(title)

    def show(title: str) -> Callable[[], object]:
        return lambda: page(title).session.show_page(title)

    def trigger(title: str, keys: str) -> Callable[[], object]:
        return lambda: next(each for each in page(title).actions() if each.shortcut().toString() == keys).trigger()

    yield "Open the lab", timed(window, lambda: window.open_lab(folder / "lab"))
    yield "Suggest labels", timed(window, trigger("Label", "G"))
    file.update(lambda _: truth)
    yield "Show Record", timed(window, show("Record"))
    yield "Show Dataset, with coverage", timed(window, show("Dataset"))
    yield "Build", timed(window, trigger("Dataset", "Ctrl+B"))
    yield "Browse samples", timed(window, lambda: page("Dataset").tabs.setCurrentWidget(page("Dataset").browser))
    yield "Filter samples", timed(window, lambda: page("Dataset").browser.filter.setText("fan"))
    yield "Export", timed(window, trigger("Dataset", "Ctrl+E"))
    yield "Show Results", timed(window, show("Results"))
    yield "Train", timed(window, trigger("Results", "Ctrl+T"))
    window.close()


if __name__ == "__main__":
    application = QApplication([])
    print_by_size("Action", actions)
