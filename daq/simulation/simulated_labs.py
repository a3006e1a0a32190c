"""Recording a preset into a lab, with true labels, as fast as it can."""

import shutil
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from uuid import NAMESPACE_OID, uuid5

import numpy as np

from ...schemas import Grid, InputError, Lab, Label, Load, Progress, StrPath, is_lab, silent, worker_count
from ...schemas.labels import Ids
from ...schemas.load_names import current_name
from ...schemas.simulator import SimulatedSettings
from ..storage.reader import Recording
from ..storage.writer import new_recording
from .bench import Bench
from .presets import PRESETS, PlannedRecording

_SIZES = (0.01, 100.0)
_BLOCK_SAMPLES = 1 << 16
_REPORT_INTERVAL_S = 0.1
_EARLIEST_MORNING = datetime(2015, 1, 1, 8, tzinfo=UTC)


@dataclass(frozen=True)
class Simulation:
    """What `simulate` added to a lab."""

    lab: Path
    preset: str
    recordings: tuple[str, ...]
    """The names of the new recordings."""
    skipped: int
    """How many of the preset's recordings the lab already had."""
    duration_s: float
    """Of the new recordings together."""


def simulate(
    lab: StrPath,
    preset: str = "small",
    seed: int = 0,
    progress: Progress = silent,
    *,
    size: float = 1.0,
    settings: SimulatedSettings | None = None,
) -> Simulation:
    """Add a preset's simulated recordings, with their true labels, to a lab.

    Recordings that the lab already has are skipped, so an interrupted run can be repeated without duplicates.

    Parameters
    ----------
    lab
        The lab's folder, which is created if it is missing.
    preset
        The name of the set of scenarios.
    seed
        The same seed gives the same recordings.
    progress
        Called with the stage, the part done and the total.
    size
        Scales how long each scenario is held.
    settings
        The simulated bench. By default, it is on the lab's grid.

    Returns
    -------
    Simulation
    """
    if preset not in PRESETS:
        raise InputError(f"There is no preset '{preset}'; use one of {', '.join(PRESETS)}.")
    if not _SIZES[0] <= size <= _SIZES[1]:
        raise InputError(f"The size {size:g} is out of range; give {_SIZES[0]:g} to {_SIZES[1]:g}.")
    is_new = not is_lab(lab)
    base = (settings or SimulatedSettings(grid=Grid() if is_new else Lab(lab).settings.grid)).replace(seed=seed)
    plans = list(PRESETS[preset](base, size))
    # A bench refuses mistaken settings, here before anything is written.
    loads = [load for plan in {plan.house: plan for plan in plans}.values() for load in Bench(plan.settings).loads]
    with Lab.created_unless_empty(lab) as lab:
        if is_new:
            lab.settings_file.update(lambda lab_settings: lab_settings.replace(grid=base.grid))
        present = set(_recording_ids(lab))
        wanted = [(plan, start) for plan, start in _timetable(plans, seed) if _id_of(plan) not in present]
        total = sum(plan.samples for plan, _ in wanted)
        _require_space(lab, total * 2 * (2 * base.grid.phases + bool(base.submeter)))
        _register(lab, loads)  # In the catalogue's order, whichever take is finished first.
        names = _record_all(lab, wanted, lambda samples: progress("Simulating", samples, total))
    return Simulation(lab.root, preset, names, len(plans) - len(wanted), total / base.sample_rate_hz)


def _record_all(
    lab: Lab, wanted: list[tuple[PlannedRecording, datetime]], report: Callable[[int], None]
) -> tuple[str, ...]:
    """Record a take on each core. When this thread leaves, as on Ctrl-C, the unfinished ones vanish."""
    rendered, abandoned = [0] * len(wanted), threading.Event()

    def note(number: int, samples: int) -> None:
        if abandoned.is_set():
            raise CancelledError
        rendered[number] = samples

    pool, names = ThreadPoolExecutor(worker_count()), []
    try:
        for future in [pool.submit(_record, lab, *one, partial(note, number)) for number, one in enumerate(wanted)]:
            while wait([future], _REPORT_INTERVAL_S).not_done:
                report(sum(rendered))
            names.append(future.result())
            report(sum(rendered))
    finally:
        abandoned.set()
        pool.shutdown(cancel_futures=True)
    return tuple(names)


def _record(lab: Lab, plan: PlannedRecording, start: datetime, report: Callable[[int], None]) -> str:
    bench = Bench(plan.settings)
    for command in plan.commands:
        bench.switch(*command)
    with new_recording(lab, plan.name, bench.header.replace(id=_id_of(plan))) as writer:
        for first in range(0, plan.samples, _BLOCK_SAMPLES):
            codes = bench.render(min(_BLOCK_SAMPLES, plan.samples - first))
            writer.append(codes, None if first else int(start.timestamp()) * 10**9)
            report(bench.position)
        runs = bench.truth()
        ids = _register(lab, [run.load for run in runs])
        writer.labels = writer.labels.replace(
            house=plan.house,
            day=start.date().isoformat(),
            labels=[Label(*ids[run.load], run.start, run.end, "simulated") for run in runs],
            reviewed=[(0, plan.samples)],
            scenarios=plan.scenarios,
        )
    return writer.path.stem


def _register(lab: Lab, loads: list[Load]) -> dict[Load, Ids]:
    """An appliance that was renamed in the lab stays one appliance."""
    names = {load: current_name(lab.settings.appliances, load) for load in loads}
    ids = lab.register(names.values())
    return {load: ids[name] for load, name in names.items()}


def _id_of(plan: PlannedRecording) -> str:
    """The same plan gives the same samples, so it gets the same id."""
    own_designs = [plan.settings.catalogue.read_bytes()] if plan.settings.catalogue else []
    return uuid5(NAMESPACE_OID, repr((plan.name, plan.samples, plan.settings.model_dump_json(), *own_designs))).hex


def _recording_ids(lab: Lab) -> Iterator[str]:
    for path in lab.recording_paths():
        with Recording(path) as recording:
            yield recording.header.id


def _timetable(plans: list[PlannedRecording], seed: int) -> Iterator[tuple[PlannedRecording, datetime]]:
    """Give the takes times that do not overlap, from a date that the seed picks."""
    free = first_morning = _EARLIEST_MORNING + timedelta(days=int(np.random.default_rng(seed).integers(3650)))
    for plan in plans:
        start = max(free, first_morning + timedelta(days=plan.day))
        yield plan, start
        free = start + timedelta(minutes=5, seconds=plan.samples // plan.settings.sample_rate_hz)


def _require_space(lab: Lab, needed_bytes: int) -> None:
    free_bytes = shutil.disk_usage(lab.root).free
    if needed_bytes > free_bytes:
        raise InputError(
            f"The disk of {lab.root} has {free_bytes / 1e6:,.1f} MB free, and this needs {needed_bytes / 1e6:,.1f} MB; "
            "free some space or give a smaller size."
        )
