"""Importing many files: each at most once, and none held up by another's fault."""

import hashlib
import os
import shutil
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

from pydantic_core import to_json

from ...daq.writer import RecordingWriter
from ...schemas import ImportOptions, InputError, Lab, Progress, StrPath, lock_for, silent
from .formats import find_items
from .items import Content, Item, Merge, marks_of
from .labs import headers_in
from .outcomes import Imported, ImportReport, LeftOut, Skipped
from .replacing import inherit, take_place
from .store import store

_STAGE = "Importing"
_HASH_BYTES = 1 << 22
_UNSAVED = 4
"""How many recordings may wait for the disk while the next file is read."""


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
    # A file that is also found by itself takes its settings from the manifest that lists it.
    items = sorted((one for one in found if isinstance(one, Item)), key=lambda item: item.manifest is None)
    merges = [one for one in found if isinstance(one, Merge)]

    def advance(number: int, done: float) -> None:
        progress(_STAGE, number + done, len(items) + len(merges))

    with _lab_unless_empty(Path(lab)) as target, lock_for(target.root / "import"):
        results += _Importer(target, force).add_all(items, advance)
        # These come last, as a table of labels may name recordings that the same call brings.
        for number, merge in enumerate(merges, len(items)):
            try:
                results += merge.run(target, force, partial(advance, number))
            except (InputError, OSError) as error:
                results.append(LeftOut.because(merge.path, error))
    report = ImportReport.of(results)
    if len(report.failed) == 1 and not report.imported and not report.skipped:
        raise InputError(report.failed[0].reason)
    return report


class _Importer:
    """Adds items to a lab, and knows by their content which it already has."""

    def __init__(self, lab: Lab, force: bool) -> None:
        self._lab, self._force = lab, force
        self._known = {Content.of(header): _Earlier(path, header.source) for path, header in headers_in(lab)}
        self._digest = cache(_digest)
        self._met: set[Content] = set()
        self._listed: Counter[tuple[Path | None, str, str]] = Counter()

    def add_all(self, items: list[Item], advance: Callable[[int, float], None]) -> Iterator[Imported | LeftOut]:
        unsaved: deque[Future[Imported | LeftOut]] = deque()
        with ThreadPoolExecutor(_UNSAVED) as disk:
            for number, item in enumerate(items):
                try:
                    added = self._add(item, partial(advance, number))
                except (InputError, OSError) as error:
                    added = LeftOut.because(item.path, error)
                if isinstance(added, LeftOut):
                    yield added
                else:
                    unsaved.append(disk.submit(added))
                if len(unsaved) > _UNSAVED:
                    yield unsaved.popleft().result()
            yield from (saving.result() for saving in unsaved)

    def _add(self, item: Item, advance: Callable[[float], None]) -> Skipped | Callable[[], Imported | LeftOut]:
        """Read and write an item, and return the function that sees it through to the disk."""
        advance(0)
        content = self._content(item)
        source = {"kind": "import", "file": item.path.name, **content._asdict(), "settings": _settings(item)}
        earlier = self._known.get(content)
        changed = earlier and content not in self._met and earlier.source["settings"] != source["settings"]
        self._met.add(content)
        if earlier and not (changed and self._force):
            remedy = " with other settings; pass --force to replace it" if changed else ""
            return Skipped.as_in(item.path, earlier.path, remedy)
        with ExitStack() as writing:
            with item.read(item.path, item.options) as capture:
                if content.copy and (twin := self._known.get(content._replace(copy=0))):
                    capture.notes.append(f"The file is a copy of {twin.source['file']}.")
                writer = writing.enter_context(store(self._lab, item, capture, source, advance))
            notes = capture.notes + (inherit(writer, earlier.path, item.path) if earlier else [])
            self._known[content] = _Earlier(place := earlier.path if earlier else writer.path, source)
            return partial(_save, writing.pop_all(), writer, place, item.path, notes)

    def _content(self, item: Item) -> Content:
        digest = self._digest(item.files or (item.path,))
        copy = self._listed[item.manifest, digest, item.part]
        self._listed[item.manifest, digest, item.part] += item.manifest is not None
        return Content(digest, item.part + item.options.group, copy)


def _save(writing: ExitStack, writer: RecordingWriter, place: Path, path: Path, notes: list[str]) -> Imported | LeftOut:
    """Close a recording, and move it to `place` if it replaces an earlier import."""
    try:
        writing.close()
        if place != writer.path:
            take_place(writer, place)
    except (InputError, OSError) as error:
        return LeftOut.because(path, error)
    return Imported.of(path, writer, *notes)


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
