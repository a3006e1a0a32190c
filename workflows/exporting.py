"""One export for all that can be exported: a dataset, a lab or a run."""

from pathlib import Path

from .. import dataset, training
from ..dataset import Export
from ..schemas import InputError, Progress, StrPath, require_extra, silent


def export(
    source: StrPath, output: StrPath, format: str | None = None, *, force: bool = False, progress: Progress = silent
) -> Export:
    """Write a dataset, a lab or a trained network in a format that other tools read.

    Parameters
    ----------
    source : path
        A dataset's file, a lab's folder or a run's folder.
    output : path
        The folder to write.
    format : str, optional
        For a dataset: "npz" (the default), "parquet" or "images".
        For a lab: "archive" (the default), "nilmtk" or "labels". For a run: "onnx".
    force : bool
        Replace an earlier export in `output`.
    progress : callable
        Called as ``progress(stage, done, total)``.

    Returns
    -------
    Export
        The folder, the format, and the number and total size of the files.

    Raises
    ------
    InputError
        If `source` cannot be written in that format.
    ConflictError
        If `output` is in use and `force` is not set.
    """
    format = format and format.lower()
    if format != "onnx" and not Path(source, "run.json").exists():
        return dataset.export(source, output, format, force=force, progress=progress)
    if format not in (None, "onnx"):
        raise InputError(f"{source} is a run, which has no format '{format}'; use onnx.")
    require_extra("train", "onnxscript")
    model = training.export_onnx(source, output, force=force, progress=progress)
    sizes = [path.stat().st_size for path in (*model.parent.glob(f"{model.name}*"), model.with_name("example.npz"))]
    return Export(Path(output), "onnx", len(sizes), sum(sizes))
