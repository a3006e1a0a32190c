"""Which of several recordings of one signal is the original, and the house and day that they share."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from ....schemas import Lab
from ....schemas.set_info import SetSource
from ...splits.group_names import same_names
from ...splits.stored_splits import remembered_names

if TYPE_CHECKING:
    from ..survey import RecordingSurvey


def originals_first(lab: Lab, sources: Sequence["RecordingSurvey"]) -> list[int]:
    """Return the recordings' numbers, ordered so that a copy comes after its original.

    One that an earlier build knew stays the original, so that a new copy moves nothing. File managers and
    people give a copy a longer name.
    """
    remembered = remembered_names(lab)

    def doubts(number: int) -> tuple[int, ...]:
        source = sources[number]
        reviewed_s = sum(part.end - part.start for part in source.reviewed_parts) / source.sample_rate_hz
        is_new = (source.id, source.name) not in remembered
        undescribed = not source.house, not source.day
        return bool(source.copy_of), not reviewed_s, is_new, *undescribed, -round(reviewed_s), len(source.name)

    return sorted(range(len(sources)), key=doubts)


def identify_sources(lab: Lab, sources: Sequence["RecordingSurvey"]) -> tuple["RecordingSurvey", ...]:
    """Spell each house and day one way, and give a replay or a copied file those of its original."""
    files = defaultdict[str, list[int]](list)
    for number in originals_first(lab, sources):
        files[sources[number].id].append(number)
    by_id = {id_: sources[numbers[0]] for id_, numbers in files.items()}
    originals = [by_id.get(source.origin) or by_id[source.id] for source in sources]
    houses = same_names([original.house for original in originals], "house")
    days = same_names([original.day for original in originals], "day")
    return tuple(
        replace(
            source,
            copy_of="" if original is source else original.name,
            house=houses[original.house],
            day=days[original.day],
        )
        for source, original in zip(sources, originals, strict=True)
    )


def tie_copies(sources: Sequence[SetSource], original_of: Mapping[int, int]) -> tuple[SetSource, ...]:
    """Make recordings copies of others, by number, and give each original and its copies one house and day.

    Those are the original's, or where it has none, the first that a copy has.
    """
    parents = {source.name: source.copy_of for source in sources if source.copy_of}

    def root(name: str) -> str:
        while name in parents:
            name = parents[name]
        return name

    for numbers in original_of.items():
        copy, original = (root(sources[number].name) for number in numbers)
        if copy != original:
            parents[copy] = original
    places = defaultdict[str, dict[str, str]](dict)
    for source in sorted(sources, key=lambda source: source.name in parents):
        known = places[root(source.name)]
        known |= {field: known.get(field) or getattr(source, field) for field in ("house", "day")}
    return tuple(
        source.replace(copy_of=root(source.name) if source.name in parents else "", **places[root(source.name)])
        for source in sources
    )
