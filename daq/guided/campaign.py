"""A campaign across days: writing its list, and finding out from the recordings what is left of it."""

from collections import Counter, deque
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import combinations, islice, product
from pathlib import Path
from typing import Any, NamedTuple

from ...schemas import (
    InputError,
    Lab,
    Labels,
    LabSettings,
    Load,
    StrPath,
    atomic_file,
    is_lab,
    labels_path,
    parse_loads,
)
from ...schemas.appliances import folded
from ...schemas.scenario import MAX_SCENARIOS, Campaign, unit_key
from .plan import Move, bench_time_s, plan_moves


@dataclass(frozen=True)
class ScenarioProgress:
    name: str
    done: int
    repeats: int
    bench_s_left: float


@dataclass(frozen=True)
class CampaignProgress:
    scenarios: tuple[ScenarioProgress, ...]
    takes_done: int
    takes: int
    bench_s_left: float
    simulated: bool
    """Whether the takes that are counted are simulated ones."""

    @property
    def tally(self) -> str:
        return f"{self.takes_done} of {self.takes} {'simulated ' * self.simulated}takes done"


def generate_campaign(
    loads: Iterable[str | Load], *, together: int = 1, repeats: int = 1, lab: StrPath | None = None, **timing: Any
) -> Campaign:
    """Return a scenario for each load alone, and for each combination of up to `together` units.

    An appliance without a state stands for all the states that it has in `lab`. `timing` is `hold_s` and the like.
    """
    settings = Lab(lab).settings if lab and is_lab(lab) else LabSettings()
    units: dict[str, dict[Load, None]] = {}
    for given in loads:
        for load in parse_loads(given, default_state="") if isinstance(given, str) else [given]:
            states = [load.state] if load.state else states_of(settings, load)
            unit = units.setdefault(unit_key(load), {})
            unit.update(dict.fromkeys(load._replace(state=state) for state in states))
    if not units:
        raise InputError("A campaign needs appliances; name them like kettle, fan#2:speed_1.")
    groups = (group for size in range(1, min(together, len(units)) + 1) for group in combinations(units.values(), size))
    names = ("+".join(map(str, chosen)) for group in groups for chosen in product(*group))
    scenarios = [{"name": name, "steps": [name], "repeats": repeats} for name in islice(names, MAX_SCENARIOS + 1)]
    if len(scenarios) > MAX_SCENARIOS:
        raise InputError(f"That makes more than {MAX_SCENARIOS:,} scenarios; combine fewer appliances at a time.")
    return Campaign.checked({"scenarios": scenarios, **timing}, "Cannot make this campaign")


def save_campaign(campaign: Campaign, path: StrPath, *, force: bool = False) -> None:
    with atomic_file(_toml_path(path), force=force) as scratch:
        campaign.save(scratch)


def load_campaign(campaign: StrPath | Campaign) -> Campaign:
    return campaign if isinstance(campaign, Campaign) else Campaign.load(_toml_path(campaign))


def campaign_progress(lab: StrPath, campaign: StrPath | Campaign, simulated: bool | None = None) -> CampaignProgress:
    """Count each scenario's finished takes in a lab's recordings.

    A rehearsal never counts towards real takes. Without `simulated`, it counts only in a lab that has no real take.
    """
    campaign = load_campaign(campaign)
    counts = _count_takes(lab, campaign)
    simulated = bool(counts[True] and not counts[False]) if simulated is None else simulated
    rows = []
    for scenario in campaign.scenarios:
        done = min(counts[simulated][scenario.name], scenario.repeats)
        left_s = (scenario.repeats - done) * bench_time_s(plan_moves(campaign, scenario))
        rows.append(ScenarioProgress(scenario.name, done, scenario.repeats, left_s))
    totals = (sum(getattr(row, column) for row in rows) for column in ("done", "repeats", "bench_s_left"))
    return CampaignProgress(tuple(rows), *totals, simulated=simulated)


class Take(NamedTuple):
    name: str
    moves: list[Move]
    bench_s: float


class Agenda:
    """The takes that one run has before it. Every scenario has its first take before any has its second."""

    def __init__(self, lab: Lab, campaign: Campaign, *, simulated: bool) -> None:
        progress = campaign_progress(lab, campaign, simulated)
        if progress.takes_done == progress.takes:
            raise InputError(f"{lab.root} has every take of these scenarios already; raise `repeats` to record more.")
        self.campaign, self.settings_file = campaign, lab.settings_file
        self.ids = register_loads(lab, campaign.loads)
        self.units = {unit for unit, _ in self.ids.values()}
        self.done, self.total = progress.takes_done, progress.takes
        self.bench_s_left = progress.bench_s_left
        plans = [plan_moves(campaign, scenario) for scenario in campaign.scenarios]
        self.takes = deque(
            Take(row.name, moves, row.bench_s_left / (row.repeats - row.done))
            for repeat in range(max(row.repeats for row in progress.scenarios))
            for row, moves in zip(progress.scenarios, plans, strict=True)
            if row.done <= repeat < row.repeats
        )

    def move_on(self, *, finished: bool) -> None:
        self.bench_s_left -= self.takes.popleft().bench_s
        self.done += finished

    def name(self, unit: str, state: str) -> str:
        return str(self.settings_file.value.load_of(unit, state))


def states_of(settings: LabSettings, load: Load) -> list[str]:
    """Return the names of the states of the load's appliance; a new one has only `on`."""
    known = (one for one in settings.appliances if folded(one.name) == folded(load.appliance))
    return [state.name for appliance in known for state in appliance.states] or ["on"]


def register_loads(lab: Lab, loads: list[Load]) -> dict[Load, tuple[str, str]]:
    """Add new loads to lab.toml and return their ids; but a known appliance's state must not be left out."""
    lab.settings_file.reload()
    for load in loads:
        known = states_of(lab.settings, load)
        if load.state == "on" and "on" not in map(folded, known):
            raise InputError(
                f"'{load}' has the states {', '.join(known)} in lab.toml; write it like {load}:{known[0]}."
            )
    return lab.register(loads)


def _toml_path(path: StrPath) -> StrPath:
    if Path(path).suffix.lower() != ".toml":
        raise InputError(f"{path} is not a scenario file; give a file whose name ends in .toml.")
    return path


def _count_takes(lab: StrPath, campaign: Campaign) -> dict[bool, Counter[str]]:
    from ..recording import Recording  # Whoever only starts a recorder need not load HDF5.

    names = {scenario.name for scenario in campaign.scenarios}
    counts = {True: Counter[str](), False: Counter[str]()}
    for path in Lab(lab).recording_paths() if is_lab(lab) else ():
        spans = Labels.load(labels_path(path)).scenarios if labels_path(path).exists() else ()
        if takes := [span.name for span in spans if span.name in names]:
            with Recording(path) as recording:
                counts[recording.header.simulated].update(takes)
    return counts
