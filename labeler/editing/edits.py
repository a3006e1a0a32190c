"""Changes to a recording's labels, and the history that undoes and redoes them."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from operator import attrgetter

from ...schemas import ConflictError, Ids, InputError, Label, Labels, NamedSpan, Span, merge_spans, subtract_spans

Annotation = Label | NamedSpan
"""What a person draws: a label or a scenario."""


@dataclass(frozen=True)
class Edit:
    """It names only what it changes, so it applies on top of whatever another window has saved."""

    name: str
    add: tuple[Annotation, ...] = ()
    remove: tuple[Annotation, ...] = ()
    review: tuple[Span, ...] = ()
    unreview: tuple[Span, ...] = ()
    flag: tuple[NamedSpan, ...] = ()
    unflag: tuple[NamedSpan, ...] = ()
    details: Mapping[str, tuple[str, str]] = field(default_factory=dict)
    """The old and the new value of fields such as `house`."""

    def __bool__(self) -> bool:
        return bool(set(self.add) != set(self.remove) or self.review or self.unreview or self.unflag or self.details)

    def inverse(self) -> "Edit":
        details = {name: (new, old) for name, (old, new) in self.details.items()}
        return Edit(self.name, self.remove, self.add, self.unreview, self.review, self.unflag, self.flag, details)

    def applied_to(self, labels: Labels) -> Labels:
        """Raises `ConflictError` if the result is impossible, or what it changes was changed elsewhere."""
        changes: dict[str, object] = {
            "scenarios": _exchanged(labels.scenarios, _scenarios(self.remove), _scenarios(self.add)),
            "flags": _exchanged(labels.flags, self.unflag, self.flag),
        }
        if self.review or self.unreview:
            changes["reviewed"] = merge_spans([*subtract_spans(labels.reviewed, self.unreview), *self.review])
        for name, (old, new) in self.details.items():
            if getattr(labels, name) != old:
                raise ConflictError(f"The {name} was changed elsewhere; look at it again.")
            changes[name] = new
        return labels.edited(add=_labels(self.add), remove=_labels(self.remove)).model_copy(update=changes)


def moved(annotations: Collection[Annotation], by: int, samples: int) -> Edit:
    """Shift annotations together, as far as the recording's `samples` allow."""
    by = max(
        min(by, samples - max(annotation.end for annotation in annotations)),
        -min(annotation.start for annotation in annotations),
    )
    return _replacing(
        "Move",
        annotations,
        (replace(annotation, start=annotation.start + by, end=annotation.end + by) for annotation in annotations),
    )


def resized(annotations: Collection[Annotation], edge: str, sample: int) -> Edit:
    """Put the `start` or the `end` of each annotation at `sample`."""
    return _replacing("Resize", annotations, (replace(annotation, **{edge: sample}) for annotation in annotations))


def split(annotations: Collection[Annotation], sample: int) -> Edit:
    cut = [annotation for annotation in annotations if annotation.start < sample < annotation.end]
    if not cut:
        raise InputError("The cursor is not inside a selected label; click where it should be split.")
    halves = (
        half for annotation in cut for half in (replace(annotation, end=sample), replace(annotation, start=sample))
    )
    return _replacing("Split", cut, halves)


def merged(annotations: Collection[Annotation]) -> Edit:
    """Join the annotations of each lane into one, which takes the state or name of the first."""
    lanes: defaultdict[str | None, list[Annotation]] = defaultdict(list)
    for annotation in sorted(annotations, key=attrgetter("start")):
        lanes[annotation.unit if isinstance(annotation, Label) else None].append(annotation)
    if len(lanes) == len(annotations):
        raise InputError("Merging needs two labels in one lane; select more with Ctrl+click.")
    return _replacing(
        "Merge",
        annotations,
        (replace(lane[0], end=max(annotation.end for annotation in lane)) for lane in lanes.values()),
    )


def relabelled(annotations: Collection[Annotation], ids: Ids) -> Edit:
    labels = _labels(annotations)
    return _replacing("Relabel", labels, (Label(*ids, label.start, label.end) for label in labels))


def renamed(annotations: Collection[Annotation], name: str) -> Edit:
    scenarios = _scenarios(annotations)
    return _replacing("Rename", scenarios, (replace(scenario, name=name) for scenario in scenarios))


def reviewed(labels: Labels, span: Span, pending: Iterable[Span] = ()) -> Edit:
    """Mark a span as reviewed, but for its flagged and `pending` parts, where a load may still lack its label."""
    flagged = ((flag.start, flag.end) for flag in labels.flags)
    return Edit("Review", review=subtract_spans([span], [*labels.reviewed, *flagged, *pending]))


def unflagged(labels: Labels, span: Span | None) -> Edit:
    """Clear the flags that lie inside a span. That reviews nothing."""
    inside = tuple(flag for flag in labels.flags if span and span.start <= flag.start and flag.end <= span.end)
    if not inside:
        raise InputError("No flag is selected; click a red span in the Review lane, or press F.")
    return Edit("Clear flag", unflag=inside)


def unreviewed(labels: Labels, span: Span) -> Edit:
    return Edit("Unreview", unreview=subtract_spans([span], subtract_spans([span], labels.reviewed)))


def _replacing(name: str, old: Iterable[Annotation], new: Iterable[Annotation]) -> Edit:
    """A label that a person has changed is theirs, and a later import leaves it alone."""
    before = dict.fromkeys(old)
    added = (replace(one, origin="manual") if isinstance(one, Label) and one not in before else one for one in new)
    return Edit(name, add=tuple(added), remove=tuple(before))


def _labels(annotations: Iterable[Annotation]) -> list[Label]:
    return [annotation for annotation in annotations if isinstance(annotation, Label)]


def _scenarios(annotations: Iterable[Annotation]) -> list[NamedSpan]:
    return [annotation for annotation in annotations if isinstance(annotation, NamedSpan)]


def _exchanged(spans: tuple[NamedSpan, ...], old: Collection[NamedSpan], new: Collection[NamedSpan]) -> object:
    if not old and not new:
        return spans
    if gone := set(old).difference(spans):
        raise ConflictError(f"'{gone.pop().name}' was changed elsewhere; look at it again.")
    if any(span.start >= span.end for span in new):
        raise ConflictError("A scenario must end after it starts.")
    return tuple(sorted(set(spans).difference(old).union(new), key=attrgetter("start", "end", "name")))


Save = Callable[[Edit], object]
"""Puts an edit on disk, or raises."""


class UndoHistory:
    """This window's edits of one recording."""

    def __init__(self) -> None:
        self.done: list[Edit] = []
        self.undone: list[Edit] = []

    def apply(self, save: Save, edit: Edit) -> None:
        save(edit)
        self.done.append(edit)
        self.undone.clear()

    def step(self, save: Save, back: bool) -> Edit:
        """Undo or redo, and return the edit that did it."""
        source, target = (self.done, self.undone) if back else (self.undone, self.done)
        edit = source[-1].inverse()
        try:
            save(edit)
        except ConflictError:
            source.pop()  # The labels changed elsewhere. Keeping this edit would block undoing all earlier ones.
            raise
        source.pop()
        target.append(edit)
        return edit
