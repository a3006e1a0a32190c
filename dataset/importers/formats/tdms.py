"""LabVIEW's TDMS files."""

import logging
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ....schemas import ImportOptions, InputError
from ..items import Capture, CaptureBlock, Importer, reading
from ..text.columns import Column, choose_channels, named_column
from ..text.time_base import (
    Timed,
    Times,
    fit_step,
    no_time_base,
    plainest_rate,
    rate_notes,
    rate_of,
    segments,
    time_unit_s,
)

_BLOCK_VALUES = 1 << 21
_CODES = ("int8", "uint8", "int16", "uint16", "int32")
_DAMAGE = (ValueError, EOFError, KeyError, IndexError, NotImplementedError, OverflowError, MemoryError, struct.error)


@contextmanager
def read_tdms(path: Path, options: ImportOptions) -> Iterator[Capture]:
    from nptdms import TdmsFile
    from nptdms.log import log_manager

    log_manager.set_level(logging.ERROR)  # It prints what the lines below say in a sentence.
    with reading(path, "TDMS", *_DAMAGE), path.open("rb") as opened, TdmsFile.open(opened) as file:
        if file.file_status.incomplete_final_segment and not options.allow_truncated:
            raise InputError(f"{path} is cut short; copy it again, or pass --allow-truncated.")
        group = _group(file, options, path)
        times = [channel for channel in group if channel.dtype.kind == "M" or _is_time(channel)]
        signals = [channel for channel in group if channel.dtype.kind in "iufb" and not _is_time(channel)]
        if not signals:
            raise InputError(f"{path} has times but no signal; choose another --group.")
        columns = list(map(_column, signals))
        channels = choose_channels(columns, options, path)
        chosen = [signals[number] for number in channels]
        steps_s = {one.properties.get("wf_increment") for one in chosen}
        if len(steps_s) > 1 or (len(set(map(len, chosen))) > 1 and not options.allow_truncated):
            raise InputError(
                f"{path} has channels of different rate or length; choose alike ones with --voltage and --current."
            )
        common = np.result_type(*(channel.dtype for channel in chosen)).name
        dtype = common if common in _CODES else "float32"
        notes: list[str] = []
        # LabVIEW writes a step of 1 for data that has no timing.
        if (step_s := steps_s.pop()) and step_s > 0 and step_s != 1:
            rate_hz = rate_of(step_s)
            blocks = _blocks(chosen, dtype)
        elif times and (step := fit_step(_times(times[0], 0, _BLOCK_VALUES))):
            parts = _timed(chosen, times[0], dtype)
            first, known_s = next(parts), options.sample_rate and 1 / options.sample_rate
            is_date = times[0].dtype.kind == "M"
            unit_s = 1.0 if is_date else time_unit_s(_column(times[0]), step, first, known_s, options, path)
            rate_hz = plainest_rate(step.scaled(unit_s))
            blocks = segments(chain([first], parts), step.value, unit_s, path, notes)
        elif options.sample_rate:
            rate_hz, blocks = options.sample_rate, _blocks(chosen, dtype)
        else:
            raise no_time_base(path)
        notes += rate_notes(rate_hz, options)
        yield Capture(tuple(channels.values()), rate_hz, dtype, blocks, notes, tuple(one.name for one in columns))


def _group(file: Any, options: ImportOptions, path: Path) -> list[Any]:
    """Return the channels that hold data, of the one group that does or of the one asked for."""
    groups = {
        group.name: filled for group in file.groups() if (filled := [one for one in group.channels() if len(one)])
    }
    if not groups:
        raise InputError(f"{path} holds no samples; export it again.")
    if options.group:
        names = [name for n, name in enumerate(groups, 1) if options.group.lower() in (name.lower(), str(n))]
    else:  # SignalExpress keeps thinned copies of the data for its own display.
        names = [name for name in groups if "Decimated Data" not in name]
    if len(names) != 1:
        listed = ", ".join(f"'{name}'" for name in list(groups)[:12])
        raise InputError(f"{path} has the groups {listed}; give --group one's name, or its number from 1.")
    return groups[names[0]]


def _column(channel: Any) -> Column:
    return named_column(channel.name, str(channel.properties.get("unit_string", "")))


def _is_time(channel: Any) -> bool:
    column = _column(channel)
    return column.unit == "s" or (column.may_be_time and not column.unit and len(column.name) > 1)


def _times(channel: Any, start: int, length: int) -> Times:
    values = channel.read_data(start, length)
    if values.dtype.kind == "M":
        return values.astype("datetime64[ns]").astype(np.int64) / 1e9
    return values.astype(float)


def _values(channels: list[Any], dtype: str) -> Iterator[tuple[int, NDArray[Any], float]]:
    length, step = min(map(len, channels)), _BLOCK_VALUES // len(channels)
    for start in range(0, length, step):
        parts = [channel.read_data(start, min(step, length - start)) for channel in channels]
        yield start, np.stack(parts).astype(dtype, copy=False), start / length


def _blocks(channels: list[Any], dtype: str) -> Iterator[CaptureBlock]:
    began, offset_s = (channels[0].properties.get(name) for name in ("wf_start_time", "wf_start_offset"))
    # A relative time is written as LabVIEW's epoch, 1904.
    began_s = began.astype("datetime64[us]").astype(np.int64) / 1e6 if isinstance(began, np.datetime64) else 0.0
    start_ns = round((began_s + (offset_s or 0)) * 1e6) * 1000 if 0 < began_s < 9e9 else 0
    for start, values, done in _values(channels, dtype):
        yield CaptureBlock(values, None if start else start_ns, done)


def _timed(channels: list[Any], time: Any, dtype: str) -> Iterator[Timed]:
    for start, values, done in _values(channels, dtype):
        times = _times(time, start, values.shape[1])
        yield Timed(times, values[:, : len(times)], done)


IMPORTER = Importer.for_files(read_tdms, ".tdms")
