"""run.json: how a model was trained, and what it scored."""

from typing import Literal

from pydantic import Field

from .documents import Model

Task = Literal["multi-label", "single-label", "status"]
"""Any appliances at once, exactly one, or a sequence of on and off for each."""


class TrainingSettings(Model):
    """What the training loop reads. A model adds its own fields in a subclass."""

    epochs: int | None = Field(default=None, ge=1, le=1_000_000)
    """Left out, as many as it takes to show the network `sample_budget` samples, within the next two limits."""
    sample_budget: int = Field(default=50_000, ge=1)
    min_epochs: int = Field(default=2, ge=1)
    max_epochs: int = Field(default=100, ge=1)
    batch_size: int = Field(default=32, ge=2, le=65_536)
    optimiser: Literal["adam", "sgd"] = "adam"
    """Adam has decoupled weight decay; SGD has Nesterov momentum of 0.9."""
    learning_rate: float = Field(default=1e-3, gt=0)
    weight_decay: float = Field(default=0.0, ge=0)
    schedule: Literal["constant", "cosine", "step"] = "constant"
    """`cosine` warms up and falls to zero at the last epoch or the time limit; `step` reads the next two."""
    step_epochs: int = Field(default=3, ge=1)
    step_factor: float = Field(default=0.9, gt=0, le=1)
    clip_norm: float | None = Field(default=None, gt=0)
    patience: int | None = Field(default=None, ge=1)
    """Stop after this many epochs without a better validation score, but not before half the training is done."""
    time_limit_s: float | None = Field(default=None, gt=0)
    """Stop after this much training. With `epochs` left out, train for just this long."""
