"""Painting a lane as one stripe of pixels, at a cost that does not depend on how many labels it has."""

import numpy as np
from numpy.typing import NDArray
from PyQt6.QtCore import QRect, QRectF
from PyQt6.QtGui import QColor, QPainter

from ...editing.lanes import Lane
from ...editing.tracks import Integers, Track
from ...widgets.theme import Theme
from .painting import draw_stripe, draw_text, runs

_CAPTION_PX = 44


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
