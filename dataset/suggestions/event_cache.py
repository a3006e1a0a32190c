"""Each recording's events, found once and kept in the lab's cache."""

import hashlib
from contextlib import suppress
from dataclasses import astuple, dataclass

import numpy as np
from pydantic_core import to_json

from ...daq import Recording, find_mains
from ...daq.dsp.event_detection import SwitchingEvent, detect_events
from ...daq.dsp.step_detection import SIGNATURE_HARMONICS
from ...schemas import InputError, Lab, Progress, StrPath, atomic_file, silent

_DETECTOR_VERSION = 3  # Raise it when detection changes, so that cached results are not reused.


@dataclass(frozen=True)
class Event:
    recording: str
    time_s: float
    """From the recording's first sample, gaps not counted."""
    sample: int
    delta_w: float
    delta_var: float


def detect(lab: StrPath, progress: Progress = silent) -> list[Event]:
    """Find the switching events in every recording of a lab that has mains voltage and current. No label changes.

    Parameters
    ----------
    lab : str, path or Lab
    progress : callable, optional
        Called with the stage, the work done and the total.

    Returns
    -------
    list of Event

    Raises
    ------
    InputError
        If the lab has no such recording.
    """
    lab = Lab(lab)
    paths = lab.recording_paths()
    events, has_mains = [], False
    for done, path in enumerate(paths):
        with Recording(path) as recording:
            found = cached_events(lab, recording, part_of(progress, done, len(paths)))
            name, rate_hz = recording.name, recording.sample_rate_hz
            events += [Event(name, one.sample / rate_hz, one.sample, one.delta_w, one.delta_var) for one in found]
            has_mains |= find_mains(recording.header.channels) is not None
    if not has_mains:
        raise InputError(f"{lab.root} has no recording of voltage and current to search; record or import one first.")
    return events


def part_of(progress: Progress, done: int, total: int) -> Progress:
    """Return the progress of one recording among `total`."""
    return lambda stage, part, whole: progress(stage, done + part / whole, total)


def cached_events(lab: Lab, recording: Recording, progress: Progress) -> list[SwitchingEvent]:
    """Return a recording's switching events. They are detected once, and then read from the lab's cache.

    Parameters
    ----------
    lab : Lab
    recording : Recording
        Without a mains voltage and current, it has no events.
    progress : callable
        Called with the stage, the work done and the total.
    """
    if (mains := find_mains(recording.header.channels)) is None:
        return []
    path = lab.cache_folder / "events" / f"{signal_key(recording)}.npy"
    with suppress(OSError, EOFError, ValueError):  # A missing or damaged file is made anew.
        return [SwitchingEvent(int(a), int(b), c, d, float(e)) for a, b, c, d, e in np.load(path)]
    events = detect_events(recording, progress=progress)
    signature = np.complex64, (len(mains.current), len(SIGNATURE_HARMONICS))
    row = [("sample", "i8"), ("settled", "i8"), ("before", *signature), ("added", *signature), ("noise_va", "f8")]
    with suppress(OSError), atomic_file(path, force=True) as scratch:  # A lab may be read-only.
        np.save(scratch, np.array(list(map(astuple, events)), row))
    return events


def signal_key(recording: Recording) -> str:
    """Return a name that changes with all that the events depend on."""
    inputs = (_DETECTOR_VERSION, recording.header.id, recording.samples, recording.channels, recording.labels.polarity)
    return hashlib.sha256(to_json(inputs)).hexdigest()[:24]
