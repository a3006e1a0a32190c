"""Studies: a paper's tables and figures, made from a lab's own recordings."""

from .runner import run_study as run_study
