from pathlib import Path
from typing import Annotated

import typer

from .console import ForceOption, JsonOption, progress_display, show


def command(
    source: Annotated[Path, typer.Argument(metavar="SET.h5|LAB", help="A dataset, or a lab's folder.")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="The folder to write.")],
    format: Annotated[
        str | None,
        typer.Option(
            help="For a dataset: npz (default), parquet, images. For a lab: archive (default), nilmtk, labels."
        ),
    ] = None,
    force: ForceOption = False,
    as_json: JsonOption = False,
) -> None:
    """Write a dataset or a lab for other tools, with a card and checksums."""
    from ..dataset import export

    with progress_display() as progress:
        done = export(source, output, format, force=force, progress=progress)
    text = f"Wrote {done.files:,} files ({done.bytes / 1e6:,.1f} MB) to {done.folder}; dataset-card.md describes them."
    show(done, text, as_json)
