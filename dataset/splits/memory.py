"""Keeping a split in a file, so that later builds leave its groups where they were."""

from pathlib import Path

from ...schemas import DocumentFile, InputError, Lab
from ...schemas.recipe import Grouping, Recipe
from ...schemas.set_info import SplitFile


class SplitMemory:
    """The recipe's split file, or else the lab's own: one for each kind, grouping, seed and share."""

    def __init__(self, lab: Lab, recipe: Recipe) -> None:
        self._folder, self._recipe = lab.root / "splits", recipe
        self._learnt: SplitFile | None = None
        self.notes: list[str] = []

    @property
    def grouping(self) -> Grouping | None:
        """The grouping of the file that the recipe names, if that exists."""
        file = self._recipe.split.file
        return SplitFile.load(file).by if file and Path(file).exists() else None

    def recall(self, by: Grouping) -> SplitFile:
        path = self._path(by)
        earlier = SplitFile.load(path) if path.exists() else SplitFile(by=by)
        if earlier.by != by:
            raise InputError(f"{path} splits by {earlier.by}, not by {by}; change the recipe or name another file.")
        return earlier

    def learn(self, assigned: SplitFile, finer: tuple[Grouping, ...]) -> None:
        """Hold a split until `save`. `finer` are the groupings that it was preferred to."""
        self._learnt = assigned
        left = [by for by in finer if self._path(by).exists()]
        if left and not self._path(assigned.by).exists():
            self.notes.append(
                f"The lab now has enough to split by {assigned.by}, which is stricter; "
                f'to continue the earlier split instead, set by = "{left[0]}" under [split] in a recipe.'
            )

    def save(self) -> None:
        if (learnt := self._learnt) is None:
            return
        path = self._path(learnt.by)
        try:
            DocumentFile(path, learnt).update(lambda earlier: earlier if earlier == learnt else learnt)
        except OSError:
            # A lab on a read-only disk cannot grow either, so its split stays the same without the file.
            if self._recipe.split.file:
                raise

    def _path(self, by: Grouping) -> Path:
        recipe, split = self._recipe, self._recipe.split
        name = f"{recipe.kind}-by-{by}-seed{recipe.seed}-test{split.test:g}-validation{split.validation:g}.json"
        return Path(split.file) if split.file else self._folder / name
