"""Importing a file again in place of its earlier recording, without losing what a person has added."""

from pathlib import Path

from ...daq.recording import Recording
from ...daq.writer import RecordingWriter
from ...schemas import InputError, atomic_file, labels_path


def inherit(writer: RecordingWriter, earlier: Path, path: Path) -> list[str]:
    """Carry over what a person has added to the earlier import of a file, and return notes on that."""
    with Recording(earlier) as recording:
        old, new, fits = recording.labels, writer.labels, recording.samples == writer.samples
    is_drawn = any(label.origin != "imported" for label in old.labels)
    if not fits and (is_drawn or old.scenarios):
        raise InputError(
            f"{path} would give another length than {earlier}, and so lose the labels drawn there; "
            "delete that recording first, or import into another lab."
        )
    keeps_labels = fits and (is_drawn or not new.reviewed)
    writer.labels = (old if fits else new).replace(
        recording_id=new.recording_id,
        labels=(old if keeps_labels else new).labels,
        reviewed=(old if keeps_labels else new).reviewed,
        house=new.house or old.house,
        day=new.day or old.day,
        notes="\n".join(dict.fromkeys([*old.notes.splitlines(), *new.notes.splitlines()])),
        polarity=old.polarity if new.polarity == "auto" else new.polarity,
        corrections=old.corrections,
    )
    return ["The labels drawn in the lab stay, in place of those given."] if keeps_labels and new.reviewed else []


def take_place(writer: RecordingWriter, earlier: Path) -> None:
    """Move a closed recording over the earlier one. If that cannot be done, the earlier one alone remains."""
    labels = labels_path(writer.path)
    try:
        with atomic_file(earlier, force=True) as scratch:
            writer.path.replace(scratch)
    except PermissionError as error:  # Windows replaces no file that is open.
        writer.path.unlink(missing_ok=True)
        labels.unlink()
        raise InputError(
            f"{earlier} is open or read-only, and stays as it was; close it in the app and other programs, "
            "then import again."
        ) from error
    writer.labels.save(labels_path(earlier))
    labels.unlink()
    writer.path = earlier
