"""Drawing signals and lanes from arrays, at a cost that does not depend on the number of points or labels."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PyQt6 import sip
from PyQt6.QtCore import QRect, QRectF, Qt
from PyQt6.QtGui import QBrush, QColor, QImage, QPainter, QPen, QPolygonF

from ...editing.lanes import Lane
from ...editing.tracks import Integers, Track
from ...widgets.theme import Theme

LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
CENTRE = Qt.AlignmentFlag.AlignCenter
_CAPTION_PX = 44


def fill_rects(painter: QPainter, brush: QBrush | QColor, *sides: ArrayLike) -> None:
    """Fill rectangles given as their lefts, tops, rights and bottoms, in whole pixels and ends included."""
    corners = np.column_stack(np.broadcast_arrays(*sides))
    if len(corners):
        rects: Any = sip.array(QRect, len(corners))  # pyright: ignore[reportCallIssue]
        np.frombuffer(rects, np.int32)[:] = corners.ravel()
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(brush)
        painter.drawRects(rects)


def draw_band(painter: QPainter, colour: QColor, left: int, tops: NDArray[Any], bottoms: NDArray[Any]) -> None:
    """Fill each pixel column from its top to its bottom, reaching over to the column before. NaN is a gap."""
    columns = np.flatnonzero(np.isfinite(tops + bottoms))
    joined_tops = np.fmin(tops, np.append(np.nan, bottoms[:-1]))[columns]
    joined_bottoms = np.fmax(bottoms, np.append(np.nan, tops[:-1]))[columns]
    fill_rects(painter, colour, left + columns, joined_tops - 0.25, left + columns, joined_bottoms + 0.25)


def draw_line(painter: QPainter, colour: QColor, left: int, heights: NDArray[Any]) -> None:
    """Draw a smooth line through one height for each pixel column. NaN is a gap."""
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setPen(QPen(colour, 1))
    for first, last in runs(np.isfinite(heights)):
        if np.isfinite(heights[first]):
            line: Any = QPolygonF()
            line.resize(last - first)
            points = np.frombuffer(line.data().asarray(16 * (last - first)), np.float64)
            points[::2], points[1::2] = np.arange(left + first, left + last) + 0.5, heights[first:last] + 0.5
            painter.drawPolyline(line)
    painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)


def draw_stripe(painter: QPainter, area: QRect, colours: NDArray[np.uint32]) -> None:
    """Fill `area` with one ARGB colour for each pixel column."""
    painter.drawImage(area, QImage(colours.tobytes(), len(colours), 1, QImage.Format.Format_ARGB32).copy())


def draw_text(painter: QPainter, colour: QColor, area: QRectF, text: str, align: Qt.AlignmentFlag = LEFT) -> None:
    """Draw one line, shortened to fit."""
    painter.setPen(colour)
    painter.drawText(
        area, align, painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, int(area.width()))
    )


def runs(values: NDArray[Any], shortest: int = 1) -> list[tuple[int, int]]:
    """Return the first and the end index of each run of equal values."""
    edges = np.concatenate([[0], np.flatnonzero(values[1:] != values[:-1]) + 1, [len(values)]])
    long = np.diff(edges) >= shortest
    return list(zip(edges[:-1][long].tolist(), edges[1:][long].tolist(), strict=True))


def lane_colours(theme: Theme, lane: Lane, track: Track, covering: Integers, alpha: int = 255) -> NDArray[np.uint32]:
    """Return the ARGB colour of the item that covers each column; 0 where there is none."""
    palette = np.array([*(theme.colour(lane.colour(state), alpha).rgba() for state, _ in track.kinds), 0], np.uint32)
    return palette[np.where(covering < 0, -1, track.kind[covering])] if track.kinds else palette[covering]


def paint_bars(painter: QPainter, theme: Theme, area: QRect, lane: Lane, covering: Integers) -> None:
    """Paint a lane's labels, solid."""
    colours = lane_colours(theme, lane, lane.track, covering)
    # A seam keeps labels that touch apart, where there is room for one.
    seams = (covering[3:] != covering[2:-1]) & (covering[3:] >= 0) & (covering[2:-1] == covering[:-3])
    colours[2:-1][seams] = 0
    draw_stripe(painter, area, colours)
    for left, right, state in _captioned(lane.track, covering):
        ink = QColor("#10151c" if _is_light(theme.colour(lane.colour(state))) else "white")
        _caption(painter, ink, area, left, right, lane.state_name(state))


def paint_proposals(painter: QPainter, theme: Theme, area: QRect, lane: Lane, track: Track, covering: Integers) -> None:
    """Paint what is not a label yet: pale, inside a dashed outline."""
    solid = lane_colours(theme, lane, track, covering)
    draw_stripe(painter, area, lane_colours(theme, lane, track, covering, 60))
    _outline(painter, area, covering, solid, np.arange(len(solid)) % 6 < 4, 1)
    for left, right, state in _captioned(track, covering):
        _caption(painter, theme.colour("text"), area, left, right, f"{lane.state_name(state)}?")


def paint_selected(painter: QPainter, colour: QColor, area: QRect, covering: Integers) -> None:
    colours = np.where(covering >= 0, colour.rgba(), 0).astype(np.uint32)
    _outline(painter, area.adjusted(0, -1, 0, 1), covering, colours, covering >= 0, 2)


def _outline(
    painter: QPainter, area: QRect, covering: Integers, colours: NDArray[np.uint32], dashes: NDArray[np.bool_], px: int
) -> None:
    for top in (area.top(), area.bottom() + 1 - px):
        draw_stripe(painter, QRect(area.left(), top, area.width(), px), colours * dashes)
    padded = np.pad(covering, px, "edge")
    draw_stripe(painter, area, colours * (padded[: -2 * px] != covering) | colours * (padded[2 * px :] != covering))


def _captioned(track: Track, covering: Integers) -> list[tuple[int, int, str]]:
    wide = [(left, right) for left, right in runs(covering, _CAPTION_PX) if covering[left] >= 0]
    return [(left, right, track.kinds[track.kind[covering[left]]][0]) for left, right in wide]


def _caption(painter: QPainter, ink: QColor, area: QRect, left: int, right: int, text: str) -> None:
    draw_text(painter, ink, QRectF(area.left() + left + 5, area.top() - 2, right - left - 8, area.height() + 3), text)


def _is_light(colour: QColor) -> bool:
    return 0.3 * colour.redF() + 0.59 * colour.greenF() + 0.11 * colour.blueF() > 0.48
