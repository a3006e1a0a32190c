"""How long jobs report to whoever waits for them."""

from collections.abc import Callable

Progress = Callable[[str, float, float], None]
"""Called with a stage's name, the amount done and the total. It cancels the job by raising."""


def silent(stage: str, done: float, total: float) -> None:
    """The `Progress` that shows nothing."""
