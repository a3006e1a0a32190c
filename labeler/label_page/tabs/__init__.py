"""The tabs beside the timeline, and the inspector."""
