"""Splitting samples into train, validation and test, and auditing the result."""

from .assignment import Assignment, assign_splits, fold_recipes
from .leakage_audit import describe_split
from .stored_splits import StoredSplit
from .stratified_sampling import draw_quota

__all__ = ["Assignment", "StoredSplit", "assign_splits", "describe_split", "draw_quota", "fold_recipes"]
