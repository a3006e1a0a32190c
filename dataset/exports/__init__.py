"""Datasets and labs in the formats of other tools."""

from .api import LAB_FORMATS, SET_FORMATS, Export, export

__all__ = ["LAB_FORMATS", "SET_FORMATS", "Export", "export"]
