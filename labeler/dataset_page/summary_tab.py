"""A dataset's size, split and notes."""

from PyQt6.QtWidgets import QWidget

from ...dataset import SampleSet
from ...schemas import SPLITS, counted
from ..app.session import LabSession
from ..widgets.basic import button, column, row, scrolled, set_role, text_label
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
