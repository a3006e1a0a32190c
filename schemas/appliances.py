"""A lab's appliances: types, their physical units and their states."""

import re
from collections.abc import Collection, Iterable, Iterator
from itertools import count
from typing import Annotated, Any, NamedTuple, Self
from unicodedata import normalize

from pydantic import Field, StringConstraints, model_validator

from .documents import Model
from .errors import InputError

Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]

BLANKS = ("-", "--", "—", "?", "n/a", "#n/a", "nan", "null")
"""What people and spreadsheets write in a cell that says nothing."""
_IDLE = re.compile(
    "(all|everything)?off|idle|none|nothing(on)?|no(loads?|appliances?|devices?)|unloaded|empty|background|baseline"
    "|无|无负载|空载|空闲|关|关闭"
)
# A single letter beside & or / belongs to a name, as in B&O and A/C.
_LIST = re.compile(r"[,;，；、|\n]|\s(and|plus|[&/])\s|\w\w\s*(&+|和)\s*\w\w")
_SLASHED = re.compile(r"[^\W\d]{2}\s*/\s*(?!dc)[^\W\d]{2}")
_SAYS_OFF = re.compile(r"[\s_(]off\)?$")
_FULL_WIDTH = str.maketrans("＋＃：", "+#:")  # As a Chinese keyboard types them.


def folded(name: str) -> str:
    """Return what is equal for two spellings of one name: letter case, and accents as macOS stores them."""
    return normalize("NFC", name).casefold()


class State(Model):
    """One way of being on, such as a fan's speed. Off is no state: it is the absence of a label."""

    id: Name
    """Permanent; labels refer to it."""
    name: Name

    @model_validator(mode="after")
    def _is_on(self) -> Self:
        if folded(self.name) == "off":
            raise ValueError("'off' is no state, since a label says that something is on; leave it out")
        return self


class Unit(Model):
    """One physical device."""

    id: Name
    """Permanent and unique in the lab; labels refer to it."""
    name: Name
    make: str = ""
    model: str = ""
    rating_w: float | None = Field(default=None, gt=0)
    notes: str = ""


class Appliance(Model):
    """A type of appliance, which is what models learn to recognise."""

    name: Name
    states: tuple[State, ...] = Field(min_length=1)
    units: tuple[Unit, ...] = Field(min_length=1)

    @model_validator(mode="before")
    @classmethod
    def _complete(cls, data: Any) -> Any:
        """Let a name alone stand for an appliance with one unit and the state `on`."""
        if isinstance(data, dict) and "name" in data:
            unit = {"id": f"{data['name']}#1", "name": "1"}
            return {"states": [{"id": "on", "name": "on"}], "units": [unit]} | data
        return data

    @model_validator(mode="after")
    def _distinct(self) -> Self:
        require_distinct((state.id for state in self.states), "state id")
        require_distinct((folded(state.name) for state in self.states), "state")
        require_distinct((folded(unit.name) for unit in self.units), "unit")
        return self


class Load(NamedTuple):
    """A unit in a state, by name, as people write it: `fan#2:speed_1`."""

    appliance: str
    unit: str = "1"
    state: str = "on"

    def __str__(self) -> str:
        unit = "" if self.unit == "1" else f"#{self.unit}"
        state = "" if self.state == "on" else f":{self.state}"
        return self.appliance + unit + state


def parse_loads(text: str, default_state: str = "on", known: Collection[str] = ()) -> tuple[Load, ...]:
    """Read all that is on from `fan#2:speed_1+kettle`. Words for idle, and appliances that are `off`, are nothing.

    A name that may be a list of appliances is refused. `known` are the lab's own names, which are no lists.
    """
    loads = []
    for part in text.translate(_FULL_WIDTH).split("+"):
        device, _, state = (piece.strip() for piece in part.partition(":"))
        appliance, _, unit = (piece.strip() for piece in device.partition("#"))
        load = Load(appliance, unit or "1", state or default_state)
        spelling = normalize("NFKC", appliance).casefold()
        if _IDLE.fullmatch(re.sub(r"[\W_]", "", spelling)):
            continue
        if not appliance or spelling in BLANKS:
            raise InputError(f"'{text:.60}' lacks an appliance's name; write it like fan#2:speed_1+kettle, or none.")
        new_name = "" if folded(appliance) in map(folded, known) else spelling
        if _SLASHED.search(new_name) or any(map(_LIST.search, (new_name, folded(unit), folded(state)))):
            raise InputError(
                f"'{text:.60}' looks like a list; join appliances with +, as in kettle+laptop, "
                "and the words of one name with _, as in washer_dryer."
            )
        if _SAYS_OFF.search(new_name):
            raise InputError(f"'{text:.60}' names something that is off; name only what is on, or write none.")
        if folded(load.state) != "off":
            loads.append(load)
    return tuple(loads)


def numbered(name: str) -> Iterator[str]:
    """Yield `name`, then `name_2`, `name_3` and so on."""
    yield name
    yield from (f"{name}_{number}" for number in count(2))


def fresh_id(wanted: str, taken: Collection[str]) -> str:
    return next(candidate for candidate in numbered(wanted) if candidate not in taken)


def require_distinct(values: Iterable[str], what: str) -> None:
    """For validators: raise `ValueError` at the first repeated value."""
    seen = set()
    for value in values:
        if value in seen:
            raise ValueError(f"the {what} '{value}' occurs twice; give each its own")
        seen.add(value)
