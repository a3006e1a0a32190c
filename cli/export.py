"""`nilmlab export`."""

from pathlib import Path
from typing import Annotated

import typer

from .console import JsonOption, progress_display, show


def command(
    source: Annotated[Path, typer.Argument(metavar="SET.h5|LAB|RUN", help="A dataset, a lab or a run.")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="The folder to write.")],
    format: Annotated[
        str | None,
        typer.Option(
            help="For a dataset: npz (default), parquet, images. For a lab: archive (default), nilmtk, labels. "
            "For a run: onnx."
        ),
    ] = None,
    force: Annotated[
        bool, typer.Option("--force", help="Replace an earlier export in the folder. Other files stay.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Write a dataset, a lab or a run for other tools."""
    from ..dataset import export, set_status
    from ..schemas import InputError, require_extra

    format = format and format.lower()
    if (source / "run.json").exists() or format == "onnx":
        if format not in (None, "onnx"):
            raise InputError(f"{source} is a run, which has no format '{format}'; use onnx.")
        require_extra("train", "onnxscript")
        from ..training import export_onnx

        with progress_display() as progress:
            model = export_onnx(source, output, force=force, progress=progress)
        show({"folder": output, "format": "onnx"}, f"Wrote {model}, and example.npz to check it with.", as_json)
        return
    with progress_display() as progress:
        done = export(source, output, format, force=force, progress=progress)
    text = f"Wrote {done.files:,} files ({done.bytes / 1e6:,.1f} MB) to {done.folder}; dataset-card.md describes them."
    if source.is_file() and (warning := set_status(source).warning):
        typer.echo(warning, err=True)
    show(done, text, as_json)
