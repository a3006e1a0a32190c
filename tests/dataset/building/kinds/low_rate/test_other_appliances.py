"""The default thresholds, caps and durations, on appliances that are unlike the paper's."""

import numpy as np
import pytest
from power_houses import DAY, START_S, add_house, low_rate_set

from nilmlab.daq import Recording
from nilmlab.dataset.preprocessing.power_windows import read_mains
from nilmlab.dataset.preprocessing.status import apply_min_durations
from nilmlab.schemas import InputError, Recipe
from nilmlab.schemas.run import UNKNOWN

WHOLE = {"split": {"by": "none"}}
MINUTES = np.arange(4 * DAY)


def running(minutes, every):
    return (MINUTES - 100) % every < minutes


def with_mains(**appliances):
    watts = sum(appliances.values())
    return {"aggregate": watts + np.random.default_rng(int(watts.sum())).normal(200, 3, len(watts)), **appliances}


def in_order(samples):
    aggregate, submeters, _, targets = samples.read()
    return aggregate[:, 255:-255].ravel(), np.hstack(submeters)[0], np.hstack(targets)[0]


@pytest.mark.parametrize(
    ("name", "on_w", "standby_w", "minutes", "every"),
    [
        ("kettle", 1500, 0, 3, 360),
        ("kettle", 3300, 0, 3, 360),
        ("fridge", 40, 0, 20, 60),
        ("fridge", 40, 12, 45, 60),
        ("fridge", 450, 0, 20, 60),
        ("washing_machine", 2800, 0, 25, 720),
        ("washing_machine", 400, 25, 15, 720),
        ("dishwasher", 3000, 14, 20, 720),
        ("microwave", 180, 0, 4, 360),
        ("car_charger", 11_000, 0, 240, DAY),
        ("car_charger", 22_000, 70, 240, DAY),
        ("water_heater", 27_000, 0, 1, 360),
        ("television", 90, 25, 240, DAY),
        ("lamp", 8, 0, 240, DAY),
        ("lamp", 40, 0, 1000, DAY),
    ],
)
def test_an_appliance_is_on_when_it_runs_and_keeps_its_watts(lab, name, on_w, standby_w, minutes, every):
    on = running(minutes, every)
    noise = np.random.default_rng(1).normal(1, 0.03, len(on))
    watts = with_mains(**{name: np.where(on, on_w, standby_w) * noise})
    path = add_house(lab, "home", watts)
    samples = low_rate_set(lab, **WHOLE)
    aggregate, submeter, status = in_order(samples)
    assert np.array_equal(status, on)
    assert aggregate == pytest.approx(watts["aggregate"], rel=1e-5)
    assert submeter == pytest.approx(watts[name], rel=1e-5)
    recipe = samples.info.recipe
    with Recording(path) as recording:
        assert read_mains(recording, recipe).aggregate == pytest.approx(watts["aggregate"], rel=1e-5)
    assert np.array_equal(apply_min_durations(on[None, None], [name], recipe.low_rate)[0, 0], on)


def test_each_house_has_its_own_threshold_and_an_unused_month_is_off(lab):
    on = running(240, DAY)
    add_house(lab, "a", with_mains(television=np.where(on, 30.0, 0)), house="small")
    add_house(lab, "b", with_mains(television=np.where(on, 200.0, 35)), house="large", start_s=START_S + 10**6)
    add_house(lab, "c", with_mains(television=np.full(len(on), 35.0)), house="large", start_s=START_S + 10**7)
    assert np.array_equal(in_order(low_rate_set(lab, **WHOLE))[2], [*on, *on, *np.zeros(len(on))])


def test_a_fridge_that_seldom_rests_is_not_standing_by_between_defrosts(lab):
    on = running(1300, DAY)
    add_house(lab, "home", with_mains(fridge=on * np.where(running(20, DAY), 200.0, 35)))
    assert np.array_equal(in_order(low_rate_set(lab, **WHOLE))[2], on)


def test_one_low_level_is_asked_about(lab):
    add_house(lab, "home", with_mains(television=np.full(len(MINUTES), 20.0)))
    with pytest.raises(InputError, match=r"television .* home, .* set on_w under \[low_rate.rules.television\]"):
        low_rate_set(lab, **WHOLE)
    assert not in_order(low_rate_set(lab, low_rate={"rules": {"television": {"on_w": 30}}}, **WHOLE))[2].any()


@pytest.mark.parametrize(("period_s", "readings"), [(6, 1), (6, 30), (60, 1), (60, 3)])
@pytest.mark.parametrize("meters", [["aggregate"], ["fridge"], ["aggregate", "fridge"]])
def test_a_glitch_is_a_missing_reading(lab, meters, period_s, readings):
    on, per_step = running(20, 60), 60 // period_s
    true = with_mains(fridge=100.0 * on)
    watts = {name: np.repeat(values, per_step) for name, values in true.items()}
    for name in meters:
        watts[name][610 * per_step :][:readings] = 49_150
    add_house(lab, "home", watts, period_s=period_s)
    samples = low_rate_set(lab, **WHOLE)
    aggregate, submeter, status = in_order(samples)
    known = status != UNKNOWN
    assert (~known).sum() == readings // per_step
    assert aggregate[known] == pytest.approx(true["aggregate"][known], rel=1e-5)
    assert submeter[known] == pytest.approx(true["fridge"][known])
    assert any("no appliance can draw" in note and "home" in note for note in samples.info.notes)


@pytest.mark.parametrize(
    "low_rate",
    [
        {"published": True},
        {"max_aggregate_w": 10_000, "floor_w": 10, "rules": {"kettle": {"on_w": 2000, "max_w": 3100, "min_on_s": 12}}},
    ],
)
def test_the_papers_values_hold_when_asked_for_or_stored(lab, low_rate):
    kettle = 1500.0 * running(3, 720) + 3300 * np.roll(running(3, 720), 50) + 4
    watts = with_mains(kettle=kettle, others=11_000.0 * np.roll(running(60, DAY), 200))
    add_house(lab, "home", watts)
    samples = low_rate_set(lab, classes=["kettle"], low_rate=low_rate, **WHOLE)
    aggregate, submeter, status = in_order(samples)
    assert np.array_equal(status, kettle > 2000)
    assert (aggregate.max(), submeter.max(), submeter.min()) == (10_000, 3100, 0)
    assert Recipe.model_validate_json(samples.info.recipe.model_dump_json()).low_rate.rules["kettle"].on_w == 2000
