"""The simulator's appliances as data: the parts that units are made of, and what each state runs."""

from typing import Annotated, Literal, Self

from pydantic import Field, StringConstraints, model_validator

from .documents import Document, Model

# These three characters separate the names in `fan#2:speed_1+kettle`.
Word = Annotated[str, StringConstraints(strip_whitespace=True, max_length=200, pattern=r"^[^+#:]+$")]
Level = Annotated[float, Field(gt=0, le=10)] | Literal["half_wave"]
Seconds = Annotated[float, Field(ge=1, le=1e6)]


class _Part(Model):
    """Values are for 220 V. On another grid, impedances are scaled so that the watts stay the same."""

    power_w: float = Field(ge=0.01, le=50_000)
    inrush: float = Field(default=1.0, ge=0, le=20)
    """The current at switch-on over the settled one; under 1 is a soft start."""
    settle_s: float = Field(default=0.3, ge=0.01, le=3600)
    wander: float = Field(default=0.003, ge=0, le=0.5)
    """The fraction by which the load strays, at most, over seconds."""
    capacitor_uf: float = Field(default=0.0, ge=0, le=1000)
    """Across the mains: an interference filter or a motor's capacitor."""
    three_phase: bool = False
    """Whether it spreads over three phases where the grid has them."""


class Element(_Part):
    """A resistance. At the level `half_wave`, a diode is in series."""

    kind: Literal["element"]


class Motor(_Part):
    """A winding on iron that saturates."""

    kind: Literal["motor"]
    power_factor: float = Field(default=0.8, ge=0.05, le=1)
    """Of the winding's fundamental."""
    third_harmonic: float = Field(default=0.05, ge=0, le=0.2)
    """Over the fundamental, at the nominal voltage."""


class Rectifier(_Part):
    """A diode bridge that charges a capacitor, from which a converter takes constant power."""

    kind: Literal["rectifier"]
    reservoir_uf: float = Field(ge=0.1, le=10_000)
    resistance_ohm: float = Field(default=5.0, ge=0.1, le=1000)
    choke_mh: float = Field(default=0.5, ge=0, le=1000)


class CorrectedRectifier(_Part):
    """A boost stage with power-factor correction: constant power, with current in step with the voltage."""

    kind: Literal["pfc"]
    dead_band: float = Field(default=0.03, ge=0, le=0.8)
    """No current flows while the voltage is under this fraction of its peak."""


Part = Annotated[Element | Motor | Rectifier | CorrectedRectifier, Field(discriminator="kind")]


class Thermostat(Model):
    """Ends a state after about `run_s`. With neither other setting the unit stays off, as a kettle does."""

    run_s: Seconds
    rest_s: Seconds | None = None
    """The state resumes after about this long."""
    then: Word | None = None
    """The state that follows at once."""


class Design(Model):
    """A type of appliance."""

    states: dict[Word, dict[Word, Level]] = Field(min_length=1)
    """For each state, the most usual first: the parts that run, each with its share of `power_w`."""
    thermostats: dict[Word, Thermostat] = Field(default_factory=dict)
    """By state."""
    units: dict[Word, dict[Word, Part]] = Field(default_factory=dict)
    """For each unit, its parts by name."""
    mode_of: Word | None = None
    """Instead of units of its own: the type whose units these are. A unit is in one mode at a time."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if bool(self.units) == bool(self.mode_of):
            raise ValueError("give either units or mode_of")
        if not any(self.states.values()):
            raise ValueError("no state runs a part; name one, as in on = { element = 1 }")
        for state, thermostat in self.thermostats.items():
            if unknown := {state, thermostat.then or state} - self.states.keys():
                raise ValueError(f"a thermostat names the state '{min(unknown)}'; add that to states")
            if thermostat.then and thermostat.rest_s:
                raise ValueError(f"the thermostat of '{state}' has both then and rest_s; keep one")
        return self


class Catalogue(Document):
    """A TOML file of appliances for the simulator."""

    appliances: dict[Word, Design] = Field(min_length=1)

    @model_validator(mode="after")
    def _states_have_their_parts(self) -> Self:
        for name, design in self.appliances.items():
            owner = self.appliances.get(design.mode_of or name)
            if owner is None or not owner.units:
                raise ValueError(f"'{name}' is a mode of '{design.mode_of}', which has no units here; add them")
            for unit, parts in owner.units.items():
                for state, levels in design.states.items():
                    for part, level in levels.items():
                        if part not in parts:
                            raise ValueError(f"{name}#{unit} lacks the part '{part}' that '{state}' runs; add it")
                        if level == "half_wave" and parts[part].kind != "element":
                            raise ValueError(f"'{part}' of {name}#{unit} is no element, so give it a number as level")
        return self
