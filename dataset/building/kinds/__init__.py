"""The kinds of dataset: windows, events and low-rate."""
