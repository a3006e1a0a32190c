"""Writing what a study has trained so far: study.json, the page, and each table as CSV and LaTeX."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from ...schemas import InputError, Progress, atomic_folder
from ...schemas.study import Study, StudyResult, TableResult
from ..engine.plan import TRANSFER_NOTE
from ..runs.folder import REPORT, read_run
from .baselines import Baselines, fairness_note
from .experiment import Experiment
from .html_report import render_page
from .ranking import ranking_notes
from .scoring import control_notes, table_lines, unfinished_notes
from .table_files import latex_table, write_sheet

DESCRIPTION, RESULT = "study.toml", "study.json"


def result_files(tables: Iterable[str]) -> set[str]:
    return {RESULT, REPORT, *(name + suffix for name in tables for suffix in (".csv", ".tex"))}


def earlier_results(folder: Path) -> set[str]:
    """Return the files that a study has published in the folder. All go, so that no old score stays beside the new."""
    if not (folder / RESULT).is_file():
        return set()
    described = Study.load(folder / DESCRIPTION).tables if (folder / DESCRIPTION).is_file() else ()
    return result_files([*StudyResult.load(folder / RESULT).tables, *(table.name for table in described)])


def publish(experiment: Experiment, failures: Mapping[Path, str], folder: Path, progress: Progress) -> StudyResult:
    result = _summarise(experiment, failures, progress)
    with atomic_folder(folder, force=True, replaces=earlier_results) as scratch:
        result.save(scratch / RESULT)
        (scratch / REPORT).write_text(render_page(experiment, result, progress), "utf-8")
        for name, table in result.tables.items():
            write_sheet(scratch / f"{name}.csv", table, result.simulated)
            (scratch / f"{name}.tex").write_text(latex_table(table, result.simulated), "utf-8")
    return result


def _summarise(experiment: Experiment, failures: Mapping[Path, str], progress: Progress) -> StudyResult:
    finished = {trial.folder for trial in experiment.trials() if trial.done}
    if not finished:
        reasons = [*failures.values(), *(cell.missing for cells in experiment.cells.values() for cell in cells)]
        raise InputError(f"No row of the study could be trained. {reasons[0]}")
    baselines, tables, protocol = Baselines(experiment.task), {}, next(iter(experiment.folds))
    for done, table in enumerate(experiment.study.tables):
        progress("Baselines", done, len(experiment.study.tables))
        cells = [cell for cell in experiment.cells[table.name] if cell.finished]
        lines = tuple(table_lines(table, baselines.beside(cells), failures, experiment))
        warnings = control_notes(lines, protocol) if experiment.samples.kind.has_waveforms else []
        warnings += [TRANSFER_NOTE] * any(cell.row.transfer for cell in cells)
        warnings += unfinished_notes(experiment.cells[table.name], failures)
        notes = tuple(filter(None, [table.note, fairness_note(lines), *ranking_notes(lines), *warnings]))
        tables[table.name] = TableResult(title=table.title, metrics=table.shown_metrics, lines=lines, notes=notes)
    progress("Baselines", 1, 1)
    return StudyResult(
        title=experiment.study.title,
        simulated=experiment.samples.info.simulated,
        budget=experiment.budget,
        data=tuple(_describe_data(experiment)),
        hardware=tuple(sorted({read_run(folder).hardware for folder in finished})),
        versions=experiment.versions,
        notes=experiment.notes,
        tables=tables,
    )


def _describe_data(experiment: Experiment) -> Iterator[str]:
    info = experiment.samples.info
    single = " of a single appliance" * (experiment.study.single_label and experiment.samples.kind.is_multi_label)
    yield f"{info.samples:,} samples{single} ({info.kind}) in {len(info.classes)} classes."
    for protocol, folds in experiment.folds.items():
        held_out = folds[0].info.held_out
        pooled = f", pooled over {len(folds)} folds" if len(folds) > 1 else ""
        tested = sum(fold.info.splits["test"] for fold in folds)
        yield f"{protocol}: scored on {tested:,} samples{pooled}: {held_out}."
