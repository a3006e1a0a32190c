"""Which way round each recording's current clamps were."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...daq import Recording, find_mains, iter_cycles
from ...daq.dsp.cycles import STATED_DIRECTIONS
from ...schemas import InputError, Lab, Progress, StrPath, is_lab, silent
from ...schemas.appliances import normalize_name

Signs = tuple[int, ...]
"""For each phase, what the current is multiplied by: 1, or -1 for a reversed clamp."""

_BLOCK_S = 10.0
_MAX_BLOCKS = 60
_DECISIVE_W = 50.0


class ClampEvidence(NamedTuple):
    """What one recording says of its clamps, and whom it follows where it says nothing."""

    directions: tuple[int, ...]
    """Like `Signs`, with 0 where it cannot be decided."""
    day: tuple[str, str]
    rig: str


def clamp_evidence(path: Path) -> ClampEvidence:
    """Read as little of a recording as decides its clamps."""
    with Recording(path) as recording:
        labels, mains = recording.labels, find_mains(recording.channels)
        wiring = [(channel.name, channel.quantity, channel.factor) for channel in recording.header.channels]
        phases = len(mains.current) if mains else 0
        stated = STATED_DIRECTIONS[labels.polarity]
        directions = (stated,) * phases if stated or not phases else _measured_directions(recording, phases)
        return ClampEvidence(directions, (normalize_name(labels.house), normalize_name(labels.day)), repr(wiring))


def decide_signs(evidence: Sequence[ClampEvidence]) -> list[Signs]:
    """Let each undecidable clamp follow most of its rig's on the same day, else most of its rig's."""
    votes: defaultdict[tuple[object, ...], int] = defaultdict(int)
    for directions, day, rig in evidence:
        for phase, direction in enumerate(directions):
            votes[rig, phase, day] += direction
            votes[rig, phase] += direction
    return [
        tuple(
            -1 if (direction or votes[rig, phase, day] or votes[rig, phase]) < 0 else 1
            for phase, direction in enumerate(directions)
        )
        for directions, day, rig in evidence
    ]


def clamp_signs(lab: StrPath, progress: Progress = silent) -> dict[str, Signs]:
    """Return the signs of every recording that can be read, by name, as a build applies them."""
    paths, evidence = Lab(lab).recording_paths(), {}
    for done, path in enumerate(paths):
        progress("Checking clamps", done, len(paths))
        with suppress(InputError):
            evidence[path.stem] = clamp_evidence(path)
    return dict(zip(evidence, decide_signs(list(evidence.values())), strict=True))


def recording_signs(path: StrPath, progress: Progress = silent) -> Signs:
    """Return one recording's signs. The rest of its lab is read only if it cannot decide them itself."""
    path = Path(path)
    evidence, root = clamp_evidence(path), path.absolute().parent.parent
    if 0 in evidence.directions and is_lab(root):
        return clamp_signs(root, progress).get(path.stem) or decide_signs([evidence])[0]
    return decide_signs([evidence])[0]


@np.errstate(invalid="ignore", over="ignore")
def _measured_directions(recording: Recording, phases: int) -> tuple[int, ...]:
    """Trust the block with the largest load, of blocks spread over the recording."""
    length = int(_BLOCK_S * recording.sample_rate_hz) + 1
    directions, strongest_w = np.zeros(phases, int), np.zeros(phases)
    for start in range(0, recording.samples, max(length, recording.samples // _MAX_BLOCKS)):
        for cycles in iter_cycles(recording, start, start + length):
            voted = cycles.clamp_directions()
            power_w = np.nan_to_num(cycles.active_w * voted).mean(0)
            directions = np.where(power_w > strongest_w, voted, directions)
            strongest_w = np.maximum(power_w, strongest_w)
            if (strongest_w > _DECISIVE_W).all():
                return tuple(directions.tolist())
    return tuple(directions.tolist())
