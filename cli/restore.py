"""nilmlab restore"""

from typing import Annotated

import typer

from ..schemas import counted
from .console import JsonOption, LabArgument, show, table


def command(
    lab: LabArgument,
    recording: Annotated[str, typer.Argument(metavar="RECORDING", help="The recording's name.")],
    version: Annotated[
        int | None,
        typer.Argument(metavar="VERSION", help="The number to restore; 1 is the newest. Without it, all are listed."),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """List or restore the earlier versions of a recording's labels."""
    from ..daq import label_versions, restore_labels

    this = f'nilmlab restore "{lab}" "{recording}"'
    if version is not None:
        restored = restore_labels(lab, recording, version)
        text = f"Restored {counted(restored.labels, 'label')} ({restored.description}). To undo this, run: {this} 1"
        show({"restored": restored}, text, as_json)
        return
    versions = label_versions(lab, recording)
    rows = [
        (
            one.number,
            f"{one.time.astimezone():%Y-%m-%d %H:%M:%S}",
            one.description,
            one.problem or f"{counted(one.labels, 'label')}, {one.reviewed_s:,.1f} s reviewed",
        )
        for one in versions
    ]
    listing = f"{table([('Version', 'Time', 'State', 'Contents'), *rows])}\nTo restore one, run: {this} VERSION"
    nothing = (
        f"No earlier version of the labels of {recording} has been kept. If its labels file cannot be used, "
        "move that file away, or import the original file again with --force."
    )
    show({"versions": versions}, listing if versions else nothing, as_json)
