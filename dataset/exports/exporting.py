"""The table of export formats, and what every export has: a card and checksums."""

from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

from ...schemas import InputError, Lab, Progress, StrPath, atomic_folder, is_lab, silent
from ..sample_set import SampleSet
from .cards import write_lab_card, write_set_card
from .checksums import is_unchanged, write_checksums

# Each format is the function `write(source, folder, progress)` of a module, loaded when it is needed.
SET_FORMATS = {"npz": "npz", "parquet": "parquet", "images": "images"}
LAB_FORMATS = {"archive": "archive", "nilmtk": "nilmtk", "labels": "label_table"}


@dataclass(frozen=True)
class Export:
    folder: Path
    format: str
    files: int
    bytes: int


def export(
    source: StrPath, output: StrPath, format: str | None = None, *, force: bool = False, progress: Progress = silent
) -> Export:
    """Write a dataset (by default as `npz`) or a lab (by default as an `archive`) into the folder `output`."""
    source, output = Path(source), Path(output)
    formats, other, kind = (
        (LAB_FORMATS, SET_FORMATS, "lab") if source.is_dir() else (SET_FORMATS, LAB_FORMATS, "dataset")
    )
    if not source.exists():
        raise InputError(f"{source} does not exist; give a dataset's file or a lab's folder.")
    format = format.lower() if format else next(iter(formats))
    if format not in formats:
        hint = ", or build a dataset first" if format in other and kind == "lab" else ""
        raise InputError(f"{source} is a {kind}, which has no format '{format}'; use {', '.join(formats)}{hint}.")
    # Not even --force may replace recordings or labels that exist nowhere else.
    if format == "archive" and is_lab(output) and not is_unchanged(output):
        raise InputError(f"{output} is a lab, which an archive would replace; choose another folder.")
    write = import_module(f".{formats[format]}", __package__).write
    with atomic_folder(output, force=force) as folder:
        if kind == "lab":
            write(Lab(source), folder, progress)
            write_lab_card(Lab(source), format, folder)
        else:
            with SampleSet(source) as samples:
                write(samples, folder, progress)
                write_set_card(samples, format, folder)
        sizes = write_checksums(folder, progress)
    return Export(output, format, len(sizes), sum(sizes))
