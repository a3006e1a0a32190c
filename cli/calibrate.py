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
    gain: Annotated[float | None, typer.Option(help="A factor on the readings; -1 corrects a reversed clamp.")] = None,
    offset: Annotated[float | None, typer.Option(help="In volts or amperes; it is subtracted.")] = None,
    delay_us: Annotated[float | None, typer.Option(help="The channel's delay, in microseconds.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Calibrate a rig at the bench, or correct recordings afterwards. With no option, show what is set."""
    from ..daq import calibrate, calibration_rows

    values = {"gain": gain, "offset": offset, "delay_s": None if delay_us is None else delay_us / 1e6}
    values = {name: value for name, value in values.items() if value is not None}
    results = calibrate(
        files, zero=zero, load=load, volts=volts, amperes=amperes, at_s=at_s, like=like, channel=channel, **values
    )
    parts = [
        f"{path}\n{table(calibration_rows(result))}" if result else f"{path} has no calibration that applies."
        for path, result in results.items()
    ]
    show({"calibration": {str(path): result for path, result in results.items()}}, "\n\n".join(parts), as_json)
