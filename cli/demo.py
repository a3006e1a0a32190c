from pathlib import Path
from typing import Annotated

import typer

from .console import ForceOption, JsonOption, progress_display, show


def command(
    folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="Where to put everything.")] = Path("nilmlab-demo"),
    force: ForceOption = False,
    as_json: JsonOption = False,
) -> None:
    """Run every step on simulated signals. It makes a lab, a dataset, a trained model and a report."""
    from ..schemas import score_text
    from ..workflows import demo

    with progress_display() as progress:
        done = demo(folder, force=force, progress=progress)
    lines = [
        f"Macro F1 {score_text(done.f1_macro)} on {done.held_out}, all simulated.",
        f"Report:  {done.report}",
        f"Dataset: {done.dataset}, exported to {done.export}",
        f'To see the recordings and labels, run: nilmlab app "{done.lab}"',
    ]
    show(done, "\n".join(lines), as_json)
