"""Finding simulated appliances by the names that people write."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path

from ...schemas import InputError, Load
from ...schemas.appliances import normalize_name
from ...schemas.load_names import named_loads
from ...schemas.simulator_catalogue import Catalogue, Design, Part

BUILT_IN = Path(__file__).with_name("appliances.toml")


@cache
def _built_in() -> Catalogue:
    return Catalogue.load(BUILT_IN)


class Designs:
    """The built-in types, joined by those of a user's file. Names match in any letter case."""

    def __init__(self, path: Path | None = None) -> None:
        self.by_name: dict[str, Design] = _built_in().appliances
        if path:
            joined = self.by_name | Catalogue.load(path).appliances
            self.by_name = Catalogue.checked({"appliances": joined}, path).appliances

    def device(self, load: Load) -> Load:
        """Return the physical unit, which the modes of an air conditioner share."""
        return Load(self.by_name[load.appliance].mode_of or load.appliance, load.unit)

    def parts(self, load: Load) -> dict[str, Part]:
        return self._units(load.appliance)[load.unit]

    def nth_unit(self, appliance: str, number: int) -> Load:
        """Count from 0, and start again where the type has no more units."""
        names = list(self._units(appliance))
        return Load(appliance, names[number % len(names)])

    def find_unit(self, load: Load) -> Load:
        """Return the load's type and unit as the catalogue spells them, without its state."""
        appliance = _match(load.appliance, self.by_name, "appliance")
        return Load(appliance, _match(load.unit, self._units(appliance), f"{appliance} unit"))

    def find(self, load: Load) -> Load:
        unit = self.find_unit(load)
        return unit._replace(state=_match(load.state, self.by_name[unit.appliance].states, f"{unit.appliance} state"))

    def parse_units(self, texts: Iterable[str]) -> list[Load]:
        return [self.find_unit(load) for text in texts for load in named_loads(text)]

    def loads(self, unit: Load) -> list[Load]:
        return [unit._replace(state=state) for state in self.by_name[unit.appliance].states]

    def working_loads(self, unit: Load) -> list[Load]:
        """Return the unit in each state that draws current."""
        return [load for load in self.loads(unit) if self.by_name[unit.appliance].states[load.state]]

    def _units(self, appliance: str) -> dict[str, dict[str, Part]]:
        return self.by_name[self.by_name[appliance].mode_of or appliance].units


def _match(name: str, known: Iterable[str], what: str) -> str:
    spellings = {normalize_name(spelling): spelling for spelling in known}
    if normalize_name(name) not in spellings:
        raise InputError(
            f"The simulator has no {what} '{name}'; use one it has ({', '.join(spellings.values())}) "
            "or add it in a catalogue file."
        )
    return spellings[normalize_name(name)]
