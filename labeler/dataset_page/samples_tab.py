"""Browsing a dataset's samples as a model gets them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from PyQt6.QtCore import QModelIndex
from PyQt6.QtGui import QShowEvent
from PyQt6.QtWidgets import QGridLayout, QLineEdit, QWidget

from ...dataset import SampleSet, curves_of_sample
from ..app.session import LabSession
from ..widgets.basic import button, column, row
from ..widgets.plots import Plot
from ..widgets.tables import TableView


class SamplesTab(QWidget):
    def __init__(self, session: LabSession) -> None:
        super().__init__()
        self._session = session
        self._samples: SampleSet | None = None
        self._rows: list[Sequence[Any]] | None = None
        self.filter = QLineEdit()
        self.filter.setPlaceholderText("Filter by what is on, split or recording")
        self.filter.textChanged.connect(self._list)
        self.table = TableView({"On": "", "Split": "", "Recording": ""})
        if selection := self.table.selectionModel():
            selection.currentRowChanged.connect(self._draw)
        self.plots = [Plot("", "") for _ in range(4)]
        self._grid = QGridLayout()
        for number, plot in enumerate(self.plots):
            self._grid.addWidget(plot, *divmod(number, 2))
        listing = column(self.filter, self.table, row(button("Show it in its recording", self._open, "link"), None))
        self.setLayout(layout := row(listing, self._grid, margin=12, spacing=16))
        layout.setStretch(0, 2)
        layout.setStretch(1, 3)

    def show_set(self, samples: SampleSet | None) -> None:
        self._samples, self._rows = samples, None
        self.table.set_rows([])
        if self.isVisible():
            self._list()

    def showEvent(self, a0: QShowEvent | None) -> None:
        if self._rows is None:
            self._list()

    def _list(self) -> None:
        if not (samples := self._samples):
            return
        if self._rows is None:
            columns = (samples.column(name).tolist() for name in ("loads", "split", "recording", "start", "end"))
            self._rows = list(zip(*columns, np.arange(len(samples)).tolist(), strict=True))
        words = self.filter.text().casefold().split()
        kinds = {row[:3] for row in self._rows}
        wanted = {kind for kind in kinds if all(word in " ".join(kind).casefold() for word in words)}
        self.table.set_rows([row for row in self._rows if row[:3] in wanted])
        for plot in self.plots:
            plot.remove_curves()
        self.table.selectRow(0)

    def _draw(self, index: QModelIndex) -> None:
        if not (self._samples and index.isValid()):
            return
        panels = curves_of_sample(self._samples, self.table.rows[index.row()][-1])
        is_stacked = len(panels) == 2  # Two panels share their time axis.
        for number, plot in enumerate(self.plots):
            plot.remove_curves()
            plot.setVisible(number < len(panels))
            self._grid.addWidget(plot, *divmod(number, 1 if is_stacked else 2))
        self.plots[1].setXLink(self.plots[0] if is_stacked else None)
        for plot in self.plots[: 1 if is_stacked else None]:
            plot.enableAutoRange()
        for plot, (x_label, y_label, x, lines) in zip(self.plots, panels, strict=False):
            plot.name_axes(x_label, y_label)
            # Plots of the same lines share one legend, on the last of them.
            has_legend = len(lines) > 1 and plot is self.plots[len(panels) - 1]
            for colour, (name, y) in enumerate(lines.items()):
                plot.curve(colour, name * has_legend).setData(x[colour % len(x)], y)

    def _open(self) -> None:
        if (index := self.table.currentIndex()).isValid():
            self._session.open_recording(*self.table.rows[index.row()][2:5])
