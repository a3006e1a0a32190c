"""Labels made while recording: by guided scenarios, by keys and by sub-meters."""
