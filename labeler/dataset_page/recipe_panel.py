"""The recipe as a form, which can be loaded from and saved to the file that the command line takes."""

from PyQt6.QtWidgets import QFileDialog, QLineEdit, QWidget

from ...schemas.recipe import Recipe, load_recipe
from ..forms import ModelForm
from ..page import Page
from ..widgets import button, column, row, scrolled

_FILES = "Recipe (*.toml)"


class RecipePanel(QWidget):
    def __init__(self, page: Page) -> None:
        super().__init__()
        self._folder = page.session.lab.root
        self.name = QLineEdit()
        self.name.setPlaceholderText("Name of the dataset")
        self.form = ModelForm(Recipe, Recipe(), hidden={"file", "rules", "on_power_w"})
        load = button("Load a recipe…", lambda: page.attempt(self._load), "link")
        save = button("Save it…", lambda: page.attempt(self._save), "link")
        self.setLayout(column(self.name, scrolled(self.form), row(load, save, None)))

    def _load(self) -> None:
        if name := QFileDialog.getOpenFileName(self, "Load a recipe", str(self._folder), _FILES)[0]:
            self.form.set_value(load_recipe(name))

    def _save(self) -> None:
        recipe = self.form.value()
        if name := QFileDialog.getSaveFileName(self, "Save the recipe", str(self._folder / "recipe.toml"), _FILES)[0]:
            recipe.save(name if name.lower().endswith(".toml") else f"{name}.toml")
