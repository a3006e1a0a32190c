import numpy as np
import pytest

from nilmlab.dataset.appliance_power import fit_power_w


def test_an_appliance_with_two_states_gets_its_mean_and_none_of_the_background():
    on = np.array([[0, 0], [1, 0], [1, 0], [0, 1], [1, 1], [1, 1]])
    assert fit_power_w(on, 50 + np.array([0, 40, 800, 5, 45, 805])) == pytest.approx([420, 5])


def test_appliances_that_were_only_recorded_alone_keep_all_their_power():
    assert fit_power_w(np.eye(2), np.array([2000, 60])) == pytest.approx([2000, 60])
