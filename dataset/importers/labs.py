"""Another lab, an archive or a single recording: copied as it is, with its labels and appliances."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from ...daq.hdf5 import is_unclosed
from ...daq.recording import Recording
from ...schemas import (
    ImportOptions,
    InputError,
    Lab,
    LabSettings,
    Load,
    RecordingHeader,
    atomic_file,
    is_lab,
    labels_path,
)
from .items import Content, Found, Merge
from .outcomes import Imported, LeftOut, Skipped
from .store import register


def is_lab_or_recording(path: Path) -> bool:
    return is_lab(path) or (path.suffix == ".h5" and path.is_file())


def lab_items(path: Path, options: ImportOptions) -> Found:
    root = path if path.is_dir() else path.resolve().parent.parent
    settings = Lab(root).settings if is_lab(root) else LabSettings()
    paths = Lab(root).recording_paths() if path.is_dir() else [path]
    yield Merge(path, partial(_copy_all, paths, settings, options))


def headers_in(lab: Lab) -> Iterator[tuple[Path, RecordingHeader]]:
    """Yield the recordings that can be read; a damaged one does not stand in the way of an import."""
    for path in lab.recording_paths():
        with suppress(InputError), Recording(path) as recording:
            yield path, recording.header


def _copy_all(
    paths: list[Path],
    settings: LabSettings,
    options: ImportOptions,
    lab: Lab,
    force: bool,
    advance: Callable[[float], None],
) -> Iterator[Imported | LeftOut]:
    known = {Content.of(header): path for path, header in headers_in(lab)}
    for done, path in enumerate(paths):
        advance(done / len(paths))
        try:
            with Recording(path) as recording:
                if (content := Content.of(recording.header)) in known:
                    yield Skipped.as_in(path, known[content])
                else:
                    known[content] = _copy(recording, settings, options, lab)
                    yield Imported.describe(path, known[content])
        except (InputError, OSError) as error:
            yield LeftOut.because(path, error)


def _copy(recording: Recording, theirs: LabSettings, options: ImportOptions, lab: Lab) -> Path:
    if is_unclosed(recording.path):
        raise InputError(f"{recording.path} is still open or was interrupted; stop it, or run nilmlab recover.")
    units = {unit.id: (appliance, unit) for appliance in theirs.appliances for unit in appliance.units}
    labels, metered = recording.labels, {channel.submeter for channel in recording.header.channels if channel.submeter}
    used = dict.fromkeys((label.unit, label.state) for label in labels.labels)
    if not {unit for unit, _ in used} | metered <= units.keys():
        raise InputError(f"{recording.path} names appliances that only its own lab.toml knows; import its whole lab.")
    used |= dict.fromkeys((unit, units[unit][0].states[0].id) for unit in sorted(metered))
    loads: dict[tuple[str, str], Load] = {ids: theirs.load_of(*ids) for ids in used}
    ours = lab.settings.including(loads.values())
    new_ids = {ids: ours.ids_of(load) for ids, load in loads.items()}
    if any(unit in metered and new_ids[unit, state][0] != unit for unit, state in used):
        raise InputError(f"{recording.path} has a sub-meter whose unit has another id here; keep it in its own lab.")
    renamed = [
        replace(label, unit=unit, state=state)
        for label in labels.labels
        for unit, state in [new_ids[label.unit, label.state]]
    ]
    notes = "\n".join(filter(None, [labels.notes, theirs.licence, theirs.citation]))
    labels = labels.replace(
        labels=renamed, house=options.house or labels.house, day=options.day or labels.day, notes=notes
    )
    with lab.claim_recording(recording.name) as path, atomic_file(path) as scratch:
        shutil.copyfile(recording.path, scratch)
        register(lab, {load: units[ids[0]][1].model_dump(exclude={"id", "name"}) for ids, load in loads.items()})
        labels.save(labels_path(path))
    return path
