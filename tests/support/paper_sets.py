"""Tiny labs whose appliances differ in shape as well as in size, so that every published feature tells them apart."""

import numpy as np
from signals import CURRENTS, add_signals, mains_angle, wave

from nilmlab.schemas import Channel, Lab, Label, Load

RATE_HZ = 3200
APPLIANCES = ("fan", "kettle", "laptop")


def event_lab(folder, phases=1, days=4, names=APPLIANCES):
    """Return a lab with a recording a day, in which each appliance runs alone, twice."""
    lab = Lab(folder, create=True)
    ids = lab.register(map(Load, names))
    channels = tuple(
        Channel(name=f"{quantity}{phase + 1}", quantity=quantity, phase=phase + 1)
        for quantity in ("voltage", "current")
        for phase in range(phases)
    )
    for day in range(days):
        random = np.random.default_rng(day)
        angles = mains_angle(6.5, RATE_HZ) - 2 * np.pi / 3 * np.arange(phases)[:, None]
        current, labels = random.normal(0, 0.002, angles.shape), []
        for turn in range(6):
            start, end = round((turn + 0.5) * RATE_HZ), (turn + 1) * RATE_HZ
            drawn = wave(CURRENTS[APPLIANCES[turn % 3]], angles[:, start:end])
            current[:, start:end] += random.uniform(0.95, 1.05) * drawn
            labels.append(Label(*ids[Load(names[turn % 3])], start, end, "simulated"))
        voltage = wave({1: (220, 0)}, angles) + random.normal(0, 0.2, angles.shape)
        fields = {"labels": labels, "reviewed": [(0, angles.shape[1])], "day": f"day{day}"}
        add_signals(lab, f"day{day}", [*voltage, *current], RATE_HZ, channels, **fields)
    return lab
