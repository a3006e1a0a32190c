"""Importing files, with a preview of how they will be read."""

import os.path

import numpy as np
from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QCheckBox, QComboBox, QDialog, QFileDialog, QFormLayout, QLineEdit, QSizePolicy, QWidget

from ...dataset import FORMATS, ImportReport, Preview, import_files, preview
from ...schemas import ImportOptions, NilmlabError, counted
from ..widgets.basic import TextRole, button, card, column, framed, one_shot, row, scrolled, set_role, text_label
from ..widgets.forms import ModelForm
from ..widgets.plots import Plot
from ..widgets.theme import series_colours
from .jobs import LatestJobRunner
from .session import LabSession, error_text
from .status_bar import JobProgress

_UNITS = {"voltage": "Voltage (V)", "current": "Current (A)", "power": "Power (W)", "other": "Other (as stored)"}
_PREVIEW_S = 0.1
_PREVIEW_SAMPLES = 500
_TYPING_MS = 300
_LISTED = 20
_NOTES_PX = 96


class ImportDialog(QDialog):
    def __init__(self, parent: QWidget, session: LabSession) -> None:
        super().__init__(parent)
        self._session = session
        self._paths: list[str] = []
        self._previews = LatestJobRunner(session.jobs, "Reading the file")
        self._pause = one_shot(self, _TYPING_MS, self._preview)
        self.path = QLineEdit()
        self.path.setPlaceholderText("A file, a folder of files, a folder with manifest.csv, or a public dataset")
        self.path.textEdited.connect(self._typed)
        self.path.returnPressed.connect(self._pause.start)
        self.format, self.voltage, self.current = QComboBox(), QComboBox(), QComboBox()
        self.format.addItems(["auto", *FORMATS])
        mapping = QFormLayout()
        for title, box in {
            "Format": self.format,
            "Voltage column": self.voltage,
            "Current column": self.current,
        }.items():
            box.setEditable(box is not self.format)
            if line := box.lineEdit():
                line.setPlaceholderText("automatic")
            box.currentTextChanged.connect(lambda: self._pause.start())
            mapping.addRow(title, box)
        self.form = ModelForm(ImportOptions, ImportOptions(), hidden={"format", "voltage", "current"})
        self.form.changed.connect(self._pause.start)
        self.message = text_label("Choose what to import.", "muted", wrap=True)
        self.message.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self._plots = [Plot("Time (s)", _UNITS[quantity]) for quantity in ("voltage", "current")]
        self.replace = QCheckBox("Replace earlier imports that had other settings")
        self.import_button = button("Import", self._import, "primary")
        self.import_button.setEnabled(False)
        settings = card("Settings", mapping, scrolled(self.form))
        settings.setFixedWidth(340)
        self._notes = scrolled(self.message)
        self._notes.setFixedHeight(_NOTES_PX)
        self._drawn = framed(column(*self._plots))
        self._drawn.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self._clear_plots()
        self._footer = row(self.replace, None, button("Close", self.reject), self.import_button)
        chooser = row(self.path, button("Files…", self._choose_files), button("Folder…", self._choose_folder))
        self.setLayout(
            column(
                chooser,
                row(settings, card("Preview", self._notes, self._drawn), spacing=12),
                self._footer,
                margin=12,
                spacing=12,
            )
        )
        self.setWindowTitle("Import recordings")
        self.resize(1000, 640)
        self.finished.connect(self._previews.cancel)

    def _choose_files(self) -> None:
        self._chosen(QFileDialog.getOpenFileNames(self, "Choose files to import")[0])

    def _choose_folder(self) -> None:
        self._chosen([QFileDialog.getExistingDirectory(self, "Choose a folder to import")])

    def _chosen(self, paths: list[str]) -> None:
        if any(paths):
            self.path.setText(paths[0] + f" and {len(paths) - 1} more" * (len(paths) > 1))
            self._set_paths(paths)

    def _typed(self, text: str) -> None:
        self._set_paths([path := text.strip().strip('"')])
        # A preview lists all under a folder, and a path that is half typed may be a whole disk.
        if os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises on a name that is too long or forbidden)
            self._pause.stop()
            self._previews.cancel()
            self._clear_plots()
            self._say("Press Enter to preview this folder.", "muted")

    def _set_paths(self, paths: list[str]) -> None:
        self._paths = list(filter(None, paths))
        self.import_button.setEnabled(bool(self._paths))
        self._pause.start()

    def _options(self) -> ImportOptions | None:
        boxes = {"format": self.format, "voltage": self.voltage, "current": self.current}
        try:
            return self.form.value().replace(**{name: box.currentText() for name, box in boxes.items()})
        except NilmlabError as error:
            self._say(error_text(error), "danger")
            return None

    def _preview(self) -> None:
        def read(_: object) -> Preview | Exception:
            try:
                return preview(path, options)
            except (NilmlabError, OSError) as error:
                return error

        if self._paths and (options := self._options()):
            path = self._paths[0]
            self._previews.request(read, self._show)

    def _clear_plots(self) -> None:
        self._notes.setFixedHeight(_NOTES_PX)
        self._drawn.show()
        for plot in self._plots:
            plot.remove_curves()
            plot.hide()

    def _show(self, seen: Preview | Exception) -> None:
        self._clear_plots()
        if isinstance(seen, Exception):
            self._say(error_text(seen), "danger")
            return
        for box in (self.voltage, self.current):
            box.blockSignals(True)
            text = box.currentText()
            box.clear()
            box.addItems(["", *seen.columns])
            box.setCurrentText(text)
            box.blockSignals(False)
        channels = ", ".join(f"{channel.name} ({channel.quantity})" for channel in seen.channels)
        first = f"The first has {channels} at {seen.sample_rate_hz:,.6g} Hz." * bool(channels)
        self._say(
            "\n".join(
                [f"{counted(seen.recordings + len(self._paths) - 1, 'recording')}. {first}", *seen.notes[:_LISTED]]
            )
        )
        signals = seen.signals[:, : max(int(_PREVIEW_S * seen.sample_rate_hz), _PREVIEW_SAMPLES)]
        seconds = np.arange(signals.shape[1]) / seen.sample_rate_hz
        for plot, quantity in zip(self._plots, dict.fromkeys(each.quantity for each in seen.channels), strict=False):
            plot.show()
            plot.name_axes("Time (s)", _UNITS[quantity])
            numbers = [number for number, channel in enumerate(seen.channels) if channel.quantity == quantity]
            for colour, number in zip(series_colours(quantity, len(numbers)), numbers, strict=True):
                plot.curve(colour, seen.channels[number].name).setData(seconds, signals[number])

    def _import(self) -> None:
        if not (options := self._options()):
            return
        self._pause.stop()
        self._previews.cancel()
        lab, paths, force = self._session.lab.root, self._paths, self.replace.isChecked()
        self._session.replacing.emit(force)
        job = self._session.jobs.start(
            "Importing",
            lambda progress: import_files(lab, paths, options=options, force=force, progress=progress),
            self._report,
        )
        job.failed.connect(lambda error: self._say(error_text(error), "danger"))
        job.ended.connect(lambda: self._session.replacing.emit(False))
        job.ended.connect(lambda: self.import_button.setEnabled(True))
        self.import_button.setEnabled(False)
        self._footer.insertWidget(2, JobProgress(job))

    def _report(self, report: ImportReport) -> None:
        left_out = (*report.failed, *report.conflicts, *report.skipped, *report.passed_over)
        remarks = [*(each.reason for each in left_out), *report.notes]
        # Every failure and conflict is listed, since each needs a person.
        shown = remarks[: len(report.failed) + len(report.conflicts) + _LISTED]
        more = [f"And {len(remarks) - len(shown):,} more."] * (len(shown) < len(remarks))
        role = "danger" if report.failed else "warning" if report.conflicts else ""
        self._say("\n".join([report.summary, *shown, *more]), role)
        self._drawn.hide()
        self._notes.setMaximumHeight(self.maximumHeight())
        self._session.say(report.summary)
        if report.imported:
            self._session.open_recording(report.imported[0].name)
        if not remarks:
            self.accept()

    def _say(self, text: str, role: TextRole = "") -> None:
        self.message.setText(text)
        set_role(self.message, role)
