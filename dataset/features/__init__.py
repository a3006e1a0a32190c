"""Features: pure, batched functions from waveforms to what a network sees."""
