"""Which recordings are known to be of different houses. A file's name does not tell."""

import re
from collections.abc import Collection, Sequence
from itertools import combinations
from pathlib import Path

from .....daq import Recording
from .....schemas.set_info import SetSource

_NUMBERED_HOUSE = re.compile(r"(house|home|building)[-_ ]?\d{1,3}$", re.IGNORECASE)


def is_named_after_file(recording: Recording) -> bool:
    """Say whether the house is only the imported file's name, which is what early imports stored."""
    source, house = recording.header.source, recording.labels.house
    file, settings = Path(str(source.get("file", "")).removesuffix(".gz")), source.get("settings")
    is_stated = not isinstance(settings, dict) or "house" in settings or _NUMBERED_HOUSE.search(house)
    return bool(file.suffix) and house == file.stem and not is_stated


def forget_file_names(
    sources: Sequence[SetSource], named_after_file: Sequence[bool], stated: Collection[str]
) -> tuple[SetSource, ...]:
    """Take away the houses that are only files' names, unless the files all cover the same time."""
    originals = [(source, named) for source, named in zip(sources, named_after_file, strict=True) if not source.copy_of]
    guessed = {source.house for source, _ in originals} - {source.house for source, named in originals if not named}
    guessed -= set(stated)
    spans_s = [source.span_s for source, _ in originals if source.house in guessed]
    if all(_mostly_overlap(*pair) for pair in combinations(spans_s, 2)):
        return tuple(sources)
    return tuple(source.replace(house="") if source.house in guessed else source for source in sources)


def _mostly_overlap(first: tuple[float, float] | None, second: tuple[float, float] | None) -> bool:
    if not (first and second):
        return False
    common_s = min(first[1], second[1]) - max(first[0], second[0])
    return 2 * common_s > min(first[1] - first[0], second[1] - second[0])
