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
from .items import Content, Imported, Item, LeftOut, Merge, Skipped, marks_of
from .labs import headers_in
from .store import store

_STAGE = "Importing"
_HASH_BYTES = 1 << 22


@dataclass(frozen=True)
class ImportReport:
    imported: tuple[Imported, ...]
    skipped: tuple[Skipped, ...]
    failed: tuple[LeftOut, ...]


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
    results: list[Imported | LeftOut] = [one for one in found if isinstance(one, LeftOut)]
    # A table of labels may name recordings that the same call brings.
    work = [one for one in found if isinstance(one, Item)] + [one for one in found if isinstance(one, Merge)]
    with _lab_unless_empty(Path(lab)) as target, lock_for(target.root / "import"):
        importer = _Importer(target, force)
        for number, one in enumerate(work):

            def advance(done: float, number: int = number) -> None:
                progress(_STAGE, number + done, len(work))

            try:
                results += [importer.add(one, advance)] if isinstance(one, Item) else one.run(target, force, advance)
            except (InputError, OSError) as error:
                results.append(LeftOut.because(one.path, error))
    failed = tuple(result for result in results if type(result) is LeftOut)
    if len(failed) == len(results) == 1:
        raise InputError(failed[0].reason)
    imported = tuple(result for result in results if isinstance(result, Imported))
    return ImportReport(imported, tuple(result for result in results if isinstance(result, Skipped)), failed)


class _Importer:
    """Adds items to a lab, and knows by their content which it already has."""

    def __init__(self, lab: Lab, force: bool) -> None:
        self._lab, self._force = lab, force
        self._known = {Content.of(header): _Earlier(path, header.source) for path, header in headers_in(lab)}
        self._digest = cache(_digest)
        self._met: set[Content] = set()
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
            return Skipped.as_in(item.path, earlier.path, remedy)
        with item.read(item.path, item.options) as capture:
            if content.copy and (twin := self._known.get(content._replace(copy=0))):
                capture.notes.append(f"The file is a copy of {twin.source['file']}.")
            writer = store(self._lab, item, capture, source, advance)
        path = _take_place(writer.path, writer.labels, writer.samples, earlier.path) if earlier else writer.path
        self._known[content] = _Earlier(path, source)
        return Imported.describe(item.path, path, *capture.notes)

    def _content(self, item: Item) -> Content:
        digest = self._digest(item.files or (item.path,))
        copy = self._listed[item.manifest, digest, item.part]
        self._listed[item.manifest, digest, item.part] += item.manifest is not None
        return Content(digest, item.part + item.options.group, copy)


def _take_place(new: Path, labels: Labels, samples: int, old: Path) -> Path:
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
    return old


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
