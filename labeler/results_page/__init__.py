"""The Results page: training, and what came of it."""
