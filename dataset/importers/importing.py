"""Importing many files: each at most once, and none held up by another's fault."""

import hashlib
import os
import shutil
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from pydantic_core import to_json

from ...daq.recording import Recording
from ...schemas import ImportOptions, InputError, Lab, Labels, Progress, StrPath, labels_path, lock_for, silent
from .formats import find_items
from .items import Item, LeftOut, marks_of
from .store import store

_STAGE = "Importing"
_HASH_BYTES = 1 << 22


@dataclass(frozen=True)
class Imported:
    path: str
    name: str
    sample_rate: float
    samples: int
    channels: tuple[str, ...]
    labels: int
    notes: tuple[str, ...]


@dataclass(frozen=True)
class ImportReport:
    imported: tuple[Imported, ...]
    skipped: tuple[LeftOut, ...]
    """Files whose content the lab already has."""
    failed: tuple[LeftOut, ...]


class _Content(NamedTuple):
    sha256: str
    part: str
    copy: int
    """Files that one manifest lists apart are recordings apart, even if they hold the same."""


class _Earlier(NamedTuple):
    path: Path
    source: dict[str, Any]


def import_files(
    lab: StrPath,
    paths: StrPath | Iterable[StrPath],
    *,
    options: ImportOptions | None = None,
    force: bool = False,
    progress: Progress = silent,
) -> ImportReport:
    """Import files, folders and manifests into a lab, which is created if need be.

    A bad file is reported and the rest go in; if it is the only one, `InputError` is raised. A file whose content
    the lab has is skipped, unless `force` is given and the settings differ: then it replaces that recording.
    """
    paths = [paths] if isinstance(paths, str | os.PathLike) else paths
    found = [item for path in paths for item in find_items(Path(path), options or ImportOptions())]
    items = [item for item in found if isinstance(item, Item)]
    failed = [item for item in found if isinstance(item, LeftOut)]
    imported: list[Imported] = []
    skipped: list[LeftOut] = []
    with _lab_unless_empty(Path(lab)) as target, lock_for(target.root / "import"):
        importer = _Importer(target, force)
        for number, item in enumerate(items):
            try:
                result = importer.add(item, lambda done, number=number: progress(_STAGE, number + done, len(items)))
            except (InputError, OSError) as error:
                failed.append(LeftOut.because(item.path, error))
            else:
                imported.append(result) if isinstance(result, Imported) else skipped.append(result)
    if len(failed) == 1 and not imported and not skipped:
        raise InputError(failed[0].reason)
    return ImportReport(tuple(imported), tuple(skipped), tuple(failed))


class _Importer:
    """Adds items to a lab, and knows by their content which it already has."""

    def __init__(self, lab: Lab, force: bool) -> None:
        self._lab, self._force = lab, force
        self._known = _earlier_imports(lab)
        self._digest = cache(_digest)
        self._met: set[_Content] = set()
        self._listed: Counter[tuple[Path | None, str, str]] = Counter()

    def add(self, item: Item, advance: Callable[[float], None]) -> Imported | LeftOut:
        advance(0)
        content = self._content(item)
        source = {"kind": "import", "file": item.path.name, **content._asdict(), "settings": _settings(item)}
        earlier = self._known.get(content)
        changed = earlier and content not in self._met and earlier.source["settings"] != source["settings"]
        self._met.add(content)
        if earlier and not (changed and self._force):
            remedy = " with other settings; pass --force to replace it" if changed else ""
            return LeftOut(str(item.path), f"{item.path} is already in the lab as {earlier.path.stem}{remedy}.")
        with item.read(item.path, item.options) as capture:
            if content.copy and (twin := self._known.get(content._replace(copy=0))):
                capture.notes.append(f"The file is a copy of {twin.source['file']}.")
            writer = store(self._lab, item, capture, source, advance)
        path, labels = writer.path, writer.labels
        if earlier:
            path, labels = earlier.path, _take_place(path, labels, writer.samples, earlier.path)
        self._known[content] = _Earlier(path, source)
        names, notes = tuple(channel.name for channel in capture.channels), tuple(capture.notes)
        return Imported(
            str(item.path), path.stem, capture.sample_rate_hz, writer.samples, names, len(labels.labels), notes
        )

    def _content(self, item: Item) -> _Content:
        digest = self._digest(item.files or (item.path,))
        copy = self._listed[item.manifest, digest, item.part]
        self._listed[item.manifest, digest, item.part] += item.manifest is not None
        return _Content(digest, item.part + item.options.group, copy)


def _take_place(new: Path, labels: Labels, samples: int, old: Path) -> Labels:
    """Put a recording in place of the earlier import of its file. Labels made in the lab since then stay."""
    with Recording(old) as recording:
        before, fits = recording.labels, recording.samples == samples
    if fits and (not labels.reviewed or any(label.origin != "imported" for label in before.labels)):
        labels = labels.replace(
            labels=before.labels, reviewed=before.reviewed, scenarios=before.scenarios, flags=before.flags
        )
    labels = labels.replace(house=labels.house or before.house, day=labels.day or before.day)
    new.replace(old)
    labels.save(labels_path(old))
    labels_path(new).unlink()
    return labels


def _digest(files: tuple[Path, ...]) -> str:
    digest = hashlib.sha256()
    for path in files:
        with path.open("rb") as file:
            while block := file.read(_HASH_BYTES):
                digest.update(block)
    return digest.hexdigest()


def _settings(item: Item) -> dict[str, Any]:
    """Return what, beside the content, decides the recording and its labels."""
    marks = hashlib.sha256(to_json(item.marks or marks_of(item.options))).hexdigest()[:16]
    return item.options.model_dump(exclude_defaults=True, exclude={"format"}) | {"labels": marks}


def _earlier_imports(lab: Lab) -> dict[_Content, _Earlier]:
    known = {}
    for path in lab.recording_paths():
        with suppress(InputError), Recording(path) as recording:
            source = recording.header.source
            if source.get("kind") == "import":
                known[_Content(*(source[field] for field in _Content._fields))] = _Earlier(path, source)
    return known


@contextmanager
def _lab_unless_empty(root: Path) -> Iterator[Lab]:
    """Open the lab. If it is new and gains no recording, take away what was created for it."""
    folders = [folder for folder in (root, *root.parents) if not folder.exists()]
    parts = [root / name for name in ("lab.toml", "recordings", ".locks") if not (root / name).exists()]
    lab = Lab(root, create=True)
    try:
        yield lab
    finally:
        if lab.settings_file.path in parts and not lab.recording_paths():
            for part in parts:
                shutil.rmtree(part, ignore_errors=True) if part.is_dir() else part.unlink(missing_ok=True)
            for folder in folders:
                with suppress(OSError):
                    folder.rmdir()
