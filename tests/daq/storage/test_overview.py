import numpy as np
import pytest
from signals import add_recording, add_signals

from nilmlab.daq import Recording
from nilmlab.daq.storage.overview import Overview

RATE = 11_500


@pytest.fixture
def recording(lab):
    with Recording(add_recording(lab, "minute", [("kettle", 20, 40), ("fan", 30, 50)], 60)) as opened:
        yield opened


def built(recording, lab):
    (overview := Overview(recording, lab.cache_folder)).build()
    return overview


@pytest.mark.parametrize("per_column", [1, 37, 256, 4096, 65_536])
def test_bounds_are_the_lowest_and_highest_samples_at_every_scale(lab, per_column):
    noise = np.random.default_rng(0).normal(size=(2, 700_001)).astype(np.float32)
    noise[1, 70_000:200_000] = np.nan
    edges = 65_536 + per_column * np.arange(10)
    with Recording(add_signals(lab, "noise", noise)) as recording:
        low, high = built(recording, lab).channels(edges)

    columns = noise[:, edges[0] : edges[-1]].reshape(2, 9, -1)
    # The last column also takes in the row that its end falls in.
    np.testing.assert_array_equal(low[:, :-1], np.fmin.reduce(columns, 2)[:, :-1])
    np.testing.assert_array_equal(high[:, :-1], np.fmax.reduce(columns, 2)[:, :-1])


def test_power_is_that_of_the_loads(recording, lab):
    _, (active_w, reactive_var) = built(recording, lab).power(np.arange(0, 61, 2) * RATE)

    assert active_w[[2, 12, 17, 22]] == pytest.approx([0, 1760, 1760 + 88 * np.cos(0.7), 88 * np.cos(0.7)], abs=1)
    assert reactive_var[[12, 22]] == pytest.approx([0, 88 * np.sin(0.7)], abs=1)


def test_the_cache_serves_the_next_opening_unless_it_is_damaged_or_the_calibration_changed(recording, lab):
    edges = np.arange(0, 61) * RATE
    expected = built(recording, lab).channels(edges)
    np.testing.assert_array_equal(Overview(recording, lab.cache_folder).channels(edges), expected)

    (file,) = lab.cache_folder.rglob("power.npy")
    file.write_bytes(file.read_bytes()[:200])
    assert not Overview(recording, lab.cache_folder).complete
    built(recording, lab)

    recording.labels_file.update(lambda labels: labels.replace(corrections={"I": {"gain": 2}}))
    assert not Overview(recording, lab.cache_folder).complete
    assert built(recording, lab).channels(edges)[:, 1] == pytest.approx(2 * expected[:, 1])
