"""`nilmlab simulate`."""

from typing import Annotated

import typer

from .console import JsonOption, LabArgument, SeedOption, progress_display, show


def command(
    lab: LabArgument,
    preset: Annotated[str, typer.Option(help="small, demo, hour or corpus15.")] = "small",
    seed: SeedOption = 0,
    size: Annotated[float, typer.Option(help="A factor on how long each scenario is held.")] = 1.0,
    rig: Annotated[str | None, typer.Option(help="A simulated rig's file, for its grid, rate and appliances.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Make simulated recordings with true labels."""
    from .. import daq
    from ..schemas import InputError, SimulatedSettings, counted

    settings = daq.load_rig(rig).source if rig else None
    if not isinstance(settings, SimulatedSettings | None):
        raise InputError(f'{rig} is not a simulated rig; give one whose source has kind = "simulated".')
    with progress_display() as progress:
        result = daq.simulate(lab, preset, seed, progress, size=size, settings=settings)
    text = f"Simulated {counted(len(result.recordings), 'recording')} ({result.duration_s / 60:.1f} min) in {lab}."
    if result.skipped:
        text += f" It already had {result.skipped} of this preset and seed; pass another --seed for new ones."
    show(result, text, as_json)
