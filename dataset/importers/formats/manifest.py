"""manifest.csv: which files to import, with their settings and labels."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any
from unicodedata import normalize

from ....schemas import ImportOptions, InputError
from ....schemas.appliances import BLANKS
from ..items import Found, ImportedSpan, Importer, Item, data_in, marks_of
from ..registry import ItemFinder
from ..report import LeftOut, PassedOver
from ..text.sheets import SheetRow, read_sheet, title_lines

_NAME = re.compile(r"manifest.*\.(csv|tsv|txt|xlsx?|ods)", re.IGNORECASE)
_LABEL_TITLES = {"appliances", "appliance", "label", "labels"}
"""All but `appliances` are refused by name, so that the files do not go in unlabelled."""
_NUMBERS = ("start_s", "end_s", "voltage_scale", "current_scale", "sample_rate", "period_s", "hold_s")
_KEYWORDS = ("format", "polarity", "time_unit", "decimal", "date_order")
_PER_LABEL = ("appliances", "state", "start_s", "end_s", "notes")


def is_manifest(path: Path) -> bool:
    return bool(_find_manifest(path)) or any("file" in line and line & _LABEL_TITLES for line in title_lines(path))


def _find_manifest(path: Path) -> Path | None:
    """Return the manifest that `path` is or holds, also as `Manifest (1).csv` or `manifest.csv.txt`."""
    named = [file for file in (path.iterdir() if path.is_dir() else [path]) if _NAME.fullmatch(file.name)]
    return min(named, key=lambda file: (file.suffix.lower() != ".csv", len(file.name), file.name), default=None)


def manifest_items(
    path: Path, options: ImportOptions, find: Callable[[Path, ImportOptions], Found] | None = None
) -> Found:
    """Yield the listed files as `find` reads them. A cell overrides the option of its name."""
    manifest = _find_manifest(path) or path
    if manifest.is_dir():
        raise InputError(f"{path} has no manifest.csv; write one, or leave out --format.")
    columns = ["file", *ImportOptions.model_fields]
    rows = read_sheet(
        manifest, columns, required=["file"], numbers=_NUMBERS, decimal=options.decimal, encoding=options.encoding
    )
    if not rows:
        raise InputError(f"{manifest} lists no files; add a row for each.")
    by_file: defaultdict[Path, list[SheetRow]] = defaultdict(list)
    for row in rows:
        if "file" in row.cells:
            by_file[_locate(manifest.parent / row.cells["file"].strip('"').replace("\\", "/"))].append(row)
        else:
            yield LeftOut(str(manifest), f"{row.place} names no file; name one or delete the row.")
    for file, own in by_file.items():
        try:
            # A row that leads back to a manifest could go round for ever.
            if (
                not file.exists()
                or is_manifest(file)
                or (file.is_dir() and file.resolve() in manifest.resolve().parents)
            ):
                raise InputError(f"{own[0].place}: there is no recording {file}; correct the name or delete the row.")
            settings, marks, places = _settings(own, options.replace(format="auto"))
            labels: dict[str, Any] = {"marks": marks, "typed_in": places} if marks else {}
            for found in (find or ItemFinder().find)(file, settings):
                yield replace(found, manifest=manifest, **labels) if isinstance(found, Item) else found
        except (InputError, OSError) as error:
            yield LeftOut.because(file, error)
    if path.is_dir():
        folders = {folder for file in by_file for folder in file.parents}
        for other in _unlisted(path, {manifest, *by_file}, folders):
            yield PassedOver(str(other), f"{other} is not in {manifest.name} and was passed over; add a row for it.")


def _unlisted(folder: Path, listed: set[Path], their_folders: set[Path]) -> Iterator[Path]:
    for child in data_in(folder):
        if child not in listed:
            yield from _unlisted(child, listed, their_folders) if child in their_folders and child.is_dir() else [child]


def _locate(path: Path) -> Path:
    """Find a file as Windows would, in any letter case."""
    with suppress(OSError):
        if not path.exists() and path != path.parent:
            beside = _locate(path.parent).iterdir()
            return next((other for other in beside if normalize("NFC", other.name).lower() == path.name.lower()), path)
    return path


def _settings(
    rows: list[SheetRow], options: ImportOptions
) -> tuple[ImportOptions, tuple[ImportedSpan, ...], tuple[str, ...]]:
    """Return a file's options, its marks, and the row of each mark."""
    shared: dict[str, Any] = {}
    marks: dict[str, ImportedSpan] = {}
    for row in rows:
        values = {
            column: row.number(column) if column in _NUMBERS else cell.lower() if column in _KEYWORDS else cell
            for column, cell in row.cells.items()
            if column != "file" and cell.lower() not in BLANKS
        }
        checked = ImportOptions.checked(dict(options) | values, row.place)
        try:
            marks.update((row.place, mark) for mark in marks_of(checked))
        except InputError as error:
            raise InputError(f"{row.place}: {error}") from error
        for column, value in values.items():
            if column not in _PER_LABEL and shared.setdefault(column, value) != value:
                raise InputError(
                    f"{row.place}: {column} is {value}, but {shared[column]} in an earlier row of the same file; "
                    "make them agree."
                )
    notes = dict.fromkeys(row.cells.get("notes", options.notes) for row in rows)
    return options.replace(**shared, notes="\n".join(filter(None, notes))), tuple(marks.values()), tuple(marks)


IMPORTER = Importer(is_manifest, manifest_items)
