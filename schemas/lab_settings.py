"""lab.toml: the grid and the appliances."""

from collections.abc import Iterable
from typing import Literal, Self, TypeVar

from pydantic import Field, model_validator

from .appliances import Appliance, Load, State, Unit, fresh_id, normalize_name, require_distinct
from .documents import Document, Model
from .errors import InputError
from .labels import Ids

Named = TypeVar("Named", Appliance, Unit, State)


class Grid(Model):
    """Nominal values. The true frequency is always measured."""

    voltage_v: float = Field(default=220.0, gt=0, le=1e6)
    frequency_hz: float = Field(default=50.0, ge=45, le=65)
    phases: Literal[1, 3] = 1


class LabSettings(Document):
    """The contents of lab.toml."""

    notes: str = ""
    licence: str = ""
    citation: str = ""
    grid: Grid = Grid()
    appliances: tuple[Appliance, ...] = ()

    @model_validator(mode="after")
    def _distinct(self) -> Self:
        require_distinct((normalize_name(appliance.name) for appliance in self.appliances), "appliance")
        require_distinct(self._unit_ids(), "unit id")
        return self

    @property
    def loads(self) -> list[Load]:
        """Every unit in every state."""
        return [
            Load(appliance.name, unit.name, state.name)
            for appliance in self.appliances
            for unit in appliance.units
            for state in appliance.states
        ]

    def load_of(self, unit_id: str, state_id: str) -> Load:
        """Return today's names for a label's ids."""
        for appliance in self.appliances:
            for unit in appliance.units:
                if unit.id == unit_id:
                    for state in appliance.states:
                        if state.id == state_id:
                            return Load(appliance.name, unit.name, state.name)
        raise InputError(
            f"lab.toml has no appliance with unit id '{unit_id}' and state id '{state_id}', "
            "which a label uses; add it there or delete the label."
        )

    def ids_of(self, load: Load) -> Ids:
        """Return the unit's and the state's id. Names match in any letter case."""
        appliance = _require(self.appliances, load.appliance, "appliance")
        unit = _require(appliance.units, load.unit, f"{appliance.name} unit")
        return unit.id, _require(appliance.states, load.state, f"{appliance.name} state").id

    def including(self, loads: Iterable[Load]) -> Self:
        """Return settings that know these appliances, units and states, adding only what is new."""
        appliances = {normalize_name(appliance.name): appliance for appliance in self.appliances}
        unit_ids = set(self._unit_ids())
        for load in dict.fromkeys(loads):
            known = appliances.get(normalize_name(load.appliance))
            has_unit, has_state = known and _find(known.units, load.unit), known and _find(known.states, load.state)
            if has_unit and has_state:
                continue
            fields = known.model_dump() if known else {"name": load.appliance, "units": (), "states": ()}
            if not has_unit:
                unit_ids.add(unit_id := fresh_id(f"{load.appliance}#{load.unit}", unit_ids))
                fields["units"] += ({"id": unit_id, "name": load.unit},)
            if not has_state:
                state_id = fresh_id(load.state, [state["id"] for state in fields["states"]])
                fields["states"] += ({"id": state_id, "name": load.state},)
            appliances[normalize_name(load.appliance)] = Appliance.checked(fields, f"{load!s:.60}")
        grown = tuple(appliances.values())
        return self if grown == self.appliances else self.replace(appliances=grown)

    def _unit_ids(self) -> list[str]:
        return [unit.id for appliance in self.appliances for unit in appliance.units]


def _find(items: Iterable[Named], name: str) -> Named | None:
    return next((item for item in items if normalize_name(item.name) == normalize_name(name)), None)


def _require(items: tuple[Named, ...], name: str, what: str) -> Named:
    found = _find(items, name)
    if found is None:
        known = ", ".join(item.name for item in items) or "none yet"
        raise InputError(f"lab.toml has no {what} '{name}'; add it, or use one it has ({known}).")
    return found
