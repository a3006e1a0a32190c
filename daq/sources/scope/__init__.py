"""Oscilloscopes through VISA."""
