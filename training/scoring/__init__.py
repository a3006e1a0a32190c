"""Metrics, baselines and evaluation."""
