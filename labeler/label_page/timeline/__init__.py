"""The plots and label lanes along the time axis."""
