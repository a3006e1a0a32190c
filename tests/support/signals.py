"""Recordings made from formulas, so that tests know the true values without the simulator."""

import numpy as np

from nilmlab.daq import new_recording
from nilmlab.schemas import Channel, Label, Load, RecordingHeader

CHANNELS = (Channel(name="V", quantity="voltage"), Channel(name="I", quantity="current"))

# By harmonic number: RMS amperes and the lag in radians.
CURRENTS = {
    "kettle": {1: (8.0, 0.0)},
    "lamp": {1: (0.3, 0.0)},
    "fan": {1: (0.4, 0.7), 3: (0.03, 0.5)},
    "laptop": {1: (0.25, -0.2), 3: (0.22, np.pi), 5: (0.18, 0.0), 7: (0.12, np.pi)},
}


def wave(harmonics, angle):
    return sum(np.sqrt(2) * rms * np.sin(number * angle - lag) for number, (rms, lag) in harmonics.items())


def mains_angle(seconds, rate=11_500.0, frequency=50.0, phase=1.0):
    return 2 * np.pi * frequency * np.arange(round(seconds * rate)) / rate + phase


def add_signals(lab, name, signals, rate=11_500.0, channels=CHANNELS, **label_fields):
    """Store (channels, samples) as they are, and return the recording's path."""
    header = RecordingHeader(sample_rate_hz=rate, channels=channels, dtype="float32", simulated=True)
    with new_recording(lab, name, header) as writer:
        writer.append(np.asarray(signals, np.float32))
        writer.labels = writer.labels.replace(**label_fields)
    return writer.path


def add_recording(lab, name, spans, seconds, rate=11_500.0, seed=0, labelled=True, **label_fields):
    """Store 220 V with the (appliance, on_s, off_s) of `spans` drawing their `CURRENTS`."""
    random = np.random.default_rng(seed)
    angle = mains_angle(seconds, rate, phase=random.uniform(0, 2 * np.pi))
    voltage = wave({1: (220, 0)}, angle) + random.normal(0, 0.2, len(angle))
    current = random.normal(0, 0.003, len(angle))
    ids = lab.register(Load(appliance) for appliance, _, _ in spans)
    labels = []
    for appliance, on_s, off_s in spans:
        start, end = round(on_s * rate), round(off_s * rate)
        current[start:end] += wave(CURRENTS[appliance], angle[start:end])
        labels.append(Label(*ids[Load(appliance)], start, end, "simulated"))
    if labelled:
        label_fields = {"labels": labels, "reviewed": [(0, len(angle))]} | label_fields
    return add_signals(lab, name, [voltage, current], rate, **label_fields)
