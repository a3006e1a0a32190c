"""The stages that the `windows` and `events` kinds share, from finding samples to cutting them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import islice, pairwise
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, NamedTuple

import numpy as np

from ....daq import Recording
from ....daq.dsp.polarity import Signs
from ....daq.storage.reader import Signals
from ....schemas import Channel, InputError
from ....schemas.recipe import Recipe
from ....schemas.set_info import SetSource
from ...preprocessing.alignment import CONTROL_NAMES
from ...set_file import Mask, SampleIndex
from ..candidates import Candidates, Reason, candidate_fields, drop, kept
from ..cleaning.label_checks import drop_without_current
from ..cleaning.wrong_scales import drop_wrong_scales
from ..duplicates.search import find_copies
from ..notes import recording_notes
from ..pipeline import FoundSamples
from ..selection import select
from ..sources import clamp_note, describe_sources, usable_sources
from ..survey import NOTHING_ON, LabSurvey, RecordingSurvey, SurveyedRecording
from ..tasks import TASK_SAMPLES, Scan
from ..workers import BuildJob

_MANY_CANDIDATES = 250_000  # Choosing among so many needs the memory that the workers hold.

Cutter = Callable[[Recording, Candidates, Signs, Recipe], Sequence[Signals]]


class WaveformKind(NamedTuple):
    """What differs between kinds, in the order of use."""

    choose_cycles: Callable[[LabSurvey], tuple[int, str]]
    """A sample's length where the recipe is silent, and a note if it is not the usual one."""
    plan: Callable[[LabSurvey, Recipe], tuple[LabSurvey, Sequence[Sequence[Scan[Any]]]]]
    """The survey with the loads that targets refer to, and each recording's tasks."""
    scan: Callable[[Scan[Any]], Candidates]
    """A task's candidates."""
    judge: Callable[[Candidates, RecordingSurvey, Recipe], Candidates]
    """A recording's candidates, after the rules that need all of them."""
    compare: Callable[[Candidates, LabSurvey, Sequence[SetSource], Recipe], None]
    """Marks what is left out by the rules that need the whole lab."""
    cut: Cutter
    """Some candidates' waveforms, as (samples, 2, phases, cycles, points), and their control values."""


class _Batch(NamedTuple):
    cut: Cutter
    path: Path
    channels: tuple[Channel, ...]
    rows: Candidates
    signs: Signs
    recipe: Recipe


def find_waveform_samples(kind: WaveformKind, job: BuildJob, whole_lab: LabSurvey) -> FoundSamples:
    survey, notes = usable_sources(job, whole_lab)
    cycles, note = (job.recipe.cycles, "") if job.recipe.cycles else kind.choose_cycles(survey)
    recipe = job.recipe.replace(cycles=cycles, phases=survey.sources[0].phases)
    job = replace(job, recipe=recipe)
    sources, repeats = find_copies(job, survey, describe_sources(job, survey, whole_lab))
    survey, tasks = kind.plan(survey, recipe)
    table = _find_candidates(job, kind, survey, tasks)
    notes += _check_across_recordings(job, kind, table, survey, sources)
    catalogue, class_notes = select(job, table, sources, survey.loads, repeats)
    notes += [note, clamp_note(catalogue.sources), *class_notes]

    def all_notes(table: Candidates, sources: Sequence[SetSource]) -> Iterator[str]:
        yield from (*notes, *recording_notes(table, sources, recipe.points_per_cycle))
        if whole_lab.unreviewed_s:
            yield f"{whole_lab.unreviewed_s:.1f} s of labelled time is left out because it is not marked reviewed."

    def write_arrays(file: Any, rows: Candidates, catalogue: SampleIndex, _: Mask) -> dict[str, Any]:
        file["targets"] = catalogue.targets[catalogue.rows["loads"]]
        _write_waveforms(job, file, list(_batches(job, kind, survey, catalogue.sources, rows)))
        shape = recipe.model_dump(include={"phases", "cycles", "points_per_cycle"})
        frequency_hz = round(float(rows["frequency_hz"].mean(dtype=float)), 3)
        return shape | {"frequency_hz": frequency_hz, "control_names": CONTROL_NAMES}

    return FoundSamples(recipe, table, catalogue, None, all_notes, write_arrays)


def _find_candidates(
    job: BuildJob, kind: WaveformKind, survey: LabSurvey, tasks: Sequence[Sequence[Scan[Any]]]
) -> Candidates:
    scanned = job.map("Finding samples", kind.scan, [task for own in tasks for task in own])
    table = np.zeros(0, candidate_fields(1))
    # The list waits on disk, so that it and the workers never need their memory at once.
    with TemporaryFile() as found:
        for number, (source, own) in enumerate(zip(survey.sources, tasks, strict=True)):
            if own:
                table = np.concatenate(list(islice(scanned, len(own))))
                table["recording"] = number
                if job.recipe.cleaning.flagged:
                    _drop_flagged(table, source)
                table = kind.judge(table, source, job.recipe)
                found.write(table.view(np.uint8).data)
        tables = np.empty(found.tell() // table.itemsize, table.dtype)
        if len(tables) > _MANY_CANDIDATES:
            job.pool.close()
        found.seek(0)
        found.readinto(tables.view(np.uint8).data)
    return tables


def _check_across_recordings(
    job: BuildJob, kind: WaveformKind, table: Candidates, survey: LabSurvey, sources: Sequence[SetSource]
) -> list[str]:
    """Apply the rules that need the whole lab, and return the notes on recordings of a wrong scale."""
    cleaning, notes = job.recipe.cleaning, []
    if not kept(table).any():
        return notes
    if cleaning.scales:
        notes += drop_wrong_scales(table, survey.sources, job.lab.settings.grid, cleaning.max_current_a)
        if not (kept(table) & (table["loads"] != NOTHING_ON)).any() and notes:
            raise InputError(f"{job.lab.root} gives no sample. {' '.join(notes)}")
    with np.errstate(invalid="ignore", over="ignore"):  # In the samples that are left out already.
        kind.compare(table, survey, sources, job.recipe)
        if cleaning.contradictions:
            drop_without_current(table, cleaning.scales)
    return notes


def _drop_flagged(table: Candidates, source: RecordingSurvey) -> None:
    starts, ends = np.reshape(source.flagged, (-1, 2)).T
    touched = np.searchsorted(starts, table["end"]) > np.searchsorted(ends, table["start"], "right")
    drop(table, touched, Reason.FLAGGED)


def _batches(
    job: BuildJob, kind: WaveformKind, survey: LabSurvey, sources: Sequence[SetSource], rows: Candidates
) -> Iterator[_Batch]:
    edges = np.searchsorted(rows["recording"], np.arange(len(sources) + 1))
    for source, described, (first, end) in zip(survey.sources, sources, pairwise(edges), strict=True):
        per_cycle = max(source.sample_rate_hz / 50, job.recipe.points_per_cycle)
        step = max(int(TASK_SAMPLES / 3 / per_cycle / (job.recipe.cycles or 1)), 1)
        for low in range(first, end, step):
            own = rows[low : min(low + step, end)]
            yield _Batch(kind.cut, source.path, source.channels, own, described.clamp_signs, job.recipe)


def _cut(batch: _Batch) -> Sequence[Signals]:
    with SurveyedRecording(batch.path, batch.channels) as recording:
        return batch.cut(recording, batch.rows, batch.signs, batch.recipe)


def _write_waveforms(job: BuildJob, file: Any, batches: Sequence[_Batch]) -> None:
    count, recipe = sum(len(batch.rows) for batch in batches), job.recipe
    shape = (count, recipe.phases, recipe.cycles, recipe.points_per_cycle)
    voltage, current = (file.create_dataset(name, shape, "f4") for name in ("voltage", "current"))
    control = file.create_dataset("control", (count, len(CONTROL_NAMES)), "f4")
    done = 0
    for waveforms, values in job.map("Cutting samples", _cut, batches):
        rows = slice(done, done + len(values))
        voltage[rows], current[rows], control[rows] = waveforms[:, 0], waveforms[:, 1], values
        done = rows.stop
