"""A look at what an import would do, for the app's dialog."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...daq.storage.reader import Signals, to_signals
from ...schemas import Channel, ImportOptions, InputError, StrPath
from .items import Item, Merge
from .registry import ItemFinder
from .report import ImportReport, LeftOut

_MAX_SAMPLES = 100_000


@dataclass(frozen=True)
class Preview:
    path: str
    """The first file, which the other fields describe."""
    recordings: int
    """How many recordings the whole path would give."""
    columns: tuple[str, ...]
    """What can be chosen as the voltage or the current."""
    channels: tuple[Channel, ...]
    sample_rate_hz: float
    signals: Signals
    """The first samples as (channels, samples), scaled."""
    notes: tuple[str, ...]


def preview(path: StrPath, options: ImportOptions | None = None) -> Preview:
    """Read the start of a file, or of the first under a folder. An `InputError` names the option that is needed."""
    found = list(ItemFinder().find(Path(path), options or ImportOptions()))
    items = [item for item in found if isinstance(item, Item)]
    left_out = ImportReport.of([item for item in found if isinstance(item, LeftOut)])
    problems = [item.reason for item in (*left_out.failed, *left_out.passed_over)]
    if not items and (merges := sum(isinstance(item, Merge) for item in found)):
        note = "These are nilmlab's own recordings or labels, which go in as they are."
        return Preview(str(path), merges, (), (), 0.0, np.empty((0, 0), np.float32), (note,))
    if not items:
        raise InputError(problems[0])
    with items[0].read(items[0].path, items[0].options) as capture:
        block = next((block for block in capture.blocks if block.codes.size), None)
    codes = block.codes[:, :_MAX_SAMPLES] if block else np.empty((len(capture.channels), 0))
    signals = to_signals(codes, capture.channels)
    notes = (*capture.notes, *problems)
    return Preview(
        str(items[0].path), len(items), capture.columns, capture.channels, capture.sample_rate_hz, signals, notes
    )
