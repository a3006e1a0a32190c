"""The Results page: training, and what came of it."""

from .page import ResultsPage

__all__ = ["ResultsPage"]
