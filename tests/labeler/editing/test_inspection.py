import numpy as np
import pytest
from signals import CHANNELS, add_signals, mains_angle, wave

from nilmlab.daq import Recording
from nilmlab.labeler.editing.inspection import inspect
from nilmlab.schemas import Calibration, Span

DELAY_S = 4e-4
CYCLE = np.linspace(0, 2 * np.pi, 230, endpoint=False)


@pytest.mark.parametrize("sign", [1, -1])
def test_the_added_current_is_corrected_for_the_channels_delay(lab, sign):
    angle = mains_angle(1)
    late = angle - 2 * np.pi * 50 * DELAY_S
    background, load = {1: (1, 0.5)}, {1: (5, 0), 3: (1, 0.3)}
    current = wave(background, late) + wave(load, late) * (np.arange(len(angle)) >= 5750)
    channels = (CHANNELS[0], CHANNELS[1].replace(calibration=Calibration(delay_s=DELAY_S)))
    path = add_signals(lab, "late", [wave({1: (220, 0)}, angle), sign * current], channels=channels)
    with Recording(path) as recording:
        found = inspect(recording, (sign,), Span(5750, 5760), Span(0, recording.samples))
    # Without the correction, the error is about 1 A.
    assert found.waves.added[0] == pytest.approx(wave(load, CYCLE), abs=0.03)
    assert found.waves.raw[0] == pytest.approx(wave(load, CYCLE) + wave(background, CYCLE), abs=0.03)
    assert (found.delta_w, found.delta_var) == pytest.approx((1100, 0), abs=3)
