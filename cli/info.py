from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from .console import JsonOption, show, table

if TYPE_CHECKING:
    from ..dataset import LabSummary, RecordingSummary
    from ..schemas import RunInfo


def command(
    path: Annotated[Path, typer.Argument(help="A lab, a recording, a dataset or a run.")], as_json: JsonOption = False
) -> None:
    """Describe a lab, a recording, a dataset or a run. It also says if a dataset is out of date."""
    from ..dataset import LabSummary, RecordingSummary, set_status
    from ..schemas import SetInfo
    from ..workflows import info, run_set_status

    status = None
    match about := info(path):
        case LabSummary():
            text = _lab(about)
        case RecordingSummary():
            text = f"{_recordings([about])}\nRig: {about.rig}."
        case SetInfo():
            status = set_status(path)
            unchecked = "Its lab was not found, so later changes to the lab cannot be checked."
            text = "\n".join([*about.summary(), *[unchecked] * (status.lab is None)])
        case _:
            status, text = run_set_status(path, about), _run(about)
    if status is None:
        show(about, text, as_json)
    else:
        result = vars(about) | {"out_of_date": status.out_of_date, "changes": status.changes}
        # A run that was trained on an outdated set has the warning among its notes.
        show(result, text if status.warning in text else f"{text}\n{status.warning}", as_json)


def _lab(lab: "LabSummary") -> str:
    from ..schemas import clock, counted

    recordings = lab.recordings
    recorded_s, reviewed_s = sum(each.duration_s for each in recordings), sum(each.reviewed_s for each in recordings)
    lines = [
        _recordings(list(recordings)),
        f"Appliances: {', '.join(appliance.name for appliance in lab.settings.appliances) or 'none yet'}.",
        f"{counted(len(recordings), 'recording')}, {clock(recorded_s)} in all, {clock(reviewed_s)} reviewed.",
        *lab.unreadable,
    ]
    if any(each.state == "interrupted" for each in recordings):
        lines.append("To close the interrupted recordings, run nilmlab recover.")
    return "\n".join(lines if recordings else lines[1:])


def _recordings(recordings: "list[RecordingSummary]") -> str:
    from ..schemas import clock

    rows = (
        (
            each.name,
            clock(each.duration_s) if each.duration_s >= 1 else f"{each.duration_s * 1000:.3g} ms",
            f"{each.sample_rate:,.6g} Hz",
            len(each.channels),
            each.labels,
            f"{each.reviewed_s / (each.duration_s or 1):.0%}",
            each.house,
            each.day,
            " ".join(["simulated"] * each.simulated + [each.state] * (each.state != "closed")),
        )
        for each in recordings
    )
    return table([("recording", "length", "rate", "channels", "labels", "reviewed", "house", "day", ""), *rows])


def _run(run: "RunInfo") -> str:
    from ..schemas import counted
    from .evaluate import describe_scores

    trained = (
        f"{run.model}, {run.parameters:,} parameters, trained on {run.train_samples:,} samples for "
        f"{counted(len(run.history), 'epoch')} in {run.train_seconds:,.0f} s on {run.hardware}."
    )
    return "\n".join([trained, *([describe_scores(run.evaluation, run.task)] if run.evaluation else []), *run.notes])
