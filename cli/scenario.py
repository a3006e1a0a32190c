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
    together: Annotated[int | None, typer.Option(min=1, help="Also combine up to this many units.")] = None,
    repeats: Annotated[int | None, typer.Option(min=1, help="Takes for each scenario. [default: 1]")] = None,
    hold: Annotated[float | None, typer.Option(min=1, help="Seconds that a take lasts. [default: 10]")] = None,
    force: ForceOption = False,
    as_json: JsonOption = False,
) -> None:
    """Plan a recording campaign, or show its progress. With --loads, it writes the scenario file first."""
    from ..daq import LAB_RIG, campaign_progress, generate_campaign, match_campaign, name_notes, save_campaign
    from ..schemas import InputError, clock

    options = {"together": together, "repeats": repeats, "hold_s": hold}
    options = {name: value for name, value in options.items() if value is not None}
    if loads is None and options:
        raise InputError(f"--together, --repeats and --hold go with --loads; add that, or edit {file}.")
    names = [name for name in (loads or "").split(",") if name.strip()]
    made = None if loads is None else generate_campaign(names, lab=lab, **options)
    notes = name_notes(lab, match_campaign(lab, made or file))
    progress = campaign_progress(lab, made or file)
    if made:  # Last, so that a command that fails has changed nothing.
        save_campaign(made, file, force=force)
    rows = [(row.name, f"{row.done} of {row.repeats}", clock(row.bench_s_left)) for row in progress.scenarios]
    left = (
        f"; about {clock(progress.bench_s_left)} at the bench left. "
        f"To continue: nilmlab record {lab}{'' if (lab / LAB_RIG).exists() else ' --rig RIG'} --scenario {file}"
        if progress.takes_done < progress.takes
        else "."
    )
    lines = [table([("scenario", "takes", "time left"), *rows]), notes, f"{progress.tally}{left}"]
    show(progress, "\n".join(filter(None, lines)), as_json)
