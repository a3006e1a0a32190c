"""The recipe as a form, which can be loaded from and saved to the file that the command line takes."""

from contextlib import suppress
from pathlib import Path

from PyQt6.QtGui import QShowEvent
from PyQt6.QtWidgets import QFileDialog, QLineEdit, QWidget

from ...daq import Recording, output_file
from ...schemas import NilmlabError, Recipe, load_recipe
from ..app.page import Page
from ..widgets.basic import button, column, row, scrolled
from ..widgets.forms import ModelForm

_FILES = "Recipe (*.toml)"


class RecipePanel(QWidget):
    def __init__(self, page: Page) -> None:
        super().__init__()
        self._lab = page.session.lab
        self.name = QLineEdit()
        self.name.setPlaceholderText("Name of the dataset")
        self.form = ModelForm(Recipe, Recipe(), hidden={"file", "rules", "on_power_w"})
        load = button("Load a recipe…", lambda: page.attempt(self._load), "link")
        save = button("Save it…", lambda: page.attempt(self._save), "link")
        self.setLayout(column(self.name, scrolled(self.form), row(load, save, None)))

    def showEvent(self, a0: QShowEvent | None) -> None:
        """An untouched form starts from the only kind that a lab of power readings can build."""
        # A mistake in the form or a damaged recording is reported by the build.
        with suppress(NilmlabError, OSError):
            paths = self._lab.recording_paths()
            if paths and self.form.value() == Recipe() and all(map(_holds_only_power, paths)):
                self.form.set_value(Recipe(kind="low-rate"))

    def _load(self) -> None:
        if name := QFileDialog.getOpenFileName(self, "Load a recipe", str(self._lab.root), _FILES)[0]:
            self.form.set_value(load_recipe(name))

    def _save(self) -> None:
        recipe = self.form.value()
        if name := QFileDialog.getSaveFileName(self, "Save the recipe", str(self._lab.root / "recipe.toml"), _FILES)[0]:
            # The dialog has asked about replacing only the name that was typed.
            is_whole = name.lower().endswith(".toml")
            with output_file(name if is_whole else f"{name}.toml", force=is_whole) as scratch:
                recipe.save(scratch)


def _holds_only_power(path: Path) -> bool:
    with Recording(path) as recording:
        return all(channel.quantity == "power" for channel in recording.header.channels)
