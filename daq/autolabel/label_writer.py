"""The recorder's own part of a labels file, which a person may be editing at the same time."""

from contextlib import suppress
from dataclasses import dataclass, fields
from typing import Self

from ...schemas import ConflictError, Label, Labels, NamedSpan, Span, subtract_spans


@dataclass(frozen=True)
class LabelWriter:
    labels: tuple[Label, ...] = ()
    """Those of units that are still on reach as far as is known."""
    reviewed: tuple[Span, ...] = ()
    scenarios: tuple[NamedSpan, ...] = ()
    flags: tuple[NamedSpan, ...] = ()
    on: tuple[tuple[str, str], ...] = ()
    """The unit and state ids of what is on now."""

    def __add__(self, other: Self) -> Self:
        return type(self)(*(getattr(self, field.name) + getattr(other, field.name) for field in fields(self)))

    @property
    def trusted(self) -> tuple[Span, ...]:
        return subtract_spans(self.reviewed, [(flag.start, flag.end) for flag in self.flags])


def rewrite(labels: Labels, old: LabelWriter, new: LabelWriter) -> Labels:
    """Apply what has changed from `old` to `new`. Where a person's edit is in the way, it stays."""
    for label in set(old.labels) - set(new.labels):
        with suppress(ConflictError):
            labels = labels.edited(remove=[label])
    refused = []
    for label in set(new.labels) - set(old.labels):
        try:
            labels = labels.edited(add=[label])
        except ConflictError:
            refused.append((label.start, label.end))
    # A person may have reviewed a take before it went wrong.
    flagged = [(flag.start, flag.end) for flag in set(new.flags) - set(old.flags)]
    kept = subtract_spans(labels.reviewed, [*subtract_spans(old.trusted, new.trusted), *flagged])
    return labels.replace(
        reviewed=kept + subtract_spans(new.trusted, [*old.trusted, *refused]),
        scenarios=_patched(labels.scenarios, old.scenarios, new.scenarios),
        flags=_patched(labels.flags, old.flags, new.flags),
    )


def _patched(
    spans: tuple[NamedSpan, ...], old: tuple[NamedSpan, ...], new: tuple[NamedSpan, ...]
) -> tuple[NamedSpan, ...]:
    gone, added = set(old) - set(new), set(new) - set(old)
    return (*(span for span in spans if span not in gone), *(span for span in new if span in added))
