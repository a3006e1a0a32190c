"""Oscilloscopes through VISA."""

from .source import ScopeSource

__all__ = ["ScopeSource"]
