"""The Label page."""

from ..page import Page as LabelPage

__all__ = ["LabelPage"]
