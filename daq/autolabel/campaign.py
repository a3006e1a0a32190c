"""A campaign across days: writing its list, and finding out from the recordings what is left of it."""

import tomllib
from collections import Counter, deque
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import combinations, islice, product
from pathlib import Path
from typing import Any, NamedTuple

from ...schemas import ConflictError, InputError, Lab, Labels, LabSettings, Load, StrPath, is_lab, labels_path
from ...schemas.appliances import normalize_name
from ...schemas.labels import Ids
from ...schemas.load_names import current_name, find_appliance, named_loads, resolve_loads
from ...schemas.scenario import MAX_SCENARIOS, Campaign, unit_key
from ..storage.output_files import output_file
from .instructions import Instruction, bench_time_s, plan_instructions


@dataclass(frozen=True)
class ScenarioProgress:
    name: str
    done: int
    repeats: int
    bench_s_left: float


@dataclass(frozen=True)
class CampaignProgress:
    """How many takes of a campaign a lab has, in total and for each scenario."""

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
    settings = settings_of(lab)
    units: dict[str, dict[Load, None]] = {}
    for given in loads:
        for load in named_loads(given, default_state="") if isinstance(given, str) else [given]:
            today = current_name(settings.appliances, load)
            states = [load.state] if load.state else states_of(settings, today)
            unit = units.setdefault(unit_key(today), {})
            unit.update(dict.fromkeys(load._replace(state=state) for state in states))
    resolve_loads(settings.appliances, (load for unit in units.values() for load in unit), "Cannot make this campaign")
    if not units:
        raise InputError("A campaign needs appliances; name them like kettle, fan#2:speed_1.")
    groups = (group for size in range(1, min(together, len(units)) + 1) for group in combinations(units.values(), size))
    names = ("+".join(map(str, chosen)) for group in groups for chosen in product(*group))
    scenarios = [{"name": name, "steps": [name], "repeats": repeats} for name in islice(names, MAX_SCENARIOS + 1)]
    if len(scenarios) > MAX_SCENARIOS:
        raise InputError(f"That makes more than {MAX_SCENARIOS:,} scenarios; combine fewer appliances at a time.")
    return Campaign.checked({"scenarios": scenarios, **timing}, "Cannot make this campaign")


def save_campaign(campaign: Campaign, path: StrPath, *, force: bool = False) -> None:
    """Write a scenario file. `force` replaces an earlier one, but never a lab's settings, a rig or a recipe."""
    if force and Path(_toml_path(path)).is_file():
        with suppress(ValueError):  # One that is no valid TOML is of no use to anything.
            if tomllib.loads(Path(path).read_text("utf-8-sig")).keys() - Campaign.model_fields.keys():
                raise ConflictError(f"{path} is not a scenario file, and is not replaced; choose another name.")
    with output_file(_toml_path(path), force=force) as scratch:
        campaign.save(scratch)


def load_campaign(campaign: StrPath | Campaign) -> Campaign:
    return campaign if isinstance(campaign, Campaign) else Campaign.load(_toml_path(campaign))


def match_campaign(lab: StrPath, campaign: StrPath | Campaign) -> dict[Load, Load]:
    """Return today's name of each load in a campaign, or refuse a name that would make one appliance two."""
    origin = "The scenarios" if isinstance(campaign, Campaign) else str(campaign)
    campaign, settings = load_campaign(campaign), settings_of(lab)
    names = resolve_loads(settings.appliances, campaign.loads, origin)
    new = {load for load, name in names.items() if _is_new(settings, name)}
    # A step cannot hold a name with + # or : in it, so there the old name stays.
    names = {load: load if set("+#:") & set("".join(name)) else name for load, name in names.items()}
    campaign.renamed(names, origin)  # Refuses a step that has one unit under two names.
    # A take adds its loads to lab.toml, so one that is missing has been renamed from a name that no id tells.
    if settings.appliances and new:
        with_new = {one.name: load for one in campaign.scenarios for load in one.loads if load in new}
        for name in sum(_count_takes(lab, campaign).values(), Counter[str]()):
            if name in with_new:
                raise InputError(
                    f"{origin}: '{name}' has been recorded, but lab.toml has no '{with_new[name]}'; if that was "
                    "renamed, write its new name in the steps, and if it is new, add it to lab.toml."
                )
    return names


def name_notes(lab: StrPath, names: Mapping[Load, Load]) -> str:
    """Say which of the names from `match_campaign` are old, and which are new to a lab that has appliances."""
    settings, notes = settings_of(lab), []
    if renamed := [
        f"{old} is now {new}" for old, new in names.items() if normalize_name(str(old)) != normalize_name(str(new))
    ]:
        notes.append(f"The scenarios have old names, and the labels get the new ones: {', '.join(renamed)}.")
    if settings.appliances and (new := [str(name) for name in names.values() if _is_new(settings, name)]):
        notes.append(
            f"Recording adds {', '.join(new)} to lab.toml; if the lab has that under another name, "
            "write that name in the steps."
        )
    return " ".join(notes)


def campaign_progress(lab: StrPath, campaign: StrPath | Campaign, simulated: bool | None = None) -> CampaignProgress:
    """Count each scenario's finished takes in a lab's recordings.

    Simulated takes are counted apart from real ones. Without `simulated`, they count only in a lab with no real take.
    """
    campaign = load_campaign(campaign)
    counts = _count_takes(lab, campaign)
    simulated = bool(counts[True] and not counts[False]) if simulated is None else simulated
    rows = []
    for scenario in campaign.scenarios:
        done = min(counts[simulated][scenario.name], scenario.repeats)
        left_s = (scenario.repeats - done) * bench_time_s(plan_instructions(campaign, scenario))
        rows.append(ScenarioProgress(scenario.name, done, scenario.repeats, left_s))
    totals = (sum(getattr(row, column) for row in rows) for column in ("done", "repeats", "bench_s_left"))
    return CampaignProgress(tuple(rows), *totals, simulated=simulated)


class ScenarioTrial(NamedTuple):
    name: str
    instructions: list[Instruction]
    bench_s: float


class TrialQueue:
    """The takes that one run has yet to record. Every scenario has its first take before any has its second."""

    def __init__(self, lab: Lab, campaign: Campaign, *, simulated: bool) -> None:
        progress = campaign_progress(lab, campaign, simulated)
        if progress.takes_done == progress.takes:
            raise InputError(f"{lab.root} has every take of these scenarios already; raise `repeats` to record more.")
        self.campaign, self.settings_file = campaign, lab.settings_file
        self.ids = register_loads(lab, campaign.loads)
        self.units = {unit for unit, _ in self.ids.values()}
        self.done, self.total = progress.takes_done, progress.takes
        self.bench_s_left = progress.bench_s_left
        plans = [plan_instructions(campaign, scenario) for scenario in campaign.scenarios]
        self.takes = deque(
            ScenarioTrial(row.name, instructions, row.bench_s_left / (row.repeats - row.done))
            for repeat in range(max(row.repeats for row in progress.scenarios))
            for row, instructions in zip(progress.scenarios, plans, strict=True)
            if row.done <= repeat < row.repeats
        )

    def move_on(self, *, finished: bool) -> None:
        self.bench_s_left -= self.takes.popleft().bench_s
        self.done += finished

    def name(self, unit: str, state: str) -> str:
        return str(self.settings_file.value.load_of(unit, state))


def settings_of(lab: StrPath | None) -> LabSettings:
    """Return a lab's settings, or those that it will have when it is created."""
    return Lab(lab).settings if lab and is_lab(lab) else LabSettings()


def loads_of_lab(lab: StrPath, names: Iterable[str] | None = None, origin: str = "The loads") -> list[Load]:
    """Return the named loads as lab.toml spells them, or all of the lab's. A name that looks misspelt is refused."""
    settings = settings_of(lab)
    if names is None:
        return list(settings.loads)
    loads = [load for name in names for load in named_loads(name)]
    resolved = resolve_loads(settings.appliances, loads, origin)
    return [resolved[load] for load in loads]


def states_of(settings: LabSettings, load: Load) -> list[str]:
    """Return the names of the states of the load's appliance; a new one has only `on`."""
    known = find_appliance(settings.appliances, load.appliance)
    return [state.name for state in known.states] if known else ["on"]


def register_loads(lab: Lab, loads: list[Load]) -> dict[Load, Ids]:
    """Return the ids of loads, by whichever name. New ones are added to lab.toml."""
    lab.settings_file.reload()
    # Spelling was checked before the recording began. A refusal now would lose a label.
    names = resolve_loads(lab.settings.appliances, loads, "Cannot label this", check_spelling=False)
    ids = lab.register(names.values())
    return {load: ids[name] for load, name in names.items()}


def _is_new(settings: LabSettings, load: Load) -> bool:
    return settings.including([load]) is not settings


def _toml_path(path: StrPath) -> StrPath:
    if Path(path).suffix.lower() != ".toml":
        raise InputError(f"{path} is not a scenario file; give a file whose name ends in .toml.")
    return path


def _count_takes(lab: StrPath, campaign: Campaign) -> dict[bool, Counter[str]]:
    from ..storage.reader import Recording  # Whoever only starts a recorder need not load HDF5.

    names = {scenario.name for scenario in campaign.scenarios}
    counts = {True: Counter[str](), False: Counter[str]()}
    for path in Lab(lab).recording_paths() if is_lab(lab) else ():
        # Most recordings have no take, and need not be opened. A renamed one finds its labels by itself.
        if not (file := labels_path(path)).exists() or any(span.name in names for span in Labels.load(file).scenarios):
            with suppress(InputError), Recording(path) as recording:
                takes = (span.name for span in recording.labels.scenarios if span.name in names)
                counts[recording.header.simulated].update(takes)
    return counts
