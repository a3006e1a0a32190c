"""Power logs that repeat another's readings under other times."""

import shutil

import numpy as np
import pytest
from power_houses import DAY, START_S, add_house, household, low_rate_set

from nilmlab.schemas import Lab, labels_path
from nilmlab.schemas.set_info import known_recordings

YEAR_S = 365 * 86_400


def changed(watts, first=0):
    return {name: np.round(1.03 * values[first:]) for name, values in watts.items()}


@pytest.mark.parametrize(("start_s", "first"), [(START_S + 3600, 0), (START_S + YEAR_S, 777), (0, 2 * DAY)])
def test_a_rescaled_and_rounded_log_is_no_other_house(lab, start_s, first):
    add_house(lab, "home", watts := household(6))
    add_house(lab, "flat", household(6, seed=1))
    add_house(lab, "export", changed(watts, first), start_s=start_s)
    samples = low_rate_set(lab)
    assert set(samples.column("recording")) == {"home", "flat"}
    assert {source.name: source.house for source in samples.info.sources}["export"] == "home"


def test_logs_with_one_schedule_are_no_copies(lab):
    for number in range(3):
        watts = household(6)
        watts["aggregate"] += np.random.default_rng(number + 1).normal(0, 20, 6 * DAY)
        add_house(lab, f"house{number}", watts, start_s=START_S + number * YEAR_S)
    samples = low_rate_set(lab)
    assert len(set(samples.column("house"))) == 3


def test_a_copied_log_is_recognised_in_another_lab(lab, tmp_path):
    other = Lab(tmp_path / "other", create=True)
    add_house(lab, "home", watts := household(6))
    add_house(other, "export", changed(watts, DAY), start_s=START_S + 3600)
    add_house(other, "flat", household(6, seed=1))
    (learned,) = low_rate_set(lab).info.sources
    assert [bool(known_recordings([learned], [source])) for source in low_rate_set(other).info.sources] == [True, False]


def test_a_copied_file_of_a_log_is_not_the_original(lab):
    path = add_house(lab, "home", household(6))
    before = low_rate_set(lab)
    shutil.copy(path, copy := lab.recording_path("home - Copy"))
    shutil.copy(labels_path(path), labels_path(copy))
    after = low_rate_set(lab)
    for column in ("recording", "split"):
        assert after.column(column).tolist() == before.column(column).tolist()
