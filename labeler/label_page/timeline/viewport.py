"""The stretch of a recording that is in view."""

from PyQt6.QtCore import QObject, pyqtSignal

from ....schemas import Span
from ...editing.time_axis import TimeAxis

_FEWEST_SAMPLES = 8


class Viewport(QObject):
    """From `left` to `right`, in positions of the time axis."""

    changed = pyqtSignal()

    def __init__(self, axis: TimeAxis) -> None:
        super().__init__()
        self.axis = axis
        self.left, self.right = 0.0, axis.length

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def span(self) -> Span:
        return Span(*map(round, self.axis.sample_at([self.left, self.right]).tolist()))

    def show(self, left: float, width: float) -> None:
        width = min(max(width, _FEWEST_SAMPLES), self.axis.length)
        self.left = min(max(left, 0.0), self.axis.length - width)
        self.right = self.left + width
        self.changed.emit()

    def pan(self, by: float) -> None:
        self.show(self.left + by, self.width)

    def zoom(self, factor: float, about: float) -> None:
        """Make the view `factor` times as wide, with the position `about` staying where it is on screen."""
        factor = max(factor, _FEWEST_SAMPLES / self.width)
        self.show(about - (about - self.left) * factor, self.width * factor)

    def frame(self, start: int, end: int, margin: float = 0.25) -> None:
        """Show these samples, with a share of their length to spare on each side."""
        left, right = float(self.axis.x_of(start)), float(self.axis.x_of(end, "left"))
        self.show(left - margin * (right - left), (right - left) * (1 + 2 * margin))

    def reveal(self, sample: int) -> None:
        """Pan to a sample if it is out of view."""
        if not self.left <= (x := float(self.axis.x_of(sample))) <= self.right:
            self.show(x - self.width / 2, self.width)
