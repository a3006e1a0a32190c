"""New training samples, made from the recorded ones."""
