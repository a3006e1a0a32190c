"""Event detection against a lab's labels, beside a power-step script: `python benchmarks/detection.py LAB`."""

import argparse
import shutil
import tempfile
import time
from itertools import pairwise
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment

from nilmlab.daq import Recording, read_cycles
from nilmlab.dataset import detect
from nilmlab.schemas import Lab, stretches

TOLERANCE_S = 1.0


def labelled_events(recording: Recording) -> list[float]:
    timeline = stretches(recording.labels, recording.segment_edges)
    changes = (new for old, new in pairwise(timeline) if old.on != new.on and old.segment == new.segment)
    return [stretch.start / recording.sample_rate_hz for stretch in changes]


def power_per_cycle(recording: Recording) -> tuple[np.ndarray, np.ndarray]:
    cycles = read_cycles(recording)
    return cycles.start / recording.sample_rate_hz, np.abs(cycles.active_w.sum(1))


def step_w(times: np.ndarray, watts: np.ndarray, at: float) -> float:
    """The change in median power from the second before an instant to the second after."""
    before, now, after = np.searchsorted(times, [at - 1, at, at + 1])
    return abs(np.median(watts[now:after]) - np.median(watts[before:now])) if before < now < after else 0.0


def power_steps(times: np.ndarray, watts: np.ndarray, threshold_w: float) -> list[float]:
    """The usual script: compare the medians of successive half-seconds."""
    medians = np.median(watts[: len(watts) // 25 * 25].reshape(-1, 25), axis=1)
    stepping = np.abs(np.diff(medians)) > threshold_w
    return list(times[(np.flatnonzero(stepping & ~np.r_[False, stepping[:-1]]) + 1) * 25])


def count(truth: list[float], found: list[float], counts_true: np.ndarray, counts_found: np.ndarray) -> np.ndarray:
    """Hits, misses and false alarms of a one-to-one matching, among the events that count."""
    apart = np.abs(np.subtract.outer(truth, found))
    rows, columns = linear_sum_assignment(np.where(apart <= TOLERANCE_S, apart, 1e6))
    close = apart[rows, columns] <= TOLERANCE_S
    hits = counts_true[rows[close]].sum()
    return np.array([hits, counts_true.sum() - hits, counts_found.sum() - counts_found[columns[close]].sum()])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lab", type=Path)
    parser.add_argument("--over", type=float, default=0, help="score only steps over this many watts")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        lab = Lab(shutil.copytree(arguments.lab, Path(scratch, "lab"), ignore=shutil.ignore_patterns(".cache")))
        began = time.perf_counter()
        events = detect(lab)
        seconds = time.perf_counter() - began
        totals: dict[str, np.ndarray] = {}
        recorded_s = quiet_alarms = 0
        for path in lab.recording_paths():
            with Recording(path) as recording:
                truth, (times, watts) = labelled_events(recording), power_per_cycle(recording)
                recorded_s += recording.duration_s
            methods = {"nilmlab": [event.time_s for event in events if event.recording == path.stem]}
            methods |= {f"power step > {w} W": power_steps(times, watts, w) for w in (2, 5, 10, 20)}
            quiet_alarms += 0 if truth else len(methods["nilmlab"])
            for name, found in methods.items():
                large = (
                    np.array([step_w(times, watts, at) >= arguments.over for at in each]) for each in (truth, found)
                )
                totals[name] = totals.get(name, 0) + count(truth, found, *large)
    for name, (hits, misses, alarms) in totals.items():
        f1 = 2 * hits / (2 * hits + misses + alarms)
        print(f"{name:20} F1 {f1:.3f}  ({hits:.0f} hit, {misses:.0f} missed, {alarms:.0f} false)")
    print(f"{quiet_alarms} events in recordings with none; {recorded_s / seconds:,.0f} times real time")


if __name__ == "__main__":
    main()
