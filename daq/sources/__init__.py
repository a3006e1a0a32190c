"""Where samples come from: a rig names a source, and `open_source` opens it."""

from collections.abc import Iterable, Sequence
from importlib import import_module
from pathlib import Path

from ...schemas import Calibration, Channel, InputError, Lab, RecordingHeader, Rig, StrPath, is_lab
from ...schemas.rig import ReplaySettings
from ...schemas.simulator import SimulatedSettings
from ..storage.output_files import output_file
from .base import Source

LAB_RIG = "rig.toml"

# By `kind`: the module and its class, which is imported only when used, since drivers load slowly.
_SOURCES = {
    "simulated": ("simulated", "SimulatedSource"),
    "ni-daq": ("ni_daq", "NiDaqSource"),
    "scope": ("scope", "ScopeSource"),
    "replay": ("replay", "ReplaySource"),
}


def example_rigs() -> dict[str, Path]:
    return dict(sorted((path.stem, path) for path in Path(__file__).with_name("rigs").glob("*.toml")))


def copy_example_rig(name: str, output: StrPath, *, force: bool = False) -> None:
    examples = example_rigs()
    if name not in examples:
        raise InputError(f"There is no example rig '{name}'; choose one of {', '.join(examples)}.")
    with output_file(output, ".toml", force=force) as scratch:
        scratch.write_bytes(examples[name].read_bytes())


def load_rig(rig: StrPath | Rig | None = None) -> Rig:
    """Return the rig in a TOML file, the example of that name, or the simulator for None.

    A recording's path stands for a rig that replays it.
    """
    if rig is None or isinstance(rig, Rig):
        return rig or Rig()
    path = Path(rig)
    if not path.is_file():
        examples = example_rigs()
        if str(rig) not in examples:
            raise InputError(f"{path} is not a file; give a rig file or an example ({', '.join(examples)}).")
        path = examples[str(rig)]
    if path.suffix.lower() == ".h5":
        return Rig(source=ReplaySettings(path=str(path.absolute())))
    if path.suffix.lower() != ".toml":
        raise InputError(f"{path} is not a rig; give a file whose name ends in .toml.")
    loaded = Rig.load(path)
    # A file that the rig names is looked for beside it, wherever the command is run.
    files = {field: getattr(loaded.source, field, None) for field in ("path", "catalogue")}
    beside = {field: str(path.absolute().parent / file) for field, file in files.items() if file}
    return loaded.replace(source=loaded.source.replace(**beside))


def rig_of_lab(lab: StrPath) -> Rig:
    """Return the lab's own rig, or the simulator on the lab's grid until it has one."""
    if (path := Path(lab, LAB_RIG)).exists():
        return load_rig(path)
    return Rig(source=SimulatedSettings(grid=Lab(lab).settings.grid)) if is_lab(lab) else Rig()


def open_source(rig: Rig) -> Source:
    """Open the rig's instrument. The header holds a snapshot of the rig, and its calibration."""
    module, name = _SOURCES[rig.source.kind]
    source: Source = getattr(import_module(f".{module}", __name__), name)(rig.source)
    try:
        source.header = _with_rig(source.header, rig)
    except BaseException:
        source.close()
        raise
    return source


def require_channels(calibrated: Iterable[str], channels: Sequence[Channel], origin: StrPath) -> None:
    """Refuse a calibration of a channel that is not there, which would silently do nothing."""
    names = [channel.name for channel in channels]
    for name in calibrated:
        if name not in names:
            raise InputError(f"{origin} has no channel '{name}' to calibrate; its channels are {', '.join(names)}.")


def _with_rig(header: RecordingHeader, rig: Rig) -> RecordingHeader:
    require_channels(rig.calibration, header.channels, "The rig")
    rig.require_calibration_fits(header.channels)
    channels = tuple(
        channel.replace(calibration=channel.calibration.then(rig.calibration.get(channel.name, Calibration())))
        for channel in header.channels
    )
    return header.replace(channels=channels, source=header.source | {"rig": rig.model_dump(mode="json")})
