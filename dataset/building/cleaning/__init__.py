"""The rules by which a build leaves out waveform samples."""
