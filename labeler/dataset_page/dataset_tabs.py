"""The tabs that show a built dataset: its summary, what was left out, and its samples."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from PyQt6.QtCore import QModelIndex
from PyQt6.QtGui import QShowEvent
from PyQt6.QtWidgets import QGridLayout, QLineEdit, QWidget

from ...dataset import SampleSet, curves_of_sample
from ...schemas import SPLITS, counted
from ..app.session import LabSession
from ..widgets.basic import button, column, row, scrolled, set_role, text_label
from ..widgets.plots import Plot
from ..widgets.tables import TableView


class SummaryTab(QWidget):
    def __init__(self, session: LabSession) -> None:
        super().__init__()
        self.headline, self.held_out, self._notes = text_label(role="figure"), text_label(), text_label(wrap=True)
        self.counts = TableView({"Class": ""} | {split.capitalize(): "," for split in SPLITS})
        top = row(
            column(self.headline, self.held_out, spacing=2),
            None,
            button("Train on it", lambda: session.show_page("Results")),
        )
        self.setLayout(column(top, parts := row(self.counts, scrolled(self._notes), spacing=24), margin=12, spacing=16))
        for part in range(2):
            parts.setStretch(part, 1)

    def show_set(self, samples: SampleSet | None) -> None:
        if samples is None:
            return
        info = samples.info
        self.headline.setText(f"{info.samples:,} {'simulated ' * info.simulated}samples")
        self.held_out.setText(f"From {counted(len(info.sources), 'recording')}. The test split holds {info.held_out}.")
        set_role(self.held_out, "danger" if info.leaks else "muted")
        self._notes.setText("\n\n".join([*info.notes, *info.audit.findings]))
        counts = (samples.class_counts(samples.indices(split)).tolist() for split in SPLITS)
        self.counts.set_rows(list(zip(info.classes, *counts, strict=True)))


class DroppedTab(QWidget):
    def __init__(self, session: LabSession) -> None:
        super().__init__()
        self._session = session
        self._samples: SampleSet | None = None
        self._hint = text_label(role="muted")
        self.reasons = TableView({"Reason": "", "Samples": ","})
        self.places = TableView({"Recording": "", "From (s)": ",.2f", "To (s)": ",.2f"})
        self.reasons.clicked.connect(lambda index: self._list(self.reasons.rows[index.row()][0]))
        self.places.clicked.connect(self._open)
        self.setLayout(column(self._hint, row(self.reasons, self.places, spacing=24), margin=12))

    def show_set(self, samples: SampleSet | None) -> None:
        self._samples = samples
        self.reasons.set_rows(list(samples.info.dropped.items()) if samples else [])
        self.places.set_rows([])
        self._hint.setText(
            "Click a sample to see it in its recording." if self.reasons.rows else "Nothing was left out."
        )
        if self.reasons.rows:
            self.reasons.selectRow(0)
            self._list(self.reasons.rows[0][0])

    def _list(self, reason: str) -> None:
        if self._samples:
            rates = {source.name: source.sample_rate_hz for source in self._samples.info.sources}
            dropped = self._samples.dropped(reason)
            self.places.set_rows(
                [(name, start / rates[name], end / rates[name], start, end) for name, start, end, _ in dropped]
            )

    def _open(self, index: QModelIndex) -> None:
        name, _, _, start, end = self.places.rows[index.row()]
        self._session.open_recording(name, start, end)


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
