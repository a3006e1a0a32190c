"""Splitting samples into train, validation and test, and auditing the result."""

from .assignment import Assignment, assign_splits, fold_recipes
from .audit import describe_split
from .drawing import draw_quota
from .memory import SplitMemory

__all__ = ["Assignment", "SplitMemory", "assign_splits", "describe_split", "draw_quota", "fold_recipes"]
