"""What keys, menus and the mouse can do to the open recording."""

from collections.abc import Callable

from PyQt6.QtCore import QObject, pyqtSignal

from ...schemas import Ids, InputError, Label, NamedSpan, Span, counted
from ..app.page import Page
from ..editing import edits
from ..editing.edits import Annotation, Edit
from ..editing.lanes import Lane
from ..editing.time_axis import duration_text
from ..editing.tracks import LaneItem, SpecialLane
from .open_recording import OpenRecording
from .picker import Picker
from .selection import Selection
from .timeline.viewport import Viewport

_STEPS_PER_VIEW = 50


class Commands(QObject):
    suggestion_named = pyqtSignal(object)
    """With the ids that the user chose for the selected suggestion."""
    pending_suggestions: Callable[[], list[Span]] = list
    """Returns where suggestions are waiting. Their queue sets it."""

    def __init__(self, page: Page, opened: OpenRecording, picker: Picker, snapping: Callable[[], bool]) -> None:
        super().__init__()
        self.page, self.opened, self.picker, self.snapping = page, opened, picker, snapping
        self.view, self.selection = Viewport(opened.axis), Selection()
        self._last_state: dict[str, str] = {}
        opened.labels_changed.connect(self._drop_vanished)

    def zoom(self, factor: float) -> None:
        x = float(self.view.axis.x_of(self.selection.cursor))
        in_view = self.view.left < x < self.view.right
        self.view.zoom(factor, x if in_view else self.view.left + self.view.width / 2)

    def zoom_to_selection(self) -> None:
        self.view.frame(*self.selection.extent or (0, self.view.axis.samples))

    def zoom_to_cycles(self) -> None:
        width = 4 * self.view.axis.rate_hz / self.opened.session.lab.settings.grid.frequency_hz
        self.view.show(float(self.view.axis.x_of(self.selection.cursor)) - width / 2, width)

    def step_cursor(self, direction: int, extend: bool = False) -> None:
        start, end = self.view.span
        self._put_cursor(self._stepped(min(max(self.selection.cursor, start), end), direction), extend)

    def jump_cursor(self, direction: int, extend: bool = False) -> None:
        self._put_cursor(self.opened.snap_points.beside(self.selection.cursor, direction), extend)

    def select_all(self) -> None:
        span = self.selection.range or Span(0, self.view.axis.samples)
        self.selection.choose(item for lane in self.opened.lanes.editable for item in lane.track.within(*span))

    def go_to(self, item: LaneItem) -> None:
        """Select an item and bring it into view, changing the zoom only if it would be hard to see."""
        start, end = self.view.span
        if not (start <= item.start and item.end <= end and item.end - item.start > (end - start) / 40):
            self.view.frame(item.start, item.end, margin=1.0)
        self.selection.choose([item], item.start)

    def summary(self, item: LaneItem) -> str:
        axis = self.view.axis
        length = duration_text((item.end - item.start) / axis.rate_hz)
        return f"{self.opened.lanes.describe(item)}, {length} from {axis.time_text(item.start)}"

    def apply(self, edit: Edit) -> None:
        self.opened.apply(edit)
        if edit.add:
            self.selection.choose(edit.add, edit.add[0].start if edit.name == "Label" else None)

    def draw(self, lane: Lane, span: Span) -> None:
        """Act on a drag in an empty part of a lane."""
        if lane.key is SpecialLane.REVIEW:
            self.review(span)
        elif lane.key is SpecialLane.SCENARIOS:
            self.name_scenario()
        elif isinstance(lane.key, str) and lane.states:
            state = self._last_state.get(lane.key)
            self.label_as((lane.key, state if state in lane.states and state else next(iter(lane.states))))
        else:
            self.name_selection()

    def name_selection(self) -> None:
        if self.selection.annotations and all(
            isinstance(annotation, NamedSpan) for annotation in self.selection.annotations
        ):
            self.name_scenario()
        else:
            what = "selection" if self.selection.extent else "view"
            self.picker.ask_load(f"Label the {what} as", self.opened.lanes.units, self.label_as)

    def label_as(self, ids: Ids) -> None:
        """Rename the selected labels or suggestion. With none selected, label the range or the view."""
        self._last_state[ids[0]] = ids[1]
        if self.selection.annotations:
            self.apply(edits.relabelled(self.selection.annotations, ids))
        elif self.selection.items:
            self.suggestion_named.emit(ids)
        else:
            self.apply(Edit("Label", add=(Label(*ids, *self._range_or_view()),)))

    def label_in_lane(self, number: int) -> None:
        """Label with the unit of a lane, counted from 1. Doing it again goes on to the unit's next state."""
        units = self.opened.lanes.units
        if number > len(units) or not isinstance(unit := units[number - 1].key, str) or not units[number - 1].states:
            raise InputError(f"There is no appliance in lane {number}; press L to name a new one.")
        states, last = list(units[number - 1].states), self.selection.last
        now = states.index(last.state) if isinstance(last, Label) and last.unit == unit and last.state in states else -1
        self.label_as((unit, states[(now + 1) % len(states)]))

    def name_scenario(self) -> None:
        chosen = [annotation for annotation in self.selection.annotations if isinstance(annotation, NamedSpan)]
        span = self.selection.extent or self.view.span

        def name_it(name: str) -> None:
            self.apply(edits.renamed(chosen, name) if chosen else Edit("Scenario", add=(NamedSpan(name, *span),)))

        self.picker.ask_text(
            "Name the scenario", "Type a name", (each.name for each in self.opened.labels.scenarios), name_it
        )

    def set_edge(self, edge: str) -> None:
        """Put the `start` or the `end` of the selected labels, or else of the range, at the cursor."""
        cursor, span = self.selection.cursor, self.selection.range or self.view.span
        if self.selection.annotations:
            self.apply(edits.resized(self.selection.annotations, edge, cursor))
        else:
            self.selection.choose_range(span.end if edge == "start" else span.start, cursor)

    def nudge(self, direction: int) -> None:
        start = min(annotation.start for annotation in self._annotations())
        self.apply(edits.moved(self._annotations(), self._stepped(start, direction) - start, self.view.axis.samples))

    def split(self) -> None:
        annotations = self.selection.annotations or [
            label for lane in self.opened.lanes.units for label in lane.track.within(*[self.selection.cursor] * 2)
        ]
        edit = edits.split(
            [annotation for annotation in annotations if isinstance(annotation, Annotation)], self.selection.cursor
        )
        self.opened.apply(edit)
        self.selection.choose(edit.add[1::2])

    def merge(self) -> None:
        self.apply(edits.merged(self._annotations()))

    def delete(self) -> None:
        self.apply(Edit("Delete", remove=tuple(self._annotations())))

    def review(self, span: Span | None = None) -> None:
        span, pending = span or self._range_or_view(), self.pending_suggestions()
        self.opened.reload()  # A recorder may have flagged something since the last look.
        self.apply(edits.reviewed(self.opened.labels, span, pending))
        self.selection.choose(self.selection.items)
        remedies = {
            "flag": ("press F to look at a flag, and Shift+F to clear it", self.opened.labels.flags),
            "suggestion": ("accept a suggestion with Enter, or dismiss it with Del", pending),
        }
        left = {
            counted(count, what): remedy
            for what, (remedy, items) in remedies.items()
            if (count := sum(item.start < span.end and span.start < item.end for item in items))
        }
        if left:
            self.opened.session.report(
                f"The time of {' and '.join(left)} was not reviewed, since a load may have no label there; "
                f"{'; '.join(left.values())}. Then review again."
            )

    def next_flag(self) -> None:
        """Select the range of the flag after the selected one, or of the first."""
        if not (flags := sorted(self.opened.labels.flags, key=lambda flag: (flag.start, flag.end))):
            raise InputError("This recording has no flags.")
        flag = next((one for one in flags if (one.start, one.end) > (self.selection.range or ())), flags[0])
        self.view.frame(flag.start, flag.end, margin=1.0)
        self.selection.choose_range(flag.end, flag.start)

    def clear_flag(self) -> None:
        self.apply(edits.unflagged(self.opened.labels, self.selection.range))

    def unreview(self) -> None:
        self.apply(edits.unreviewed(self.opened.labels, self._range_or_view()))

    def step_history(self, back: bool) -> None:
        if self.opened.history.done if back else self.opened.history.undone:
            edit = self.opened.step(back)
            self.selection.choose(edit.add)
            if changed := (*edit.add, *edit.remove, *edit.review, *edit.unreview, *edit.flag, *edit.unflag):
                self.view.reveal(changed[0].start)
            self.opened.session.say(f"{'Undone' if back else 'Redone'}: {edit.name.lower()}")

    def _annotations(self) -> list[Annotation]:
        if not self.selection.annotations:
            raise InputError("No label is selected; click one first.")
        return self.selection.annotations

    def _range_or_view(self) -> Span:
        return self.selection.range or self.view.span

    def _stepped(self, sample: int, direction: int) -> int:
        """Move by a small fraction of the view, then snap to a cycle's edge unless that would move back."""
        moved = sample + direction * max(round(self.view.width / _STEPS_PER_VIEW), 1)
        moved = min(max(moved, 0), self.view.axis.samples)
        edge = self.opened.overview.cycle_edge_near(moved) if self.snapping() else moved
        return edge if (edge - sample) * direction > 0 else moved

    def _put_cursor(self, sample: int, extend: bool) -> None:
        if extend:
            self.selection.extend_range(sample)
        else:
            self.selection.place_cursor(sample)
        self.view.reveal(sample)

    def _drop_vanished(self) -> None:
        annotations, lanes = self.selection.annotations, self.opened.lanes.editable
        present = {item for lane in lanes if lane.key in self.selection.tracks for item in lane.track.items}
        if len(kept := [annotation for annotation in annotations if annotation in present]) < len(annotations):
            self.selection.choose(kept)
