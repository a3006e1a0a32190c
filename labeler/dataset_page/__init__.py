"""The Dataset page: coverage, building, looking at samples, and exports."""

from .page import DatasetPage

__all__ = ["DatasetPage"]
