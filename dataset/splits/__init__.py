"""Splitting samples into train, validation and test, and auditing the result."""

from ...schemas.recipe import Recipe
from ..kinds import PowerSamples
from ..set_file import SampleIndex
from .assignment import Assignment, assign_splits, fold_recipes
from .leakage_audit import describe_split
from .low_rate import split_sequences
from .stored_splits import StoredSplit
from .stratified_sampling import draw_quota

__all__ = ["Assignment", "StoredSplit", "describe_split", "draw_quota", "fold_recipes", "split_set"]


def split_set(
    catalogue: SampleIndex,
    recipe: Recipe,
    power: PowerSamples | None,
    stored: StoredSplit | None = None,
    size: int | None = None,
) -> tuple[Assignment, Recipe]:
    """Return the splits, and the recipe with the choices filled in. A low-rate set also needs its samples' `power`."""
    if power is None:
        assignment = assign_splits(catalogue, recipe.split, recipe.seed, stored, size)
    else:
        assignment, recipe = split_sequences(catalogue, power, recipe, stored, size)
    return assignment, recipe.replace(split=recipe.split.replace(by=assignment.by))
