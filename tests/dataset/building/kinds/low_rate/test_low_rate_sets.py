import numpy as np
import pyarrow.parquet
import pytest
from power_houses import DAY, DISHWASHER_W, START_S, add_house, household, low_rate_set
from signals import CHANNELS, CURRENTS, add_recording, add_signals, mains_angle, wave

from nilmlab.dataset import export, import_files
from nilmlab.schemas import Channel, InputError, Label, Load
from nilmlab.schemas.recipe import SplitRecipe
from nilmlab.schemas.run import UNKNOWN

WHOLE = {"split": {"by": "none"}}
SAMPLE_S = 480 * 60


def in_order(samples):
    """Return the aggregate, the sub-meters and the targets, with the samples laid end to end."""
    aggregate, submeters, _, targets = samples.read()
    return aggregate[:, 255:-255].ravel(), np.hstack(submeters), np.hstack(targets)


def starts_s(samples, split):
    return samples.read_array("start_s", samples.indices(split))


def test_a_house_gives_every_minute_once_with_its_status(lab):
    watts = household(4) | {"kettle": np.zeros(4 * DAY)}
    add_house(lab, "home", watts)
    samples = low_rate_set(lab, **WHOLE)
    aggregate, submeters, targets = in_order(samples)
    assert samples.info.classes == ("fridge", "dishwasher")
    assert "kettle" in " ".join(samples.info.notes)
    assert aggregate == pytest.approx(watts["aggregate"])
    assert submeters[1] == pytest.approx(watts["dishwasher"])
    assert np.array_equal(targets[1], watts["dishwasher"] > 0)
    assert samples[1].aggregate == pytest.approx(watts["aggregate"][480 - 255 : 960 + 255])
    assert samples.read().start_s.tolist() == [START_S + SAMPLE_S * number for number in range(12)]
    assert samples.column("end")[:2].tolist() == [480, 960]


@pytest.mark.parametrize("step_s", [30, 60, 120])
def test_as_published_finer_readings_are_clipped_and_then_averaged(lab, step_s):
    watts = {name: np.repeat(values, 10) for name, values in household(1).items()}
    watts["fridge"][605] = watts["aggregate"][605] = 49_000
    add_house(lab, "home", watts, period_s=6)
    aggregate, submeters, _ = in_order(low_rate_set(lab, low_rate={"step_s": step_s, "published": True}, **WHOLE))
    for found, name, most_w in ((aggregate, "aggregate", 10_000), (submeters[0], "fridge", 300)):
        wanted = watts[name].clip(max=most_w).reshape(-1, step_s // 6).mean(1)
        assert found[: len(wanted)] == pytest.approx(wanted, rel=1e-5)


def test_readings_are_never_upsampled(lab):
    add_house(lab, "coarse", household(2), period_s=900)
    assert low_rate_set(lab, **WHOLE).info.recipe.low_rate.step_s == 900
    with pytest.raises(InputError, match=r"coarse\.h5 has a reading every 900 s, too few for steps of 60 s"):
        low_rate_set(lab, low_rate={"step_s": 60})
    add_house(lab, "fine", household(2, seed=1))
    samples = low_rate_set(lab, **WHOLE)
    assert set(samples.column("recording")) == {"fine"}
    assert "Left out for having less than a reading every 60 s: coarse." in samples.info.notes


def test_gaps_zeros_a_stuck_meter_and_a_missing_sub_meter_are_unknown(lab):
    watts = household(4)
    watts["aggregate"][100:130], watts["aggregate"][1000:1010], watts["aggregate"][2000:2200] = np.nan, 0, 321
    watts["dishwasher"][3000:3100] = np.nan
    add_house(lab, "home", watts)
    aggregate, _, targets = in_order(low_rate_set(lab, classes=["dishwasher", "washing_machine"], **WHOLE))
    gaps = np.r_[100:130, 1000:1010, 2000:2200]
    assert np.array_equal(np.flatnonzero(np.isnan(aggregate)), gaps)
    assert (targets[0, np.r_[gaps, 3000:3100]] == UNKNOWN).all()
    assert (targets[0] == UNKNOWN).sum() <= len(gaps) + 100 + 2 * 30
    assert (targets[1] == UNKNOWN).all()


def test_a_bench_that_mostly_draws_nothing_is_not_taken_for_a_stuck_meter(lab):
    dishwasher = household(2)["dishwasher"]
    add_house(lab, "bench", {"aggregate": dishwasher, "dishwasher": dishwasher})
    assert np.array_equal(in_order(low_rate_set(lab, **WHOLE))[2][0], dishwasher > 0)


def test_a_recipe_changes_one_part_of_a_rule(lab):
    add_house(lab, "home", household(2))
    samples = low_rate_set(lab, low_rate={"rules": {"Dishwasher": {"on_w": 1000}}}, **WHOLE)
    assert samples.info.recipe.low_rate.rules["dishwasher"].min_off_s == 1800
    assert in_order(samples)[2][1].sum() == 4 * (15 + 30 + 15)


@pytest.mark.parametrize("start_s", [START_S, 0])
def test_one_house_is_split_in_order_of_time_by_its_valid_steps(lab, start_s):
    watts = household(60)
    watts["aggregate"][20 * DAY : 50 * DAY] = np.nan
    add_house(lab, "home", watts, start_s=start_s)
    samples = low_rate_set(lab)
    train, validation, test = (samples.column("start")[samples.indices(split)] for split in samples.info.splits)
    assert (samples.info.split_by, samples.info.leaks) == ("time", False)
    assert (test.min(), len(test)) == (54 * DAY, 18)
    assert train.max() + 2 * 480 <= validation.min() <= validation.max() <= test.min() - 2 * 480
    assert samples.info.dropped == {"between splits": 2}


def test_later_recordings_leave_earlier_samples_on_their_side(lab):
    add_house(lab, "spring", household(10), house="home")
    tested = set(starts_s(low_rate_set(lab), "test"))
    add_house(lab, "summer", household(10, seed=1), start_s=START_S + 100 * 86_400, house="home")
    assert tested < set(starts_s(low_rate_set(lab), "test"))


@pytest.mark.parametrize("house", ["home", "named otherwise"])
@pytest.mark.parametrize("by", ["auto", "time"])
def test_overlapping_recordings_of_one_house_count_once_and_do_not_leak(lab, house, by):
    watts = household(20)
    add_house(lab, "coarse", {name: watts[name] for name in ("aggregate", "dishwasher")}, house="home")
    fine = {name: np.repeat(values[13 * DAY + 100 : 18 * DAY], 6) for name, values in watts.items()}
    add_house(lab, "fine", fine, period_s=10, start_s=START_S + 60 * (13 * DAY + 100), house=house)
    known = (low_rate_set(lab, **WHOLE).read().targets != UNKNOWN).sum((0, 2))
    assert known.tolist() == [pytest.approx(5 * DAY - 100, abs=2), 20 * DAY]
    samples = low_rate_set(lab, split={"by": by})
    seen_s = np.concatenate([starts_s(samples, "train"), starts_s(samples, "validation")])
    assert np.abs(seen_s[:, None] - starts_s(samples, "test")).min() >= 2 * SAMPLE_S


def test_a_split_by_recording_drops_the_training_time_that_the_test_recording_covers(lab):
    watts = household(20)
    add_house(lab, "long", watts, house="home")
    short = {name: values[5 * DAY : 8 * DAY] for name, values in watts.items()} | {"washer": np.ones(3 * DAY)}
    add_house(lab, "short", short, start_s=START_S + 5 * 86_400, house="home")
    samples = low_rate_set(
        lab,
        classes=["dishwasher", "washer"],
        cleaning={"duplicates": False},
        split={"by": "recording", "hold_out": ["short"]},
    )
    assert np.abs(starts_s(samples, "train")[:, None] - starts_s(samples, "test")).min() >= 2 * SAMPLE_S


def test_houses_are_held_out_and_on_power_comes_from_the_training_ones(lab):
    heaters = {"weak": 0.5, "strong": 1.0}
    for seed, (name, heater) in enumerate(heaters.items()):
        add_house(lab, name, household(8, seed, heater))
    built = low_rate_set(lab)
    assert (built.info.split_by, built.info.validation_by) == ("house", "time")
    for tested, trained in (("weak", "strong"), ("strong", "weak")):
        samples = built.resplit(SplitRecipe(by="house", hold_out=(tested,)))
        assert set(samples.column("house")[samples.indices("test")]) == {tested}
        mean_w = np.where(DISHWASHER_W > 100, heaters[trained], 1) @ DISHWASHER_W / len(DISHWASHER_W)
        assert samples.info.recipe.low_rate.on_power_w == pytest.approx({"fridge": 100, "dishwasher": mean_w}, rel=0.02)
    seen = built.resplit(SplitRecipe(by="time"))
    assert set(seen.column("house")[seen.indices("test")]) == set(heaters)


def test_a_labs_waveforms_give_power_and_their_reviewed_labels_give_status(lab):
    add_recording(lab, "take", [("kettle", 1, 2), ("lamp", 1.5, 4)], 4, rate=2000, reviewed=[(0, 6000)])
    samples = low_rate_set(lab, **WHOLE)
    aggregate, submeters, targets = in_order(samples)
    assert samples.info.recipe.low_rate.step_s == 0.1
    assert aggregate[[5, 12, 17, 25]] == pytest.approx(220 * np.array([0, 8, 8.3, 0.3]), abs=1)
    assert [np.flatnonzero(row == 1).tolist() for row in targets] == [[*range(10, 20)], [*range(15, 30)]]
    assert (targets[:, 30:] == UNKNOWN).all()
    assert np.isnan(submeters).all()


@pytest.mark.parametrize("by", ["time", "shuffled"])
def test_a_size_is_drawn_however_the_set_is_split(lab, by):
    add_house(lab, "home", household(10))
    assert len(low_rate_set(lab, size=10, split={"by": by})) == 10


def test_the_on_power_of_labelled_appliances_is_fitted_to_the_aggregate(lab):
    for day in "abc":
        add_recording(lab, day, [("kettle", 1, 2), ("lamp", 1.5, 3)], 4, rate=2000, seed=ord(day), day=day)
    info = low_rate_set(lab).info
    assert info.split_by == "day"
    assert info.recipe.low_rate.on_power_w == pytest.approx({"kettle": 1760, "lamp": 66}, rel=0.1)


def test_the_fitted_on_power_of_an_appliance_with_two_levels_is_its_mean(lab):
    unit, state = lab.register([Load("kettle")])[Load("kettle")]
    angle = mains_angle(4, 2000)
    for number, day in enumerate("abc"):
        amperes = np.repeat([0, 8, 1, 0], 2000) + number / 1000
        signals = [wave({1: (220, 0)}, angle), amperes * wave({1: (1, 0)}, angle)]
        add_signals(lab, day, signals, 2000, labels=[Label(unit, state, 2000, 6000)], reviewed=[(0, 8000)], day=day)
    assert low_rate_set(lab).info.recipe.low_rate.on_power_w == pytest.approx({"kettle": 220 * 4.5}, rel=0.05)


def test_a_current_sub_meter_gives_watts_and_status_though_clamped_the_wrong_way(lab):
    angle = mains_angle(3, 2000)
    kettle = wave(CURRENTS["kettle"], angle) * (np.arange(len(angle)) >= 2000)
    unit = lab.register([Load("kettle")])[Load("kettle")][0]
    channels = (*CHANNELS, Channel(name="S", quantity="current", submeter=unit))
    add_signals(lab, "take", [wave({1: (220, 0)}, angle), -kettle, -kettle], 2000, channels)
    aggregate, submeters, targets = in_order(low_rate_set(lab, **WHOLE))
    assert [aggregate[20], submeters[0, 20]] == pytest.approx([1760, 1760], rel=0.01)
    assert targets[0, [5, 20]].tolist() == [0, 1]


@pytest.mark.parametrize(
    ("meters", "days", "recipe", "message"),
    [
        (["fridge"], 1, "", "has no mains channel"),
        (["aggregate"], 1, "", "no sub-meters and no reviewed labels"),
        (["aggregate", "fridge"], 1, "", "3 samples of 28800 s are too few to split by time"),
        (["aggregate", "fridge"], 4, 'classes = ["oven"]', "class 'oven'; use one of fridge"),
        (["aggregate", "fridge"], 4, "low_rate.rules.oven.on_w = 5", "rule for 'oven', which is no class"),
        (["aggregate", "fridge"], 4, "low_rate.step_s = 0", "step_s"),
        (["aggregate", "fridge"], 4, "low_rate.step_s = 86400", "has no 8 steps of 86400 s"),
    ],
)
def test_what_cannot_be_built_is_refused_in_a_sentence(cli, lab, tmp_path, meters, days, recipe, message):
    add_house(lab, "home", {name: household(days)[name] for name in meters})
    (tmp_path / "recipe.toml").write_text(f'kind = "low-rate"\n{recipe}')
    assert message in cli.refusal("build", lab.root, "-o", tmp_path / "set.h5", "--recipe", tmp_path / "recipe.toml")
    assert not (tmp_path / "set.h5").exists()


def test_exports_hold_the_same_arrays(lab, tmp_path):
    add_house(lab, "home", household(8))
    samples = low_rate_set(lab)
    test = samples.read(samples.indices("test"))
    for format in ("npz", "parquet"):
        export(samples.path, tmp_path / format, format)
    table = pyarrow.parquet.read_table(tmp_path / "parquet" / "test.parquet")
    with np.load(tmp_path / "npz" / "test.npz") as archive:
        for name, wanted in test._asdict().items():
            np.testing.assert_array_equal(archive[name], wanted)
            np.testing.assert_array_equal(np.ravel(table[name].to_pylist()), wanted.ravel())


@pytest.mark.parametrize("published", [True, False])
def test_ukdale_house_2_has_the_activations_that_tpnilm_counts(lab, real_data, published):
    """TPNILM has 98 and 54 from 2013-05-22 to 2013-10-03 06:16, and reads a gap as off."""
    import_files(lab, [real_data / "low_rate" / "ukdale_house2_1min.csv.gz"])
    _, _, start_s, targets = low_rate_set(lab, low_rate={"published": published}, **WHOLE).read()
    times_s = (start_s[:, None] + 60 * np.arange(480)).ravel()
    on = np.hstack(targets)[:, (times_s >= 1_369_180_800) & (times_s < 1_380_780_960)] == 1
    assert (on[:, 1:] & ~on[:, :-1]).sum(1) == pytest.approx([98, 54], abs=5)
