"""Calibration at the bench, kept in the rig file; and corrections after recording, kept beside the labels."""

from collections.abc import Iterable
from contextlib import closing
from math import isfinite
from pathlib import Path

import tomlkit

from ..schemas import Calibration, InputError, Rig, StrPath, atomic_file
from .readings import Level, measure
from .recording import Recording
from .snapshots import Snapshot, snapshot_of_recording, snapshot_of_rig
from .sources import load_rig, open_source, require_channels
from .wiring import inspect

Calibrations = dict[str, Calibration]
"""By channel name."""

_MAX_IDLE_A = 0.1
_LEAST_LOAD_A = 0.3
_MAX_SPREAD = 0.05
_GAINS = (0.7, 1.4)


def measure_zero(snapshot: Snapshot) -> Calibrations:
    """Return what removes the offset of each voltage and current channel. All loads must be off."""
    levels = [level for level in measure(snapshot).levels if level.channel.quantity in ("voltage", "current")]
    _require_sound(snapshot, ("clipping", "short_capture", "swapped_channels"))
    for level in levels:
        if not isfinite(level.mean):
            raise InputError(f"{level.channel.name} lacks samples there; measure zero at another time.")
        # Even a small half-wave load, known by its second harmonic, draws real DC that would pass for the offset.
        is_load = abs(level.fundamental) > _MAX_IDLE_A or abs(level.harmonics[1]) > 0.2 * abs(level.fundamental)
        if level.channel.quantity == "current" and level.is_live and is_load:
            raise InputError(f"{level.channel.name} carries {level.rms:.2f} A; switch every load off to measure zero.")
    return {level.channel.name: Calibration(offset=level.mean) for level in levels}


def measure_load(snapshot: Snapshot, voltage_v: float | None = None, current_a: float | None = None) -> Calibrations:
    """Return what brings each loaded current into phase with its voltage. One resistive load must be on.

    `voltage_v` and `current_a` are a trusted meter's RMS readings, and set the gains.
    """
    _require_sound(snapshot, ("clipping", "short_capture", "swapped_channels", "no_signal", "missing_channel"))
    measured = measure(snapshot)
    loaded = [(voltage, current) for voltage, current in measured.pairs if abs(current.fundamental) > _LEAST_LOAD_A]
    if not loaded:
        raise InputError(f"No channel carries {_LEAST_LOAD_A} A or more; switch on a heater or a kettle first.")
    if (voltage_v or current_a) and len({voltage.number for voltage, _ in loaded}) > 1:
        raise InputError(
            "Several phases carry a load, and one meter reading cannot serve them all; load one at a time."
        )
    corrections = {}
    for voltage, current in loaded:
        name, lag_deg = current.channel.name, current.lag_deg(voltage)
        direction = 1 if abs(lag_deg) < 90 else -1
        lag_deg = (lag_deg + 90) % 180 - 90
        if current.spread > _MAX_SPREAD:
            raise InputError(f"The current in {name} is changing; wait until the load has settled.")
        if not current.is_resistive_on(voltage):
            raise InputError(
                f"The load on {name} is not resistive ({lag_deg:.0f} degrees behind, {current.thd:.0%} THD); "
                "use a heater or a kettle, with nothing else on."
            )
        delay_s = lag_deg / 360 / measured.frequency_hz
        corrections[name] = Calibration(gain=direction * _gain(current, current_a), delay_s=delay_s)
        if voltage_v is not None:
            corrections[voltage.channel.name] = Calibration(gain=_gain(voltage, voltage_v))
    return corrections


def calibration_of(path: StrPath) -> Calibrations:
    """Return a rig file's calibration, or the corrections made to a recording."""
    if _is_recording(path):
        with Recording(path) as recording:
            return recording.labels.corrections
    if not Path(path).is_file():
        raise InputError(f"{path} is not a file; give a recording, or a rig file from: nilmlab devices --example NAME")
    return load_rig(path).calibration


def calibrate_zero(path: StrPath, *, at_s: float = 0.0) -> Calibrations:
    """Apply `measure_zero` to a rig file, now, or to a recording, from `at_s` on. Return the new calibration."""
    return add_calibration(path, measure_zero(_snapshot(path, at_s)))


def calibrate_load(
    path: StrPath, *, voltage_v: float | None = None, current_a: float | None = None, at_s: float = 0.0
) -> Calibrations:
    """Apply `measure_load` to a rig file, now, or to a recording, from `at_s` on. Return the new calibration."""
    return add_calibration(path, measure_load(_snapshot(path, at_s), voltage_v, current_a))


def calibrate_like(path: StrPath, rig: StrPath | Rig) -> Calibrations:
    """Make a recording read as if the rig had had today's calibration when it was made."""
    if not isinstance(rig, Rig) and _is_recording(rig):
        raise InputError(f"{rig} is a recording; give the rig file whose calibration {path} is to take.")
    now = load_rig(rig)
    with Recording(path) as recording:
        then = recording.header.source.get("rig", {}).get("calibration", {})
        factors = {channel.name: channel.factor for channel in recording.header.channels}
    for wired in now.inputs:
        # Whether the old factor was a mistake or another probe's, only the user knows.
        if factors.get(wired.name, wired.factor) != wired.factor:
            raise InputError(
                f"{path} has a factor of {factors[wired.name]:g} on {wired.name}, and the rig has {wired.factor:g}, so "
                "the rig's calibration does not fit it; correct it with --channel and --gain."
            )
    undoing = {name: _inverse(Calibration.checked(values, path)) for name, values in then.items()}
    return _save(path, _compose(undoing, now.calibration))


def add_calibration(path: StrPath, measured: Calibrations) -> Calibrations:
    """Follow a rig file's or a recording's calibration by corrections that were measured with it."""
    return _save(path, _compose(calibration_of(path), measured))


def set_calibration(path: StrPath, channel: str, **values: float) -> Calibrations:
    """Set a channel's `gain`, `offset` or `delay_s` in a rig file or for a recording."""
    present = calibration_of(path)
    return _save(path, present | {channel: present.get(channel, Calibration()).replace(**values)})


def require_channels_of(path: StrPath, names: Iterable[str]) -> None:
    if _is_recording(path):
        with Recording(path) as recording:
            require_channels(names, recording.header.channels, path)
    elif (rig := load_rig(path)).inputs:
        require_channels(names, [wired.channel() for wired in rig.inputs], path)
    else:
        with closing(open_source(Rig(source=rig.source))) as opened:
            require_channels(names, opened.header.channels, path)


def calibration_rows(calibration: Calibrations) -> list[tuple[str, ...]]:
    """Return a table for people, titles first."""
    rows = [(name, f"{c.gain:.4f}", f"{c.offset:z.4f}", f"{c.delay_s * 1e6:z.1f}") for name, c in calibration.items()]
    return [("Channel", "Gain", "Offset", "Delay (us)"), *rows]


def _is_recording(path: StrPath) -> bool:
    return Path(path).suffix.lower() == ".h5"


def _snapshot(path: StrPath, at_s: float) -> Snapshot:
    if not _is_recording(path):
        if at_s:
            raise InputError(f"{path} is a rig, which is measured now; leave out --at-s, or give a recording.")
        return snapshot_of_rig(load_rig(path))
    with Recording(path) as recording:
        return snapshot_of_recording(recording, at_s)


def _save(path: StrPath, calibration: Calibrations) -> Calibrations:
    require_channels_of(path, calibration)
    if _is_recording(path):
        with Recording(path) as recording:
            return recording.labels_file.update(lambda labels: labels.replace(corrections=calibration)).corrections
    document = tomlkit.parse(Path(path).read_text("utf-8-sig"))  # It keeps the user's comments and layout.
    document["calibration"] = {name: values.model_dump() for name, values in calibration.items()}
    with atomic_file(path, force=True) as scratch:
        scratch.write_text(tomlkit.dumps(document), "utf-8")
    return calibration


def _compose(first: Calibrations, later: Calibrations) -> Calibrations:
    return first | {name: first.get(name, Calibration()).then(change) for name, change in later.items()}


def _inverse(calibration: Calibration) -> Calibration:
    gain, offset = calibration.gain, calibration.offset
    return Calibration(gain=1 / gain, offset=-offset * gain, delay_s=-calibration.delay_s)


def _gain(level: Level, true_rms: float | None) -> float:
    gain = 1.0 if true_rms is None else true_rms / level.rms
    if not _GAINS[0] < gain < _GAINS[1]:
        raise InputError(
            f"{level.channel.name} reads {level.rms:.4g} and the meter {true_rms:g}, too far apart for a sensor's "
            "error; check the meter's reading, and the channel's factor in the rig."
        )
    return gain


def _require_sound(snapshot: Snapshot, fatal: tuple[str, ...]) -> None:
    for finding in inspect(snapshot).findings:
        if finding.kind in fatal:
            raise InputError(finding.text)
