"""What is on right now, in a recording that is still growing."""

import numpy as np

from ...daq import Recording
from ...dataset.kinds import KINDS
from ...dataset.streaming import WindowStream
from ...schemas import InputError
from ..runs.run import Run
from .energy import active_power_w, unless_idle

_NEWEST_CYCLES = 4


class LiveReader:
    """Says what is on in a recording that is still growing.

    It reads only the newest few cycles, because waiting for a whole window would be most of the delay.

    Parameters
    ----------
    run : Run
        Trained on windows.
    recording : Recording
    """

    def __init__(self, run: Run, recording: Recording) -> None:
        built = run.info.dataset
        if not KINDS[built.kind].is_multi_label:
            raise InputError(f"{run.path} was trained on {built.kind}; choose a run trained on windows.")
        self._run, self._recording = run, recording
        self._cycles = min(built.cycles, _NEWEST_CYCLES)
        self._stream = WindowStream(recording, built.recipe.replace(cycles=self._cycles))

    def __repr__(self) -> str:
        return f"<LiveReader of '{self._recording.name}' with the run '{self._run.path.name}'>"

    def poll(self) -> dict[str, float] | None:
        """Return each class that is on with its probability, or None if there are no new cycles."""
        recording, run = self._recording, self._run
        recording.refresh()
        reach = int((self._cycles + 1.1) / run.info.dataset.frequency_hz * recording.sample_rate_hz)
        self._stream.position = max(self._stream.position, recording.samples - reach)
        blocks = list(self._stream.advance())
        if not blocks:
            return None
        repeated = np.arange(run.info.dataset.cycles) % self._cycles
        voltage, current = blocks[-1].voltage[-1:, :, repeated], blocks[-1].current[-1:, :, repeated]
        probabilities = run(voltage, current)
        decisions = run.decisions(probabilities, run.info.dataset)
        on = unless_idle(decisions, run.task, active_power_w(voltage, current))[0]
        return {run.info.classes[number]: float(probabilities[0, number]) for number in np.flatnonzero(on)}
