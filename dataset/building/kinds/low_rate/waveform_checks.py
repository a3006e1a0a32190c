"""The check of volts and amperes that waveform builds make, for the waveform recordings of a low-rate build."""

from collections.abc import Sequence

import numpy as np

from .....daq import read_cycles
from ...candidates import Candidates, Reason, candidate_fields
from ...cleaning.wrong_scales import drop_wrong_scales
from ...survey import RecordingSurvey, SurveyedRecording
from ...workers import BuildJob

_MOST_PARTS = 20
_MEASURED_S = 0.2


def find_wrong_scales(job: BuildJob, sources: Sequence[RecordingSurvey]) -> tuple[set[str], list[str]]:
    """Return the names of the recordings whose numbers cannot be volts and amperes, and a note for each cause."""
    if not (job.recipe.cleaning.scales and sources):
        return set(), []
    tables = list(job.map("Checking scales", _measure, sources))
    table = np.concatenate(tables)
    table["recording"] = np.repeat(np.arange(len(tables)), [len(one) for one in tables])
    if not len(table):
        return set(), []
    notes = list(drop_wrong_scales(table, sources, job.lab.settings.grid, job.recipe.cleaning.max_current_a))
    wrong = np.bincount(table["recording"], table["reason"] == Reason.WRONG_SCALE) > np.bincount(table["recording"]) / 2
    return {sources[number].name for number in np.flatnonzero(wrong).tolist()}, notes


def _measure(source: RecordingSurvey) -> Candidates:
    """Return a row for the middle of each of the longest parts."""
    longest = sorted(source.parts, key=lambda part: part.start - part.end)[:_MOST_PARTS]
    table, reach = np.zeros(len(longest), candidate_fields(1)), int(_MEASURED_S * source.sample_rate_hz / 2)
    table["part"], table["loads"] = np.arange(len(longest)), [part.loads for part in longest]
    with SurveyedRecording(source.path, source.channels) as recording:
        for row, part in zip(table, longest, strict=True):
            middle = (part.start + part.end) // 2
            cycles = read_cycles(recording, max(middle - reach, part.start), min(middle + reach, part.end))
            row["voltage_v"] = np.median(cycles.voltage_rms_v.min(1)) if len(cycles) else np.nan
            row["current_a"] = np.median(cycles.current_rms_a.max(1)) if len(cycles) else np.nan
    return table[np.isfinite(table["voltage_v"]).all(1) & np.isfinite(table["current_a"])]
