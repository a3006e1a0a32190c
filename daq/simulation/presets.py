"""What each preset records: plans for a bench, with no signal in them yet."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from ...schemas import Load, NamedSpan
from ...schemas.simulator import SimulatedSettings
from .bench import Bench
from .catalogue import Designs
from .household import Switching, random_switchings

_PAUSE_S = 2.5  # Between two switchings, so that each settles and can serve as an event.


class Take(NamedTuple):
    """One recording to make."""

    name: str
    house: str
    day: int
    """Counted over all houses, since one rig visits them in turn."""
    settings: SimulatedSettings
    samples: int
    switchings: list[Switching]
    scenarios: list[NamedSpan]


class _Script:
    """An operator's switchings, written down one after the other."""

    def __init__(self, sample_rate_hz: float, random: np.random.Generator) -> None:
        self._sample_rate_hz, self._random = sample_rate_hz, random
        self.switchings: list[Switching] = []
        self.scenarios: list[NamedSpan] = []
        self.samples = 0
        self._wait(_PAUSE_S)

    def alone(self, states: Sequence[Load], hold_s: float) -> None:
        """Step one unit through its states."""
        start = self.samples
        for load in states:
            self._switch(load, True, hold_s)
        self._finish(states[0].appliance, start, states[-1:])

    def together(self, loads: Sequence[Load], hold_s: float) -> None:
        """Switch loads on one by one and off again, both in a random order."""
        start = self.samples
        for done, number in enumerate(self._random.permutation(len(loads)), 1):
            self._switch(loads[number], True, hold_s if done == len(loads) else _PAUSE_S)
        self._finish("+".join(load.appliance for load in loads), start, loads)

    def _finish(self, name: str, start: int, on: Sequence[Load]) -> None:
        for number in self._random.permutation(len(on)):
            self._switch(on[number], False, _PAUSE_S)
        self.scenarios.append(NamedSpan(name, start, self.switchings[-1].at_sample))

    def _switch(self, load: Load, on: bool, then_wait_s: float) -> None:
        self.switchings.append(Switching(load, on, self.samples))
        self._wait(then_wait_s)

    def _wait(self, seconds: float) -> None:
        self.samples += round(seconds * self._random.uniform(0.9, 1.1) * self._sample_rate_hz)


@dataclass(frozen=True)
class Campaign:
    """Every day has one recording of each appliance alone, and one for each room's combinations."""

    rooms: dict[str, tuple[str, ...]]
    days: int
    alone_s: float
    """For each state."""
    together_s: float
    houses: int = 1
    """Each has its own wiring, and its own unit of every type."""
    with_idle_states: bool = False

    def __call__(self, base: SimulatedSettings, size: float) -> Iterator[Take]:
        designs, random = Designs(base.catalogue), np.random.default_rng(base.seed)
        used = {name for room in self.rooms.values() for combination in room for name in combination.split("+")}
        for house in range(self.houses):
            units = {name: _unit_in(designs, name, house) for name in designs.by_name if name in used}
            wiring = 2 ** (house / (self.houses - 1) - 0.5) if self.houses > 1 else 1.0
            in_house = base.replace(
                appliances=[str(unit) for unit in units.values()],
                source_resistance_ohm=base.source_resistance_ohm * wiring,
                source_inductance_mh=base.source_inductance_mh * wiring,
            )
            house_name = f"house{house + 1}"
            for day in range(self.days):
                for room, script in self._day(designs, units, base.sample_rate_hz, size, random):
                    name = f"{house_name}_" * (self.houses > 1) + f"day{day + 1}_{room}"
                    settings = in_house.replace(seed=int(random.integers(2**63)))
                    day_of_all = house * self.days + day
                    yield Take(
                        name, house_name, day_of_all, settings, script.samples, script.switchings, script.scenarios
                    )

    def _day(
        self, designs: Designs, units: dict[str, Load], rate_hz: float, size: float, random: np.random.Generator
    ) -> Iterator[tuple[str, _Script]]:
        script = _Script(rate_hz, random)
        for name, unit in units.items():
            every_state = [unit._replace(state=state) for state in designs.by_name[name].states]
            script.alone(every_state if self.with_idle_states else designs.working_loads(unit), self.alone_s * size)
        yield "singles", script
        for room, combinations in self.rooms.items():
            script = _Script(rate_hz, random)
            for combination in combinations:
                choices = [designs.working_loads(units[name]) for name in combination.split("+")]
                script.together([states[random.integers(len(states))] for states in choices], self.together_s * size)
            yield room, script


def _unit_in(designs: Designs, appliance: str, house: int) -> Load:
    names = list(designs.units(appliance))
    return Load(appliance, names[house % len(names)])


def _hour(base: SimulatedSettings, size: float) -> Iterator[Take]:
    """One household's random switchings, with thermostats quick enough to take part."""
    settings = base.replace(
        appliances=base.appliances or ("fridge", "television", "fan", "hair_dryer", "kettle", "rice_cooker", "laptop"),
        switchings_per_minute=6,
        thermostat_speed=5 * base.thermostat_speed,
    )
    samples = round(3600 * size * base.sample_rate_hz)
    switchings = takewhile(lambda switching: switching.at_sample < samples, random_switchings(Bench(settings)))
    yield Take("hour", "house1", 0, settings, samples, list(switchings), [])


PRESETS: dict[str, Callable[[SimulatedSettings, float], Iterator[Take]]] = {
    "small": Campaign({"combinations": ("kettle+fan", "fan+laptop")}, days=5, alone_s=2.5, together_s=2.5),
    "demo": Campaign(
        {
            "kitchen": ("fridge+kettle", "fridge+television", "kettle+hair_dryer", "fridge+fan+television"),
            "study": ("fan+laptop", "television+laptop", "hair_dryer+fan", "fridge+fan+laptop"),
        },
        days=6,
        alone_s=5,
        together_s=6,
    ),
    "hour": _hour,
    "corpus15": Campaign(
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
