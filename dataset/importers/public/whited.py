"""WHITED: stereo FLAC files whose names give the appliance, the region and the measuring kit."""

import re
from functools import partial
from pathlib import Path

from ....schemas import ImportOptions, Load
from ..appliance_names import appliance_name, plain_name
from ..formats.audio import read_audio
from ..items import Found, Importer, Item, with_defaults
from ..report import LeftOut
from .onsets import while_drawing

_NAME = re.compile(r"(?P<type>[^_.]+)_(?P<model>.+)_(?P<region>r\d+)_MK(?P<kit>\d+)_(?P<day>\d{8})\d{6}\.flac")
_VOLTS_AND_AMPERES = {"1": (1033.64, 61.4835), "2": (861.15, 60.200), "3": (988.926, 60.9562)}
_CREDIT = "WHITED, by Kahl, Ul Haq, Kriechbaumer and Jacobsen."


def is_whited(path: Path) -> bool:
    return any(_NAME.fullmatch(file.name) for file in _files(path))


def whited_items(path: Path, options: ImportOptions) -> Found:
    for file in _files(path):
        name = _NAME.fullmatch(file.name)
        if not name or name["kit"] not in _VOLTS_AND_AMPERES:
            problem = f"{file} is not named like Kettle_1800W_r1_MK2_20151009173102.flac, with a kit from MK1 to MK3"
            yield LeftOut(str(file), f"{problem}; rename it, or pass --format audio with its scales.")
            continue
        volts, amperes = _VOLTS_AND_AMPERES[name["kit"]]
        scales = {"voltage": "1", "current": "2", "voltage_scale": volts, "current_scale": amperes}
        own = with_defaults(options, **scales, house=f"whited_{name['region']}", day=name["day"])
        load = Load(appliance_name(name["type"]), plain_name(f"whited {name['model']}"))
        details = {load: {"model": name["model"]}}
        yield Item(file, own, read_audio, find_marks=partial(while_drawing, load), details=details, credit=_CREDIT)


def _files(path: Path) -> list[Path]:
    # The folders beside the files hold experiments that are no part of the set.
    return sorted(path.glob("[!.]*.flac")) if path.is_dir() else [path]


IMPORTER = Importer(is_whited, whited_items)
