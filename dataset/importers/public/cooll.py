"""COOLL: a FLAC file each for current and voltage, with tables of scales and of appliances."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from ....schemas import ImportOptions, InputError, Load
from ..appliance_names import appliance_name
from ..formats.audio import read_audio
from ..items import Capture, CaptureBlock, Found, Importer, Item, with_defaults
from ..report import LeftOut
from ..text.cells import open_text, to_number
from .onsets import while_drawing

_SIGNAL = re.compile(r"scenario([CV])1_(\d+)\.flac")
_APPLIANCE = re.compile(r"^\s*(\d+)\s*:\s*(.+)_(\d+)_-?\d+\s*ms\s*$", re.MULTILINE)
_SCALES, _APPLIANCES = "scaleFactors.txt", "appliances_and_action_delays.txt"
_CREDIT = "COOLL, by Picon and others; CC BY-NC 4.0."


def is_cooll(path: Path) -> bool:
    """A folder with the table of scales, or with signals that would be misread without it."""
    return (path / _SCALES).is_file() or any(path.glob("scenario[CV]1_*.flac")) or bool(_SIGNAL.fullmatch(path.name))


def cooll_items(folder: Path, options: ImportOptions) -> Found:
    tables = [next(folder.rglob(name), None) for name in (_SCALES, _APPLIANCES)]
    if not tables[0] or not tables[1]:
        raise InputError(f"{folder} is part of COOLL; import a folder with {_SCALES} and {_APPLIANCES} at its top.")
    with open_text(tables[0], options.encoding) as first, open_text(tables[1], options.encoding) as second:
        scales = [[to_number(cell, "point") for cell in re.split(r"[\s,;]+", line.strip())] for line in first]
        loads = {
            int(number): Load(appliance_name(name), f"cooll_{unit}")
            for number, name, unit in _APPLIANCE.findall(second.read())
        }
    files = {(m[1], int(m[2])): file for file in folder.rglob("*.flac") if (m := _SIGNAL.fullmatch(file.name))}
    for number in sorted({number for _, number in files}):
        current, voltage = files.get(("C", number)), files.get(("V", number))
        own = scales[number - 1] if 0 < number <= len(scales) else []
        if not current or not voltage:
            yield LeftOut(str(current or voltage), f"{current or voltage} lacks its twin; unpack all of COOLL's zips.")
        elif len(own) != 2 or not all(own) or number not in loads:
            yield LeftOut(str(current), f"{current} has no line in {_SCALES} or {_APPLIANCES}; copy both again.")
        else:
            yield Item(
                current,
                with_defaults(options, current_scale=own[0], voltage_scale=own[1]),
                partial(_read, voltage),
                name=f"cooll_{number}",
                files=(current, voltage),
                find_marks=partial(while_drawing, loads[number]),
                credit=_CREDIT,
            )


@contextmanager
def _read(voltage_path: Path, current_path: Path, options: ImportOptions) -> Iterator[Capture]:
    with (
        read_audio(voltage_path, ImportOptions(voltage="1", voltage_scale=options.voltage_scale)) as voltage,
        read_audio(current_path, ImportOptions(current="1", current_scale=options.current_scale)) as current,
    ):
        if (voltage.sample_rate_hz, voltage.dtype, voltage.source) != (
            current.sample_rate_hz,
            current.dtype,
            current.source,
        ):
            raise InputError(f"{current_path} and {voltage_path.name} differ in rate or length; unpack both again.")
        channels = (voltage.channels[0].replace(name="V"), current.channels[0].replace(name="I"))
        blocks = (
            CaptureBlock(np.stack([volts.codes[0], amperes.codes[0]]), done=volts.done)
            for volts, amperes in zip(voltage.blocks, current.blocks, strict=True)
        )
        yield replace(voltage, channels=channels, blocks=blocks, columns=())


IMPORTER = Importer(is_cooll, cooll_items)
