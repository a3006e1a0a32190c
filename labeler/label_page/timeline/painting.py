"""Drawing from arrays, with no Python object for each rectangle or point."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PyQt6 import sip
from PyQt6.QtCore import QRect, QRectF, Qt
from PyQt6.QtGui import QBrush, QColor, QImage, QPainter, QPen, QPolygonF

LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
CENTRE = Qt.AlignmentFlag.AlignCenter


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
