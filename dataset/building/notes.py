"""What a build of waveforms tells the user about the recordings that went into it."""

from collections.abc import Iterator, Sequence

import numpy as np

from ...schemas.set_info import SetSource
from ..set_file import some_of
from .candidates import Reason, Table, kept


def recording_notes(table: Table, sources: Sequence[SetSource], points_per_cycle: int) -> Iterator[str]:
    clean = np.isin(table["reason"], (Reason.KEPT, Reason.NOT_DRAWN))
    if barren := [sources[number].name for number in np.setdiff1d(table["recording"], table["recording"][clean])]:
        yield f"No sample is left of the recordings: {some_of(barren)}."
    if copies := [f"{source.name} (of {source.copy_of})" for source in sources if source.copy_of]:
        yield f"Copies take their original's house, day and split: {some_of(copies)}."
    frequencies_hz = table["frequency_hz"][kept(table)]
    if frequencies_hz.min() < 55 < frequencies_hz.max():
        yield "The samples come from both 50 and 60 Hz grids; the stated frequency is their mean."
    rates_hz = [sources[number].sample_rate_hz for number in np.unique(table["recording"][clean])]
    if min(rates_hz) < 0.9 * min(max(rates_hz), points_per_cycle * frequencies_hz.min()):
        yield (
            f"The recordings' rates range from {min(rates_hz):,.0f} to {max(rates_hz):,.0f} Hz, which a model can tell "
            f"apart; for one bandwidth, lower points_per_cycle to {min(rates_hz) // frequencies_hz.max():.0f}."
        )
