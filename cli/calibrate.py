"""`nilmlab calibrate`."""

from pathlib import Path
from typing import Annotated

import typer

from .console import JsonOption, show, table


def command(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="A rig file, or recordings to correct.")],
    zero: Annotated[bool, typer.Option("--zero", help="Measure the offsets; every load must be off.")] = False,
    load: Annotated[bool, typer.Option("--load", help="Measure phase and gain; a resistive load must be on.")] = False,
    volts: Annotated[float | None, typer.Option(help="With --load: a trusted meter's RMS voltage.")] = None,
    amperes: Annotated[float | None, typer.Option(help="With --load: a trusted meter's RMS current.")] = None,
    at_s: Annotated[float, typer.Option(min=0, help="In a recording, where the second to measure starts.")] = 0.0,
    like: Annotated[Path | None, typer.Option(metavar="RIG", help="Give recordings this rig's calibration.")] = None,
    channel: Annotated[str | None, typer.Option(help="The channel whose values the next options set.")] = None,
    gain: Annotated[float | None, typer.Option(help="-1 turns a reversed clamp round.")] = None,
    offset: Annotated[float | None, typer.Option(help="In volts or amperes; it is subtracted.")] = None,
    delay_us: Annotated[float | None, typer.Option(help="How late the channel is, in microseconds.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Calibrate a rig at the bench, or correct recordings afterwards. With no option, show what is set."""
    from ..daq import calibration as steps
    from ..schemas import InputError

    values = {"gain": gain, "offset": offset, "delay_s": None if delay_us is None else delay_us / 1e6}
    values = {name: value for name, value in values.items() if value is not None}
    if zero + load + (like is not None) + (channel is not None) > 1:
        raise InputError("--zero, --load, --like and --channel are separate steps; give one at a time.")
    if (channel is None) != (not values):
        raise InputError("--channel goes with --gain, --offset or --delay-us; give both.")
    if (volts, amperes) != (None, None) and not load:
        raise InputError("--volts and --amperes are readings with a resistive load on; add --load.")
    if (zero or load) and len(files) > 1:
        raise InputError("--zero and --load measure one file at a time; give one.")

    path = files[0]
    if zero:
        results = {path: steps.calibrate_zero(path, at_s=at_s)}
    elif load:
        results = {path: steps.calibrate_load(path, voltage_v=volts, current_a=amperes, at_s=at_s)}
    elif like:
        results = steps.save_calibrations({path: steps.calibration_like(path, like) for path in files})
    elif channel is not None:
        results = steps.save_calibrations({path: steps.calibration_with(path, channel, **values) for path in files})
    else:
        results = {path: steps.calibration_of(path) for path in files}
    parts = [
        f"{path}\n{table(steps.calibration_rows(result))}" if result else f"{path} has no calibration that applies."
        for path, result in results.items()
    ]
    show({"calibration": {str(path): result for path, result in results.items()}}, "\n\n".join(parts), as_json)
