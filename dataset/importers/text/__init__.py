"""Parsing tables of text: their layout, columns, numbers and times."""
