"""The Label page."""

from .page import LabelPage

__all__ = ["LabelPage"]
