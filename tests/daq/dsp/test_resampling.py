import numpy as np
import pytest
from signals import mains_angle, wave

from nilmlab.daq import cycle_edges, resample_cycles


def aligned(harmonics, rate, seconds):
    angle = mains_angle(seconds, rate, frequency=49.9, phase=-0.05)
    edges = cycle_edges(wave({1: (220, 0)}, angle).astype(np.float32), rate)
    return resample_cycles(wave(harmonics, angle).astype(np.float32), edges[:-1], edges[1:], 230)


@pytest.mark.parametrize("rate", [6400, 11_500, 12_500, 250_000])
def test_every_rate_gives_the_same_cycle_up_to_the_ends(rate):
    harmonics = {1: (2, 0.4), 3: (1, 2), 21: (0.2, 1)}
    cycles = aligned(harmonics, rate, 0.101)
    assert cycles.shape == (5, 230)
    assert np.abs(cycles - wave(harmonics, np.arange(230) * 2 * np.pi / 230)).max() < 0.01


def test_what_the_new_rate_cannot_hold_does_not_alias():
    assert np.abs(aligned({200: (1, 0)}, 250_000, 0.101)).max() < 0.005
