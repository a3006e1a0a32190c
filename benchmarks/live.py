"""The Record page in the real window: how it keeps up with a fast rig, and how soon it shows what is on.

    python benchmarks/live.py view FOLDER [--seconds 30]
    python benchmarks/live.py on-now FOLDER [--seconds 90]

`view` records a replay of 8 channels at 1 MS/s, which puts 32 MB for each second into FOLDER. `on-now` trains the
default model on a small simulated lab, then records the simulator with a kettle that is switched at random.
"""

import argparse
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import psutil
from PyQt6.QtCore import QEventLoop, QSettings, QTimer
from PyQt6.QtWidgets import QApplication

from nilmlab import daq, dataset, training
from nilmlab.daq.dsp.event_detection import detect_events
from nilmlab.labeler.app.window import Window
from nilmlab.labeler.record_page.page import RecordPage
from nilmlab.schemas import Channel, Lab, RecordingHeader, Rig
from nilmlab.schemas.simulator import SimulatedSettings

TICK_MS = 10


def run_until(is_done: Callable[[], object], each_tick: Callable[[], object] = lambda: None) -> None:
    loop, timer = QEventLoop(), QTimer()
    timer.timeout.connect(lambda: loop.quit() if is_done() else each_tick())
    timer.start(TICK_MS)
    loop.exec()


def record(page: RecordPage, seconds: float, each_tick: Callable[[], object]) -> Path:
    page.controls.record.click()
    recorder = page.recorder
    run_until(lambda: page.live.frame or not page.recorder)
    run_until(lambda: recorder.status.duration_s > seconds or not page.recorder, each_tick)
    return recorder.finish().path


def fast_recording(lab: Lab, seconds: int) -> Path:
    scaling = {"polynomial": (0, 5 / 32768), "code_range": (-32768, 32767)}
    channels = [Channel(name=f"V{n}", quantity="voltage", phase=n, factor=100, **scaling) for n in (1, 2, 3)]
    channels += [Channel(name=f"I{n + 1}", quantity="current", phase=n % 3 + 1, factor=10, **scaling) for n in range(5)]
    lags = np.array([channel.phase - 1 for channel in channels])[:, None] / 3
    second = 21_000 * np.sin(2 * np.pi * (50 * np.arange(1_000_000) / 1e6 - lags))
    second = (second + np.random.default_rng(0).normal(0, 30, second.shape)).astype(np.int16)
    header = RecordingHeader(sample_rate_hz=1e6, channels=channels, dtype="int16", simulated=True)
    with daq.new_recording(lab, "fast", header) as writer:
        for _ in range(seconds):
            writer.append(second)
    return writer.path


def view(page: RecordPage, lab: Lab, seconds: int) -> None:
    daq.load_rig(fast_recording(lab, seconds + 2)).save(page.rig.path)
    looks = []

    def look() -> None:
        looks.append((time.monotonic(), time.process_time(), page.recorder.status.duration_s, page.live.frame.taken_at))

    record(page, seconds, look)
    ticks, _, _, pictures = np.array(looks).T
    lasted_s, cpu_s, recorded_s, _ = np.subtract(looks[-1], looks[0])
    megabytes = psutil.Process().memory_info().rss / 1e6
    print(
        f"{recorded_s:.1f} s recorded in {lasted_s:.1f} s, with {len(set(pictures)) / lasted_s:.1f} pictures a second"
    )
    print(f"the window: {cpu_s / lasted_s:.0%} of a core, {megabytes:.0f} MB")
    print(f"its longest pause: {np.diff(ticks).max() * 1e3 - TICK_MS:.0f} ms")


def on_now(page: RecordPage, lab: Lab, seconds: int) -> None:
    daq.simulate(lab)
    dataset.build(lab, lab.root / "set.h5")
    training.train(lab.root / "set.h5", lab.runs_folder / "small", report=False)
    kettle = SimulatedSettings(appliances=("kettle",), switchings_per_minute=40, thermostat_speed=0)
    Rig(source=kettle).save(page.rig.path)
    page.tabs.setCurrentWidget(page.on_now)
    page.on_now.runs.setCurrentText("small")
    run_until(lambda: not page.session.jobs.running)
    shown = []
    path = record(page, seconds, lambda: shown.append((time.time(), "kettle" in page.on_now.names.text())))
    with daq.Recording(path) as recording:
        began_s, rate = recording.segments[0].start_ns / 1e9, recording.sample_rate_hz
        power = daq.read_cycles(recording)
        events = detect_events(recording)
    delays_s = []
    for event in events:
        before_w, after_w = np.interp(
            [event.sample - rate / 10, event.sample + rate / 10], power.start, power.active_w[:, 0]
        )
        at_s, is_on = began_s + event.sample / rate, after_w > before_w
        if min(before_w, after_w) < 5 and shown[0][0] < at_s < shown[-1][0] - 1:  # Not from one state to another.
            delays_s.append(next((when for when, seen in shown if when > at_s and seen == is_on), np.inf) - at_s)
    print(f"{len(delays_s)} events shown after {np.median(delays_s):.2f} s (median), at most {max(delays_s):.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=["view", "on-now"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seconds", type=int)
    arguments = parser.parse_args()
    application = QApplication([])
    lab = Lab(arguments.folder / arguments.what, create=True)
    window = Window(QSettings(str(arguments.folder / "preferences.ini"), QSettings.Format.IniFormat))
    window.open_lab(lab)
    window.resize(1920, 1080)
    window.show()
    window.workspace.show_page("Record")
    measure, seconds = (view, 30) if arguments.what == "view" else (on_now, 90)
    page = window.workspace.page("Record")
    measure(page, lab, arguments.seconds or seconds)
    run_until(lambda: not page.recorder and not window.jobs.running)
    window.grab().save(str(arguments.folder / f"{arguments.what}.png"))
    window.close()
    application.quit()


if __name__ == "__main__":
    main()
