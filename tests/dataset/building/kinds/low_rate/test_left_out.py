"""Recordings, meters and steps that a low-rate build must not trust, and houses that it must not make up."""

import numpy as np
import pytest
from power_houses import DAY, START_S, add_house, household, low_rate_set
from signals import CURRENTS, add_recording, add_signals, mains_angle, wave

from nilmlab.daq import Recording, new_recording
from nilmlab.dataset import import_files
from nilmlab.dataset.preprocessing.power_windows import read_mains
from nilmlab.schemas import Channel, InputError, Label, Load, RecordingHeader
from nilmlab.schemas.run import UNKNOWN

WHOLE = {"split": {"by": "none"}}
MONTH_S = 31 * 86_400


def in_kw(watts, *meters):
    return {name: values / (1000 if name in meters else 1) for name, values in watts.items()}


def notes_on(samples, name):
    return " ".join(note for note in samples.info.notes if name in note)


def add_import(lab, name, watts, start_s, settings):
    """Store a real recording as early imports did, with the file's name as its house."""
    load = Load("dishwasher", name)
    unit = lab.register([load])[load][0]
    channels = [
        Channel(name="aggregate", quantity="power"),
        Channel(name="dishwasher", quantity="power", submeter=unit),
    ]
    source = {"kind": "import", "file": f"{name}.csv", "settings": settings}
    header = RecordingHeader(sample_rate_hz=1 / 60, channels=channels, dtype="float32", source=source)
    with new_recording(lab, name, header) as writer:
        writer.append(np.array([watts["aggregate"], watts["dishwasher"]], np.float32), start_s * 10**9)
        writer.labels = writer.labels.replace(house=name)


@pytest.mark.parametrize("meters", [("aggregate", "fridge", "dishwasher"), ("aggregate",)])
def test_a_house_in_kw_is_named_and_left_out_or_refused_if_alone(lab, meters):
    path = add_house(lab, "odd", in_kw(household(4), *meters))
    with pytest.raises(InputError, match="odd seems to be logged in kW"):
        low_rate_set(lab)
    add_house(lab, "plain", household(4, seed=1))
    samples = low_rate_set(lab)
    assert set(samples.column("recording")) == {"plain"}
    assert "kW" in notes_on(samples, "odd")
    with Recording(path) as recording, pytest.raises(InputError, match="logged in kW"):
        read_mains(recording, samples.info.recipe)


@pytest.mark.parametrize("meter", ["fridge", "dishwasher"])
@pytest.mark.parametrize("low_rate", [{}, {"floor_w": 10}])
def test_one_sub_meter_in_kw_is_named_and_its_status_unknown(lab, meter, low_rate):
    add_house(lab, "home", in_kw(household(4), meter))
    samples = low_rate_set(lab, low_rate=low_rate, **WHOLE)
    unknown = (samples.read().targets == UNKNOWN).mean((0, 2))
    assert unknown.tolist() == [name == meter for name in samples.info.classes]
    assert f"{meter} of home" in notes_on(samples, "kW")
    with pytest.raises(InputError, match="logged in kW"):
        low_rate_set(lab, classes=[meter], low_rate=low_rate, **WHOLE)


def test_an_unused_appliance_is_off_and_named_but_not_taken_for_one_in_kw(lab):
    watts = household(4)
    watts["dishwasher"] = 2 + watts["aggregate"] / 1000  # Standby, and crosstalk from the other circuits.
    add_house(lab, "home", watts)
    samples = low_rate_set(lab, **WHOLE)
    assert not samples.read().targets[:, 1].any()
    assert "dishwasher is never on" in notes_on(samples, "home")


def test_monthly_files_are_one_house(lab, tmp_path):
    for number, name in enumerate(["april", "may", "june"]):
        watts = household(4, seed=number)
        times_s = START_S + number * MONTH_S + 60 * np.arange(4 * DAY)
        rows = np.column_stack([times_s, watts["aggregate"], watts["dishwasher"]])
        np.savetxt(tmp_path / f"{name}.csv", rows, "%d", ",", header="time,aggregate,dishwasher", comments="")
        import_files(lab, [tmp_path / f"{name}.csv"])
    samples = low_rate_set(lab)
    assert samples.info.split_by == "time"
    assert set(samples.column("recording")[samples.indices("test")]) == {"june"}
    assert "--house" in notes_on(samples, "april")


@pytest.mark.parametrize(
    ("names", "apart_s", "is_stated", "by"),
    [
        (["april", "may", "june"], MONTH_S, False, "time"),
        (["home_2024", "home_2025"], MONTH_S, False, "time"),
        (["smith", "jones"], MONTH_S, True, "house"),
        (["smith", "jones"], 0, False, "house"),
        (["house1", "house2"], MONTH_S, False, "house"),
    ],
)
def test_a_stored_house_that_is_only_a_files_name_is_no_house(lab, names, apart_s, is_stated, by):
    for number, name in enumerate(names):
        settings = {"house": name} if is_stated else {}
        add_import(lab, name, household(4, seed=number), START_S + number * apart_s, settings)
    assert low_rate_set(lab).info.split_by == by


def test_months_without_a_house_stay_one_house_when_each_has_a_finer_copy(lab):
    for number in range(2):
        watts, start_s = household(4, seed=number), START_S + number * MONTH_S
        add_house(lab, f"month{number}", watts, start_s=start_s, house="")
        finer = {name: np.repeat(values, 2) for name, values in watts.items()}
        add_house(lab, f"month{number}_fine", finer, period_s=30, start_s=start_s, house="")
    assert low_rate_set(lab).info.split_by == "time"
    assert (low_rate_set(lab, **WHOLE).read().targets[:, 0] != UNKNOWN).sum() == 8 * DAY


def test_simulated_houses_are_left_out_beside_real_ones_unless_asked_for(lab):
    add_import(lab, "real", household(4), START_S, {})
    add_house(lab, "made_up", household(4, seed=1))
    samples = low_rate_set(lab)
    assert (set(samples.column("recording")), samples.info.classes) == ({"real"}, ("dishwasher",))
    assert not samples.info.simulated
    assert "simulated" in notes_on(samples, "made_up")
    assert set(low_rate_set(lab, include_simulated=True).column("recording")) == {"real", "made_up"}


def test_every_recording_that_gives_no_sample_is_named(lab):
    add_house(lab, "home", household(4))
    for number in range(6):
        add_house(lab, f"mains{number}", {"aggregate": household(1, seed=number)["aggregate"]})
    watts = household(1, seed=9)
    add_house(lab, "short", {name: values[:5] for name, values in watts.items()})
    add_house(lab, "silent", watts | {"aggregate": np.full(DAY, np.nan)})
    add_house(lab, "other", {"aggregate": watts["aggregate"], "oven": watts["dishwasher"]})
    notes = " ".join(low_rate_set(lab).info.notes)
    for text in ("mains5", "(too short): short", "silent has no usable reading", "(no status): other"):
        assert text in notes


def test_a_load_that_no_label_explains_is_unknown_and_a_steady_background_is_off(lab):
    path = add_recording(lab, "take", [("lamp", 0, 6), ("kettle", 1, 2), ("kettle", 3, 5)], 6, rate=2000)
    with Recording(path) as recording:
        first = [label for label in recording.labels.labels if label.start == 2000]
        recording.labels_file.update(lambda labels: labels.replace(labels=first))
    samples = low_rate_set(lab, **WHOLE)
    status = samples.read().targets[0, 0, :60]
    wanted = np.repeat([0, 1, 0, UNKNOWN, 0], [10, 10, 10, 20, 10])
    assert np.array_equal(np.delete(status, [29, 50]), np.delete(wanted, [29, 50]))  # These two hold part of a cycle.
    assert "no label explains" in notes_on(samples, "take")


def status_in(samples, name):
    return set(samples.read(samples.column("recording") == name).targets.ravel().tolist()) - {UNKNOWN}


@pytest.mark.parametrize(("day", "wanted"), [("", set()), ("another", {0})])
def test_a_whole_recording_marked_as_idle_with_a_load_on_is_not_off(lab, day, wanted):
    add_recording(lab, "take", [("fan", 1, 2)], 3, rate=2000)
    add_recording(lab, "idle", [], 3, rate=2000, seed=1)
    add_recording(lab, "wrong", [("kettle", 0, 3)], 3, rate=2000, seed=2, labels=[], day=day)
    samples = low_rate_set(lab, **WHOLE)
    assert status_in(samples, "idle") == {0}
    assert status_in(samples, "wrong") == wanted
    assert ("no label explains" in notes_on(samples, "wrong")) == (not wanted)


def test_a_disconnected_clamp_is_not_the_appliance(lab):
    add_recording(lab, "take", [("kettle", 1, 2)], 3, rate=2000)
    unit, state = lab.register([Load("kettle")])[Load("kettle")]
    add_recording(lab, "loose", [], 3, rate=2000, seed=1, labels=[Label(unit, state, 2000, 4000)])
    samples = low_rate_set(lab, **WHOLE)
    assert (status_in(samples, "take"), status_in(samples, "loose")) == ({0, 1}, {0})
    assert "clamp" in notes_on(samples, "loose")


def test_a_stored_sub_meter_keeps_a_name_that_a_new_import_refuses(lab):
    watts = household(4)
    channels = [Channel(name="mains", quantity="power"), Channel(name="wet", quantity="power", submeter="washer/dryer")]
    with new_recording(
        lab, "home", RecordingHeader(sample_rate_hz=1 / 60, channels=channels, dtype="float32")
    ) as writer:
        writer.append(np.array([watts["aggregate"], watts["dishwasher"]], np.float32), START_S * 10**9)
    assert low_rate_set(lab, **WHOLE).info.classes == ("washer/dryer",)


@pytest.mark.parametrize(("volts", "factor", "cause"), [(220, 1000, "too large"), (1.1, 1, "no mains voltage")])
def test_waveforms_of_a_wrong_scale_are_named_and_left_out(lab, volts, factor, cause):
    unit, state = lab.register([Load("kettle")])[Load("kettle")]
    angle = mains_angle(3, 2000)
    signals = [wave({1: (volts, 0)}, angle), factor * wave(CURRENTS["kettle"], angle)]
    add_signals(lab, "odd", signals, 2000, labels=[Label(unit, state, 0, 6000)], reviewed=[(0, 6000)])
    with pytest.raises(InputError, match=cause):
        low_rate_set(lab, **WHOLE)
    add_recording(lab, "plain", [("kettle", 1, 2)], 3, rate=2000)
    samples = low_rate_set(lab, **WHOLE)
    assert set(samples.column("recording")) == {"plain"}
    assert cause in notes_on(samples, "odd")
