"""The part of a recipe that turns power readings into sequences of on and off."""

from pydantic import Field

from .appliances import Name
from .documents import Model

DEFAULT_STEP_S = 60.0
STEPS = 480
"""The length of a sample's targets."""
MARGIN_STEPS = 15
"""What the published network reads on each side of its targets."""


class StatusRule(Model):
    """When a sub-metered appliance counts as on. Predictions go through the same two durations."""

    on_w: float | None = Field(default=None, ge=0)
    """On is above this. Left out, it lies a little above the standby power of each house's own appliance."""
    max_w: float | None = Field(default=None, gt=0)
    """Higher readings are clipped. Left out, none is, and a meter's glitches count as missing readings."""
    min_off_s: float = Field(default=0.0, ge=0, le=1e6)
    """First, pauses no longer than this are bridged."""
    min_on_s: float = Field(default=0.0, ge=0, le=1e6)
    """Then runs no longer than this are removed."""


# A dishwasher dries for up to half an hour at no power, and no wash programme is as short as five minutes.
DEFAULT_RULES = {
    "fridge": StatusRule(min_off_s=60, min_on_s=60),
    "dishwasher": StatusRule(min_off_s=1800, min_on_s=300),
    "washing_machine": StatusRule(min_off_s=180, min_on_s=300),
    "microwave": StatusRule(min_off_s=30),
}

# The first three are TPNILM's, and the others BERT4NILM's.
PUBLISHED_RULES = {
    "fridge": StatusRule(on_w=50, max_w=300, min_off_s=60, min_on_s=60),
    "dishwasher": StatusRule(on_w=10, max_w=2500, min_off_s=1800, min_on_s=1800),
    "washing_machine": StatusRule(on_w=20, max_w=2500, min_off_s=180, min_on_s=1800),
    "kettle": StatusRule(on_w=2000, max_w=3100, min_off_s=0, min_on_s=12),
    "microwave": StatusRule(on_w=200, max_w=3000, min_off_s=30, min_on_s=12),
}
PUBLISHED_OTHER_RULE = StatusRule(on_w=10, max_w=10_000)
PUBLISHED_MAX_AGGREGATE_W, PUBLISHED_FLOOR_W = 10_000.0, 10.0


class LowRate(Model):
    """Read only by recipes of kind `low-rate`."""

    published: bool = False
    """Start from the paper's thresholds, caps and durations, which fit the appliances of UK-DALE."""
    step_s: float | None = Field(default=None, ge=0.05, le=86_400)
    """Left out, a minute; but no finer than the readings, and finer for waveform recordings too short for it."""
    context_steps: int = Field(default=255, ge=MARGIN_STEPS, le=STEPS)
    """How much aggregate power a sample holds on each side of its targets."""
    max_aggregate_w: float | None = Field(default=None, gt=0)
    """Higher readings of a power meter are clipped. Left out, none is, and glitches count as missing readings."""
    floor_w: float | None = Field(default=None, ge=0)
    """A sub-meter's readings below this count as nothing."""
    rules: dict[Name, StatusRule] = {}
    """By class. What is left out is the default for that appliance, or if `published` the paper's."""
    on_power_w: dict[Name, float] = {}
    """By class, the mean power while on, which turns status into watts. A build measures it on its training split."""

    @property
    def chosen_step_s(self) -> float:
        """Of a set's recipe, in which the build has filled it in."""
        return self.step_s or DEFAULT_STEP_S
