"""nilmlab scenario"""

from pathlib import Path
from typing import Annotated

import typer

from .console import ForceOption, JsonOption, LabArgument, show, table


def command(
    lab: LabArgument,
    file: Annotated[Path, typer.Argument(metavar="FILE.toml", help="The scenario file.")],
    loads: Annotated[
        str | None,
        typer.Option(
            help="Write FILE for these loads, such as kettle,fan#2:speed_1. "
            "An appliance without a state stands for all its states in the lab."
        ),
    ] = None,
    together: Annotated[int, typer.Option(min=1, help="Also combine up to this many units.")] = 1,
    repeats: Annotated[int, typer.Option(min=1, help="The takes of each scenario.")] = 1,
    hold: Annotated[float, typer.Option(min=1, help="The seconds for which each combination stays on.")] = 10,
    force: ForceOption = False,
    as_json: JsonOption = False,
) -> None:
    """Show how far a campaign has come and the bench time left; with --loads, write its scenario file first."""
    from ..daq.guided import campaign_progress, generate_campaign, save_campaign
    from ..schemas.wording import clock

    if loads is not None:
        names = [name for name in loads.split(",") if name.strip()]
        campaign = generate_campaign(names, together=together, repeats=repeats, lab=lab, hold_s=hold)
        save_campaign(campaign, file, force=force)
    progress = campaign_progress(lab, file)
    rows = [(row.name, f"{row.done} of {row.repeats}", clock(row.bench_s_left)) for row in progress.scenarios]
    done = f"{progress.takes_done} of {progress.takes} takes done{' (simulated)' * progress.simulated}"
    left = (
        f"; about {clock(progress.bench_s_left)} at the bench left. "
        f"To go on: nilmlab record {lab} --rig RIG --scenario {file}"
        if progress.takes_done < progress.takes
        else "."
    )
    show(progress, f"{table([('scenario', 'takes', 'time left'), *rows])}\n{done}{left}", as_json)
