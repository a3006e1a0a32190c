"""Signal processing of mains waveforms: cycles, power, resampling and event detection."""
