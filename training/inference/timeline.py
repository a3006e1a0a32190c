"""What `predict` finds."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Period:
    """A time in which one appliance is taken to be on. Seconds count from the first sample, without gaps."""

    appliance: str
    start_s: float
    end_s: float
    mean_w: float
    energy_wh: float
    confidence: float
    """The model's mean probability."""


@dataclass(frozen=True)
class Timeline:
    recording: str
    simulated: bool
    """Whether the recording or the run's training data is."""
    periods: tuple[Period, ...]
    energy_wh: dict[str, float]
    """Estimates, by appliance."""
    measured_wh: float
    """All that the mains drew in the time that could be judged."""
    judged_s: float
    duration_s: float
