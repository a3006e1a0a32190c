import numpy as np
import pytest
from power_houses import add_house, household, low_rate_set

from nilmlab.schemas.run import UNKNOWN
from nilmlab.training.augmentation.distractors import distractor_w
from nilmlab.training.augmentation.synthetic_households import Households


def windows(samples, invented_share, count=200):
    households = Households(samples, samples.indices("train"), invented_share)
    return households(samples.read([0] * count), np.random.default_rng(0))


def test_recorded_windows_begin_anywhere_in_the_training_time_and_never_leave_it(lab):
    watts = household(10)
    watts["aggregate"] = 1 + np.arange(len(watts["aggregate"])) / 2
    add_house(lab, "home", watts)
    samples = low_rate_set(lab)
    made = windows(samples, 0)
    minutes = (made.aggregate - 1) * 2
    assert np.nanmax(minutes) == samples.column("end")[samples.indices("train")].max() - 1
    assert set(np.diff(minutes)[np.isfinite(np.diff(minutes))]) == {1}
    assert len(set(np.nanmin(minutes, 1) % 480)) > 100
    core = minutes[:, 15:-15]
    known = np.isfinite(core)
    assert np.array_equal(made.targets[:, 1][known], watts["dishwasher"][core[known].astype(int)] > 0)
    assert (made.targets[:, 1][~known] == UNKNOWN).all()


def test_invented_windows_hold_other_machines_whose_power_is_in_the_aggregate_where_they_are_on(lab):
    add_house(lab, "home", household(10))
    made = windows(low_rate_set(lab), 1)
    known = made.targets != UNKNOWN
    assert np.array_equal(made.submeters[known] > 0, made.targets[known] == 1)
    rest_w = made.aggregate[:, 15:-15] - made.submeters.sum(1)
    assert np.nanmin(rest_w) > 50
    assert np.nanmedian(rest_w[made.submeters[:, 1] > 1000]) < 700  # The recorded machine has been taken out.
    heaters_w = np.nanmax(made.submeters[:, 1], 1)
    assert np.percentile(heaters_w[heaters_w > 1000], [5, 95]) == pytest.approx([1400, 2650], rel=0.15)
    whole = (made.targets[:, 1, [0, -1]] == 0).all(1) & (made.targets[:, 1] == 1).any(1)
    assert np.std((made.targets[whole, 1] == 1).sum(1)) > 10


def test_an_appliance_without_a_sub_meter_in_some_house_stays_unknown_there(lab):
    add_house(lab, "full", household(6))
    partial = household(6, seed=1)
    add_house(lab, "partial", {"aggregate": partial["aggregate"], "dishwasher": partial["dishwasher"]})
    made = windows(low_rate_set(lab, split={"by": "time"}), 1)
    assert (made.targets[:, 0] == UNKNOWN).all(1).mean() == pytest.approx(0.5, abs=0.15)


def test_no_distractor_resembles_a_class():
    random, edges_min = np.random.default_rng(0), np.arange(511.0)
    heaters = ["Kettle", "water_heater", "oven"]
    assert max(distractor_w(edges_min, [], random).max() for _ in range(10)) > 2000
    assert max(distractor_w(edges_min, [*heaters, "lamp"], random).max() for _ in range(20)) < 700
    assert not distractor_w(edges_min, [*heaters, "lamp", "fridge"], random).any()
