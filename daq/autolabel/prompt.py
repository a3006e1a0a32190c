"""What a guided run shows."""

from ...schemas import Model


class Prompt(Model):
    """What a guided run tells its operator now."""

    text: str
    """Such as 'Switch on kettle', or 'Hold: kettle'."""
    act: bool
    """Whether the operator has something to do, as opposed to waiting."""
    seconds_left: float | None
    """The countdown; None while the run waits for as long as it takes."""
    upcoming: str
    """The next prompt's text."""
    scenario: str
    takes_done: int
    """Of the whole campaign, earlier days included."""
    takes: int
    bench_s_left: float
