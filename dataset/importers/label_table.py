"""Labels from a CSV table, for recordings that the lab already has."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import get_args

from ...daq import Recording
from ...schemas import (
    ImportOptions,
    InputError,
    Lab,
    Label,
    Labels,
    LabSettings,
    Load,
    NamedSpan,
    Origin,
    Span,
    StrPath,
)
from ...schemas.import_options import DecimalMark
from ..csv_text import unguarded
from .items import Found, Mark, Merge, is_off
from .outcomes import Imported
from .sheets import Row, read_sheet, title_lines
from .store import to_span
from .text import key

_REQUIRED = ("recording", "start_s", "end_s")


@dataclass
class _Entries:
    """What the table says of one recording."""

    labels: list[Label] = field(default_factory=list)
    scenarios: list[NamedSpan] = field(default_factory=list)
    flags: list[NamedSpan] = field(default_factory=list)
    reviewed: list[Span] = field(default_factory=list)

    def applied_to(self, labels: Labels, force: bool, origin: Path) -> Labels:
        # A table of labels alone says nothing of reviewed spans, scenarios and flags.
        kept = {
            name: () if force and (own or name == "labels") else getattr(labels, name)
            for name, own in vars(self).items()
        }
        present = {(label.unit, label.state, label.start, label.end) for label in kept["labels"]}
        new = vars(self) | {"labels": [x for x in self.labels if (x.unit, x.state, x.start, x.end) not in present]}
        merged = {name: list(dict.fromkeys([*kept[name], *new[name]])) for name in kept}
        return Labels.checked(dict(labels) | merged, origin)


def is_label_table(path: Path) -> bool:
    return any(line.issuperset(map(key, _REQUIRED)) for line in title_lines(path))


def label_items(path: Path, options: ImportOptions) -> Found:
    def run(lab: Lab, force: bool, advance: Callable[[float], None]) -> Iterator[Imported]:
        known = {appliance.name for appliance in lab.settings.appliances}
        names = import_labels(lab, path, force=force, decimal=options.decimal, encoding=options.encoding)
        lab.settings_file.reload()
        new = [appliance.name for appliance in lab.settings.appliances if appliance.name not in known]
        note = f"Labels were taken from {path.name}" + (
            f", with appliances new to the lab: {', '.join(new)}." if new else "."
        )
        for name in names:
            yield Imported.describe(path, lab.recording_path(name), note)

    yield Merge(path, run)


def import_labels(
    lab: StrPath,
    table: StrPath,
    *,
    force: bool = False,
    decimal: DecimalMark | None = None,
    encoding: str = "utf-8-sig",
) -> list[str]:
    """Add a table's rows to the recordings that it names, and return their names.

    With `force` they replace those recordings' labels, and their spans of each other kind that the table has.
    If any row is at fault, nothing changes.
    """
    from ..exports.label_table import COLUMNS  # It loads all exports, which other imports need not wait for.

    lab, table = Lab(lab), Path(table)
    rows = read_sheet(table, COLUMNS, required=_REQUIRED, numbers=_REQUIRED[1:], decimal=decimal, encoding=encoding)
    if not rows:
        raise InputError(f"{table} has no rows under its header; add some.")
    loads = [_load(row) for row in rows if _kind(row) == "label"]
    settings = lab.settings.including(loads)
    by_name: defaultdict[str, list[Row]] = defaultdict(list)
    for row in rows:
        by_name[_text(row, "recording")].append(row)
    paths = {path.stem: path for path in lab.recording_paths()}
    updates = []
    for name, own in by_name.items():
        if name not in paths:
            raise InputError(f"{own[0].place}: {lab.root} has no recording '{name}'; `nilmlab info` lists its names.")
        with Recording(paths[name]) as recording:
            entries = _entries(own, recording, settings)
            entries.applied_to(recording.labels, force, table)
            updates.append((recording.labels_file, entries))
    lab.register(loads)
    for file, entries in updates:
        file.update(partial(entries.applied_to, force=force, origin=table))
    return list(by_name)


def _entries(rows: list[Row], recording: Recording, settings: LabSettings) -> _Entries:
    entries = _Entries()
    origins: dict[str, Origin] = {origin: origin for origin in get_args(Origin)}
    for row in rows:
        start_s, end_s = row.number("start_s"), row.number("end_s")
        if start_s is None or end_s is None:
            raise InputError(f"{row.place} lacks its start_s or end_s; fill it in.")
        times = Mark((), start_s, end_s)
        span = to_span(times, recording.sample_rate_hz, recording.samples, f"{row.place}: {recording.name}")
        match _kind(row):
            case "label":
                origin = origins.get(_text(row, "origin").lower(), "imported")
                entries.labels.append(Label(*settings.ids_of(_load(row)), *span, origin))
            case "scenario":
                entries.scenarios.append(NamedSpan(_text(row, "name"), *span))
            case "flag":
                entries.flags.append(NamedSpan(_text(row, "name"), *span))
            case "reviewed":
                entries.reviewed.append(span)
            case other:
                raise InputError(f"{row.place}: there is no kind '{other}'; write label, reviewed, scenario or flag.")
    return entries


def _load(row: Row) -> Load:
    if "appliance" not in row.cells:
        raise InputError(f"{row.place} names no appliance; fill it in.")
    unit = re.sub(r"^(\d+)[.,]0+$", r"\1", _text(row, "unit"))  # pandas saves a column with blanks as 1.0, 2.0.
    load = Load(_text(row, "appliance"), unit or "1", _text(row, "state") or "on")
    if is_off(load):
        raise InputError(f"{row.place}: off is no state, as a unit is off where it has no label; delete the row.")
    return load


def _kind(row: Row) -> str:
    return _text(row, "kind").lower() or "label"


def _text(row: Row, column: str) -> str:
    return unguarded(row.cells.get(column, ""))
