"""What `predict` finds."""

from dataclasses import dataclass

from ...schemas.wording import counted


@dataclass(frozen=True)
class Period:
    """A time in which one appliance is predicted to be on. Seconds count from the first sample, without gaps."""

    appliance: str
    start_s: float
    end_s: float
    mean_w: float
    energy_wh: float
    confidence: float
    """The model's mean probability."""


@dataclass(frozen=True)
class Timeline:
    """The periods in which each appliance was on in one recording, and their energy."""

    recording: str
    simulated: bool
    """Whether the recording or the run's training data is simulated."""
    periods: tuple[Period, ...]
    energy_wh: dict[str, float]
    """Estimates, by appliance."""
    measured_wh: float
    """All that the mains drew in the time that could be judged."""
    judged_s: float
    duration_s: float

    def __repr__(self) -> str:
        name, periods = self.recording + " (simulated)" * self.simulated, counted(len(self.periods), "period")
        return f"<Timeline of {name}: {periods} in {self.judged_s:,.1f} s, {self.measured_wh:,.3f} Wh measured>"
