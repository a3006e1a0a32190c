from pathlib import Path
from typing import Annotated

import typer

from .console import ForceOption, JsonOption, progress_display, show, table
from .evaluate import ModelOption, RunArgument


def command(
    run: RunArgument,
    recording: Annotated[Path, typer.Argument(metavar="RECORDING", help="A lab's recordings/NAME.h5.")],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="DIR", help="For the CSV and the plot; else NAME-timeline.")
    ] = None,
    model: ModelOption = None,
    force: ForceOption = False,
    as_json: JsonOption = False,
) -> None:
    """Say which appliances were on when, and estimate their energy."""
    from ..schemas import numbered
    from ..training import predict

    free = (Path(name) for name in numbered(f"{recording.stem}-timeline") if force or not Path(name).exists())
    output = output or next(free)
    with progress_display() as progress:
        timeline = predict(run, recording, output, model=model, force=force, progress=progress)
    rows = []
    for name, energy_wh in timeline.energy_wh.items():
        spans_s = [period.end_s - period.start_s for period in timeline.periods if period.appliance == name]
        rows.append((name, len(spans_s), f"{sum(spans_s):,.1f}", f"{energy_wh:,.3f}"))
    lines = [
        table([("appliance", "times on", "seconds on", "estimated Wh"), *rows]),
        f"Measured: {timeline.measured_wh:,.3f} Wh in {timeline.judged_s:,.1f} s.",
        *["The recording, or what the run learned from, is simulated."] * timeline.simulated,
        f"Wrote timeline.csv and timeline.svg to {output}.",
    ]
    show({"output": output, **vars(timeline)}, "\n".join(lines), as_json)
