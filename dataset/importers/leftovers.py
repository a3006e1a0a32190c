"""Clearing up what interrupted imports left in a lab before imports were transactions.

A new recording's labels were saved before the recording itself. A replacement was first written as NAME_2, then moved
over NAME.h5, and its labels followed. Nothing here deletes labels: they go to the history.
"""

from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import takewhile
from pathlib import Path

from ...daq.storage.reader import Recording
from ...schemas import InputError, Lab, Labels, labels_path, safe_file_name, subtract_spans
from ...schemas.appliances import numbered
from ...schemas.label_history import LabelHistory, find_labels
from .label_merge import identity
from .report import Conflict


def clear_orphans(lab: Lab, name: str, earlier: Path | None, ids: Collection[str]) -> Iterator[Conflict]:
    """Deal with the labels files without a recording that an import of `name` left. `ids` are the lab's recordings'."""
    taken = takewhile(
        lambda path: path.exists() or labels_path(path).exists(),
        map(lab.recording_path, numbered(safe_file_name(name))),
    )
    for orphan in [labels_path(path) for path in taken if not path.exists()]:
        with suppress(InputError):
            labels, ours = Labels.load(orphan), Labels(recording_id="")
            if earlier:
                with Recording(earlier) as recording:
                    ours = Labels.load(labels_path(earlier))
                    if labels.recording_id == recording.header.id != ours.recording_id:
                        yield from _reunite(recording, ours, orphan, labels)
                        continue
            is_of_renamed = labels.recording_id in ids and labels.recording_id != ours.recording_id
            drawn = labels.replace(labels=[one for one in labels.labels if one.origin != "imported"], reviewed=())
            if not is_of_renamed and _adds_nothing(drawn, ours):
                LabelHistory(orphan, labels.recording_id).take(orphan, "import")


def remove_twin(twin: Path, recording_path: Path) -> Iterator[Conflict]:
    """Remove a second import of a file that has just been imported again, unless it has labels of its own."""
    with Recording(twin) as extra, Recording(recording_path) as kept:
        history = LabelHistory.of(kept.path, kept.header)
        imported = history.read(history.imported, kept.header.id) or kept.labels
        is_spare = _adds_nothing(extra.labels, kept.labels, imported)
    if not is_spare:
        yield Conflict(str(twin), f"{twin.stem} and {kept.name} hold the same file with other labels; delete one.")
        return
    labels_file = find_labels(twin, extra.header.id)
    twin.unlink()
    if labels_file.exists():
        LabelHistory(labels_file, extra.header.id).take(labels_file, "import")


def _reunite(recording: Recording, old: Labels, orphan: Path, new: Labels) -> Iterator[Conflict]:
    """Give a replaced recording its labels: the old ones, which may hold edits, if they fit."""
    fits = all(one.end <= recording.samples for one in (*old.labels, *old.reviewed, *old.scenarios, *old.flags))
    labels = old.replace(recording_id=new.recording_id, corrections={}) if fits else new
    history = LabelHistory.of(recording.path, recording.header)
    with history.editing():
        history.save(labels, "import")
        history.take(orphan, "repair")
    if labels != new:
        yield Conflict(
            str(recording.path),
            f"{recording.name}: an interrupted import gave other labels or details than the lab had, which are kept; "
            "`nilmlab restore` offers the import's as 'before repair'.",
        )


def _adds_nothing(labels: Labels, *others: Labels) -> bool:
    return (
        set(map(identity, labels.labels)) <= {identity(label) for other in others for label in other.labels}
        and not subtract_spans(labels.reviewed, [span for other in others for span in other.reviewed])
        and {*labels.scenarios, *labels.flags}
        <= {span for other in others for span in (*other.scenarios, *other.flags)}
        and all(any(other.corrections.get(name) == one for other in others) for name, one in labels.corrections.items())
    )
