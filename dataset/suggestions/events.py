"""Each recording's switchings, found once and kept in the lab's cache."""

import hashlib
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np
from pydantic_core import to_json

from ...daq import Recording, find_mains
from ...daq.switchings import Switching, find_switchings
from ...schemas import Lab, Progress, StrPath, atomic_file, silent

_DETECTOR_VERSION = 1  # Raise it when detection changes, so that cached results are not reused.


@dataclass(frozen=True)
class Event:
    recording: str
    time_s: float
    """From the recording's first sample, gaps not counted."""
    sample: int
    delta_w: float
    delta_var: float


def detect(lab: StrPath, progress: Progress = silent) -> list[Event]:
    """Find the switchings in every recording of a lab that has mains voltage and current. No label changes."""
    lab = Lab(lab)
    paths = lab.recording_paths()
    events = []
    for done, path in enumerate(paths):
        with Recording(path) as recording:
            switchings = cached_switchings(lab, recording, part_of(progress, done, len(paths)))
            events += as_events(recording.name, recording.sample_rate_hz, switchings)
    return events


def as_events(recording: str, rate_hz: float, switchings: list[Switching]) -> list[Event]:
    return [Event(recording, each.sample / rate_hz, each.sample, each.delta_w, each.delta_var) for each in switchings]


def part_of(progress: Progress, done: int, total: int) -> Progress:
    """Return the progress of one recording among `total`."""
    return lambda stage, part, whole: progress(stage, done + part / whole, total)


def cached_switchings(lab: Lab, recording: Recording, progress: Progress) -> list[Switching]:
    if find_mains(recording.header.channels) is None:
        return []
    names = [field.name for field in fields(Switching)]
    path = _cache_path(lab, recording)
    if path.exists():
        with np.load(path) as stored:
            columns = [stored[name] for name in names]
        return [Switching(int(a), int(b), c, d, float(e)) for a, b, c, d, e in zip(*columns, strict=True)]
    switchings = find_switchings(recording, progress=progress)
    with atomic_file(path, force=True) as scratch:
        np.savez(scratch, allow_pickle=False, **{name: [getattr(each, name) for each in switchings] for name in names})
    return switchings


def _cache_path(lab: Lab, recording: Recording) -> Path:
    inputs = (_DETECTOR_VERSION, recording.header.id, recording.samples, recording.channels, recording.labels.polarity)
    return lab.cache_folder / "events" / f"{hashlib.sha256(to_json(inputs)).hexdigest()[:24]}.npz"
