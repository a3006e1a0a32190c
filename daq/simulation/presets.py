"""What each preset records: plans for a bench, with no signal in them yet."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise, takewhile
from typing import NamedTuple

import numpy as np

from ...schemas import InputError, Load, NamedSpan
from ...schemas.simulator import SimulatedSettings
from .bench import Bench
from .catalogue import Designs
from .household import SwitchCommand, random_commands

_PAUSE_S = 2.5  # Between two commands, so that each settles and can serve as an event.

_Rooms = dict[str, list[tuple[Load, ...]]]


class PlannedRecording(NamedTuple):
    """One recording to make."""

    name: str
    house: str
    day: int
    """Counted over all houses, since one rig visits them in turn."""
    settings: SimulatedSettings
    samples: int
    commands: list[SwitchCommand]
    scenarios: list[NamedSpan]


class _Script:
    """An operator's commands, written down one after the other."""

    def __init__(self, sample_rate_hz: float, random: np.random.Generator) -> None:
        self._sample_rate_hz, self._random = sample_rate_hz, random
        self.commands: list[SwitchCommand] = []
        self.scenarios: list[NamedSpan] = []
        self.samples = 0
        self._wait(_PAUSE_S)

    def alone(self, states: Sequence[Load], hold_s: float) -> None:
        """Step one unit through its states."""
        start = self.samples
        for load in states:
            self._switch(load, True, hold_s)
        self._finish(states[0].appliance, start, states[-1:])

    def together(self, choices: Sequence[Sequence[Load]], hold_s: float) -> None:
        """Switch units on one by one and off again, both in a random order, each in one of its states."""
        start, loads = self.samples, []
        for states in choices:
            odds = 1 / np.arange(1, len(states) + 1)  # The most usual state is listed first.
            loads.append(states[self._random.choice(len(states), p=odds / odds.sum())])
        for done, number in enumerate(self._random.permutation(len(loads)), 1):
            self._switch(loads[number], True, hold_s if done == len(loads) else _PAUSE_S)
        self._finish("+".join(load.appliance for load in loads), start, loads)

    def _finish(self, name: str, start: int, on: Sequence[Load]) -> None:
        for number in self._random.permutation(len(on)):
            self._switch(on[number], False, _PAUSE_S)
        self.scenarios.append(NamedSpan(name, start, self.commands[-1].at_sample))

    def _switch(self, load: Load, on: bool, then_wait_s: float) -> None:
        self.commands.append(SwitchCommand(load, on, self.samples))
        self._wait(then_wait_s)

    def _wait(self, seconds: float) -> None:
        self.samples += round(seconds * self._random.uniform(0.9, 1.1) * self._sample_rate_hz)


@dataclass(frozen=True)
class SimulatedCampaign:
    """Every day has one recording of each appliance alone, and one for each room's combinations."""

    rooms: dict[str, tuple[str, ...]]
    days: int
    alone_s: float
    """For each state."""
    together_s: float
    houses: int = 1
    """Each has its own wiring, and its own unit of every type."""
    with_idle_states: bool = False

    def __call__(self, base: SimulatedSettings, size: float) -> Iterator[PlannedRecording]:
        designs, random = Designs(base.catalogue), np.random.default_rng(base.seed)
        homes = [self._furnish(designs, base, house) for house in range(self.houses)]
        everywhere = _wear_of([unit for units, _ in homes for unit in units], base, designs)
        if absent := base.wear.keys() - everywhere.keys():
            raise InputError(f"This preset has no {min(absent)} to wear; list it in the rig's appliances.")
        for house, (units, rooms) in enumerate(homes):
            wiring = 2 ** (house / (self.houses - 1) - 0.5) if self.houses > 1 else 1.0
            house_name = f"house{house + 1}"
            for day in range(self.days):
                scripts = {room: _Script(base.sample_rate_hz, random) for room in ("singles", *rooms)}
                for unit in units:
                    states = designs.loads(unit) if self.with_idle_states else designs.working_loads(unit)
                    scripts["singles"].alone(states, self.alone_s * size)
                for room, combinations in rooms.items():
                    for combination in combinations:
                        choices = [designs.working_loads(unit) for unit in combination]
                        scripts[room].together(choices, self.together_s * size)
                for room, script in scripts.items():
                    settings = base.replace(
                        seed=int(random.integers(2**32)),
                        appliances=[str(unit) for unit in units],
                        wear=_wear_of(units, base, designs),
                        source_resistance_ohm=base.source_resistance_ohm * wiring,
                        source_inductance_mh=base.source_inductance_mh * wiring,
                    )
                    name = (f"{house_name}_" if self.houses > 1 else "") + f"day{day + 1}_{room}"
                    plan = script.samples, script.commands, script.scenarios
                    yield PlannedRecording(name, house_name, house * self.days + day, settings, *plan)

    def _furnish(self, designs: Designs, base: SimulatedSettings, house: int) -> tuple[list[Load], _Rooms]:
        """Return a house's units and combinations. Units that the settings list are each paired with the next."""
        if listed := list(dict.fromkeys(designs.parse_units(base.appliances))):
            return listed, {"combinations": list(pairwise(listed))} if len(listed) > 1 else {}
        rooms = {
            room: [tuple(designs.nth_unit(name, house) for name in text.split("+")) for text in combinations]
            for room, combinations in self.rooms.items()
        }
        used = {unit.appliance: unit for room in rooms.values() for combination in room for unit in combination}
        return [used[name] for name in designs.by_name if name in used], rooms


def _wear_of(units: list[Load], base: SimulatedSettings, designs: Designs) -> dict[str, float]:
    return {text: amount for text, amount in base.wear.items() if set(designs.parse_units([text])) <= set(units)}


def _hour(base: SimulatedSettings, size: float) -> Iterator[PlannedRecording]:
    """One household's random commands, with thermostats quick enough to take part."""
    settings = base.replace(
        appliances=base.appliances or ("fridge", "television", "fan", "hair_dryer", "kettle", "rice_cooker", "laptop"),
        switchings_per_minute=6,
        thermostat_speed=5 * base.thermostat_speed,
    )
    samples = round(3600 * size * base.sample_rate_hz)
    commands = takewhile(lambda command: command.at_sample < samples, random_commands(Bench(settings)))
    yield PlannedRecording("hour", "house1", 0, settings, samples, list(commands), [])


PRESETS: dict[str, Callable[[SimulatedSettings, float], Iterator[PlannedRecording]]] = {
    "small": SimulatedCampaign({"combinations": ("kettle+fan", "fan+laptop")}, days=5, alone_s=2.5, together_s=2.5),
    "demo": SimulatedCampaign(
        {
            "kitchen": ("fridge+kettle", "fridge+television", "kettle+hair_dryer", "fridge+fan+television"),
            "study": ("fan+laptop", "television+laptop", "hair_dryer+fan", "fridge+fan+laptop"),
        },
        days=6,
        alone_s=5,
        together_s=6,
    ),
    "hour": _hour,
    "corpus15": SimulatedCampaign(
        {
            "kitchen": (
                "fridge+kettle",
                "fridge+rice_cooker",
                "fridge+electric_cooker",
                "kettle+rice_cooker",
                "rice_cooker+electric_cooker",
                "fridge+kettle+electric_cooker",
                "fridge+fan+rice_cooker",
            ),
            "living_room": (
                "television+fan",
                "air_purifier+television",
                "television+air_conditioner_cooling",
                "television+air_conditioner_heating",
                "heater+television",
                "fridge+air_purifier+television",
                "fan+air_conditioner_cooling",
            ),
            "study": (
                "monitor+laptop",
                "monitor+air_purifier",
                "monitor+fan+laptop",
                "heater+monitor+laptop",
                "laptop+air_conditioner_cooling",
                "battery_charger+laptop",
            ),
            "bedroom": (
                "fan_heater+hair_dryer",
                "hair_dryer+air_conditioner_heating",
                "air_purifier+air_conditioner_heating",
                "fan_heater+battery_charger",
                "heater+hair_dryer",
                "air_purifier+fan+battery_charger",
            ),
        },
        houses=5,
        days=3,
        alone_s=16,
        together_s=28,
        with_idle_states=True,
    ),
}
