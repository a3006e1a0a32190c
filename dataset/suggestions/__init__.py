"""Label suggestions: events found in the waveform, paired, grouped and named after the lab's own labels."""

from .event_cache import Event, detect
from .suggester import Suggester, Suggestion

__all__ = ["Event", "Suggester", "Suggestion", "detect"]
