"""The lanes, in which labels are drawn, moved and resized with the mouse."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from PyQt6.QtCore import QPointF, QRect, QRectF, Qt
from PyQt6.QtGui import QMouseEvent, QPainter, QResizeEvent, QWheelEvent
from PyQt6.QtWidgets import QScrollBar

from ....schemas import Label, NamedSpan, Span
from ...editing import edits
from ...editing.edits import Edit
from ...editing.lanes import KEYED_LANES, Lane
from ...editing.tracks import LaneItem, SpecialLane, lane_of, tracks_by_lane
from ...widgets.basic import plain_tip
from ...widgets.theme import Theme
from .painting import RIGHT, draw_stripe, draw_text, paint_bars, paint_proposals, paint_selected
from .strip import GUTTER, MARGIN, Strip

if TYPE_CHECKING:
    from ..commands import Commands
    from ..suggestion_queue import SuggestionQueue

LANE_HEIGHTS = range(16, 24)
_EDGE_PX = 5


class _Hit(NamedTuple):
    lane: Lane | None
    item: LaneItem | None = None
    edge: str = ""
    """`start` or `end`, if the pointer is on one."""


class LaneStrip(Strip):
    def __init__(self, commands: "Commands", queue: "SuggestionQueue") -> None:
        super().__init__(commands)
        self._queue = queue
        self._hit = _Hit(None)
        self._pressed_again = False
        self._pending = Edit("")
        """What the drag under way would do."""
        self._scroll = QScrollBar(self)
        self._scroll.valueChanged.connect(self.update)
        self.setMouseTracking(True)
        queue.changed.connect(self.update)
        self.selection.changed.connect(self._reveal_selected)

    @property
    def lanes(self) -> list[Lane]:
        lanes = self.opened.lanes
        unnamed = [lanes.unnamed] if SpecialLane.UNNAMED in self._queue.tracks else []
        return [lanes.review, lanes.scenarios, *lanes.units, *unnamed]

    @property
    def lane_height(self) -> int:
        return min(max(self.height() // len(self.lanes), LANE_HEIGHTS[0]), LANE_HEIGHTS[-1])

    def lane_area(self, number: int) -> QRect:
        return QRect(GUTTER, number * self.lane_height - self._scroll.value(), self.columns, self.lane_height)

    def fit_scroll_bar(self) -> None:
        self._scroll.setGeometry(self.width() - MARGIN + 1, 0, MARGIN - 2, self.height())
        self._scroll.setPageStep(self.height())
        self._scroll.setSingleStep(self.lane_height)
        self._scroll.setMaximum(max(len(self.lanes) * self.lane_height - self.height(), 0))
        self._scroll.setVisible(self._scroll.maximum() > 0)

    def paint(self, painter: QPainter, theme: Theme) -> None:
        columns, lanes = self.column_samples(), self.lanes
        unreviewed = self.opened.lanes.is_unreviewed(*columns) * np.uint32(theme.colour("warning_wash", 150).rgba())
        ghosts = tracks_by_lane(self._pending.add)
        height, first = self.lane_height, self._scroll.value() // self.lane_height
        draw_stripe(painter, QRect(GUTTER, 0, self.columns, len(lanes) * height), unreviewed)
        self.paint_gaps(painter, theme, 0, self.height())
        for number, lane in list(enumerate(lanes))[first : first + self.height() // height + 2]:
            area = self.lane_area(number)
            bar = area.adjusted(0, 2, 0, -2)
            self._paint_title(painter, theme, lane, area, number - 1)
            if lane.track.items:
                paint_bars(painter, theme, bar, lane, lane.track.covering(*columns))
            for proposals in (self._queue.tracks, ghosts):
                if track := proposals.get(lane.key):
                    paint_proposals(painter, theme, bar, lane, track, track.covering(*columns))
            for outlined, colour in ((self._queue.similar_tracks, "accent"), (self.selection.tracks, "text")):
                if track := outlined.get(lane.key):
                    paint_selected(painter, theme.colour(colour), bar, track.covering(*columns))
        self.paint_cursor(painter, theme, 0, self.height())

    def press(self, event: QMouseEvent) -> None:
        self._hit = hit = self._hit_at(event.position())
        adding = event.modifiers() & (Qt.KeyboardModifier.ControlModifier | Qt.KeyboardModifier.ShiftModifier)
        self._pressed_again = hit.item in self.selection.items and not adding and not hit.edge
        if hit.item and adding:
            self.selection.toggle(hit.item)
        elif hit.item and (hit.edge or hit.item not in self.selection.items):
            self.selection.choose([hit.item], getattr(hit.item, hit.edge or "start"))

    def drag(self, event: QMouseEvent) -> None:
        (lane, item, edge), px = self._hit, event.position().x()
        if isinstance(item, Label | NamedSpan) and item in self.selection.items:
            own = item.start, item.end
            if edge:
                sample = self.snapped_at(px, own)
                self._pending = edits.resized([item], edge, sample)
            else:
                sample = self.snapped(item.start + self.sample_at(px) - self.sample_at(self.pressed_px), own)
                self._pending = edits.moved(self.selection.annotations, sample - item.start, self.view.axis.samples)
            self.selection.place_cursor(min(max(sample, 0), self.view.axis.samples))  # It shows the edge in the plots.
        elif lane and self.pressed_px >= GUTTER:
            self.selection.choose_range(self.snapped_at(self.pressed_px), self.snapped_at(px))

    def release(self, event: QMouseEvent, dragged: bool) -> None:
        (lane, item, _), pending, self._pending = self._hit, self._pending, Edit("")
        if pending.add:
            self.commands.page.attempt(lambda: self.commands.apply(pending))
        elif lane and dragged and self.pressed_px >= GUTTER and (span := self.selection.range):
            self.commands.page.attempt(lambda: self.commands.draw(lane, span))
        elif lane and self.pressed_px < GUTTER and lane.key is not SpecialLane.REVIEW:
            self.selection.choose(lane.track.items)
        elif lane and lane.key is SpecialLane.REVIEW and (item := self._item_at(lane, self.pressed_px)):
            self.selection.choose_range(item.end, item.start)
        elif not item or self._pressed_again:
            self.selection.choose([item] if item else [], self.snapped_at(self.pressed_px))
        self.update()

    def hover(self, event: QMouseEvent) -> None:
        lane, item, edge = self._hit_at(event.position())
        shapes = Qt.CursorShape
        drawable = lane and event.position().x() >= GUTTER and not item
        self.setCursor(shapes.SizeHorCursor if edge else shapes.CrossCursor if drawable else shapes.ArrowCursor)
        self.setToolTip(plain_tip(self.commands.summary(item) if item else lane.title if lane and not drawable else ""))

    def mouseDoubleClickEvent(self, a0: QMouseEvent | None) -> None:
        if a0 and self._hit_at(a0.position()).item:
            self.commands.page.attempt(self.commands.name_selection)

    def wheelEvent(self, a0: QWheelEvent | None) -> None:
        if a0 and a0.position().x() < GUTTER:
            self._scroll.wheelEvent(a0)
        else:
            super().wheelEvent(a0)

    def resizeEvent(self, a0: QResizeEvent | None) -> None:
        self.fit_scroll_bar()

    def _paint_title(self, painter: QPainter, theme: Theme, lane: Lane, area: QRect, key: int) -> None:
        special = isinstance(lane.key, SpecialLane)
        title_area = QRectF(10, area.top(), GUTTER - 30, area.height())
        title = painter.fontMetrics().elidedText(lane.title, Qt.TextElideMode.ElideMiddle, int(title_area.width()))
        draw_text(painter, theme.colour("muted" if special else "text"), title_area, title)
        if not special and key <= KEYED_LANES:
            draw_text(painter, theme.colour("muted"), title_area.adjusted(0, 0, 14, 0), str(key), RIGHT)
        painter.fillRect(0, area.bottom(), self.width(), 1, theme.colour("hover"))

    def _hit_at(self, point: QPointF) -> _Hit:
        number = int(point.y() + self._scroll.value()) // self.lane_height
        if not 0 <= number < len(self.lanes):
            return _Hit(None)
        lane, px = self.lanes[number], point.x()
        if px < GUTTER or lane.key is SpecialLane.REVIEW:
            return _Hit(lane)
        item = self._item_at(lane, px) or self._item_at(lane, px, _EDGE_PX - 2)
        if not isinstance(item, Label | NamedSpan):
            return _Hit(lane, item)
        left, right = self.px_of(self.view.axis.x_of(item.start)), self.px_of(self.view.axis.x_of(item.end, "left"))
        reach = min(_EDGE_PX, (right - left) / 4)
        return _Hit(lane, item, "start" if px < left + reach else "end" if px > right - reach else "")

    def _item_at(self, lane: Lane, px: float, slack_px: int = 0) -> LaneItem | None:
        start = self.sample_at(px - slack_px)
        span = Span(start, max(self.sample_at(px + slack_px + 1), start + 1))
        for track in filter(None, (lane.track, self._queue.tracks.get(lane.key))):
            if found := track.within(*span):
                return found[-1]
        return None

    def _reveal_selected(self) -> None:
        keys = [lane.key for lane in self.lanes]
        if (item := self.selection.last) and lane_of(item) in keys:
            area = self.lane_area(keys.index(lane_of(item)))
            self._scroll.setValue(self._scroll.value() + min(area.top(), max(area.bottom() + 1 - self.height(), 0)))
