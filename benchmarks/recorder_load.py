"""The recorder's CPU, memory and backlog, with the app's live view open.

`python benchmarks/recorder_load.py fast` replays a prepared file of 8 channels x 1 MS/s, and `slow` records the
simulator's 2 x 11,500 Hz. A replay cannot overflow, so the figure to watch is how far the disk falls behind the clock.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
from PyQt6.QtCore import QSettings
from PyQt6.QtTest import QTest
from PyQt6.QtWidgets import QApplication

from nilmlab.daq import Recording, new_recording
from nilmlab.labeler.app.window import Window
from nilmlab.schemas import Channel, Lab, RecordingHeader, Rig

RATE_HZ = 1_000_000


def one_second() -> tuple[list[Channel], np.ndarray]:
    """Three phases of voltage and current, and two spare channels."""
    random, angle = np.random.default_rng(0), 2 * np.pi * 50 * np.arange(RATE_HZ) / RATE_HZ
    wired = [("voltage", phase, 0.0156) for phase in (1, 2, 3)] + [("current", phase, 0.0005) for phase in (1, 2, 3)]
    wired += [("other", phase, 1.0) for phase in (1, 2)]
    channels = [Channel(name=f"{kind} {phase}", quantity=kind, phase=phase, factor=step) for kind, phase, step in wired]
    waves = [20_000 * np.sin(angle - 2 * np.pi * phase / 3) + random.normal(0, 4, RATE_HZ) for _, phase, _ in wired]
    return channels, np.array(waves, np.int16)


def prepare(folder: Path, seconds: int) -> tuple[Rig, np.ndarray]:
    channels, codes = one_second()
    header = RecordingHeader(sample_rate_hz=RATE_HZ, channels=channels, dtype="int16", simulated=True)
    with new_recording(Lab(folder / "prepared", create=True), "fast", header) as writer:
        for _ in range(seconds):
            writer.append(codes)
    return Rig(source={"kind": "replay", "path": str(writer.path)}), codes


def watch(page: object, seconds: int) -> Path:
    """Press Record, and sample the recorder process ten times a second."""
    page.controls.record.click()
    recorder, rows, frames = page.recorder, [], set()
    while not recorder.status.path and not recorder.wait(0):
        QTest.qWait(10)
    process, began = psutil.Process().children(recursive=True)[-1], time.monotonic() - recorder.status.duration_s
    while recorder.status.duration_s < seconds and not recorder.wait(0):
        now = time.monotonic() - began
        rows.append((now, now - recorder.status.duration_s, process.memory_info().rss, sum(process.cpu_times()[:2])))
        frames.add(page.live.frame and page.live.frame.taken_at)
        QTest.qWait(100)
    status = recorder.finish()
    times, lags, memory, cpu = np.array(rows).T
    settled = np.searchsorted(times, 5)
    print(f"{status.samples:,} samples a channel, {status.gaps} gaps, {len(frames) / seconds:.1f} pictures a second")
    print(f"the disk was at most {lags.max():.2f} s behind the clock")
    print(f"memory: {memory[settled] / 1e6:.0f} MB at 5 s, {memory[-1] / 1e6:.0f} last, {memory.max() / 1e6:.0f} most")
    print(f"CPU: {(cpu[-1] - cpu[settled]) / (times[-1] - times[settled]):.1%} of a core")
    return status.path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("load", choices=["fast", "slow"])
    parser.add_argument("--seconds", type=int, default=120)
    arguments = parser.parse_args()
    application = QApplication([])
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        lab = Lab(folder / "lab", create=True)
        rig, codes = prepare(folder, arguments.seconds + 2) if arguments.load == "fast" else (Rig(), None)
        rig.save(lab.root / "rig.toml")
        window = Window(QSettings(str(folder / "preferences.ini"), QSettings.Format.IniFormat))
        window.open_lab(lab)
        window.workspace.show_page("Record")
        window.show()
        application.processEvents()
        path = watch(window.workspace.page("Record"), arguments.seconds)
        QTest.qWait(500)
        window.close()
        if codes is not None:
            with Recording(path) as recording:
                starts = range(0, arguments.seconds * RATE_HZ, RATE_HZ)
                right = sum(np.array_equal(recording.read_codes(start, start + RATE_HZ), codes) for start in starts)
            print(f"{right} of {len(starts)} seconds are the prepared ones, code for code")


if __name__ == "__main__":
    main()
