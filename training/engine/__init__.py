"""Training a model: the plan, the loop, batches, checkpoints and devices."""
