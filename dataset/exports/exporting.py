"""The table of export formats, and what every export has: a card and checksums."""

import hashlib
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

from ...schemas import InputError, Lab, Progress, StrPath, atomic_folder, is_lab, silent
from ..sample_set import SampleSet
from .cards import write_lab_card, write_set_card

# Each format is the function `write(source, folder, progress)` of a module, loaded when it is needed.
SET_FORMATS = {"npz": "npz", "parquet": "parquet", "images": "images"}
LAB_FORMATS = {"archive": "archive", "nilmtk": "nilmtk", "labels": "label_table"}

CHECKSUMS = "SHA256SUMS"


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
    if format == "archive" and is_lab(output) and not _is_untouched_archive(output):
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
        (folder / CHECKSUMS).write_text(_checksums(folder, progress), "utf-8", newline="\n")
        sizes = [path.stat().st_size for path in _files(folder)]
    return Export(output, format, len(sizes), sum(sizes))


def _is_untouched_archive(folder: Path) -> bool:
    """Not even --force may replace recordings or labels that exist nowhere else."""
    return (folder / CHECKSUMS).exists() and (folder / CHECKSUMS).read_text("utf-8") == _checksums(folder, silent)


def _files(folder: Path) -> list[Path]:
    inside = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return sorted(folder / path for path in inside if not any(part.startswith(".") for part in path.parts))


def _checksums(folder: Path, progress: Progress) -> str:
    """Return the lines that `sha256sum --check` reads."""
    paths = [path for path in _files(folder) if path != folder / CHECKSUMS]
    lines = []
    for done, path in enumerate(paths, 1):
        with path.open("rb") as file:
            lines.append(f"{hashlib.file_digest(file, 'sha256').hexdigest()}  {path.relative_to(folder).as_posix()}\n")
        progress("Computing checksums", done, len(paths))
    return "".join(lines)
