import numpy as np
import pytest
from built_sets import RATE, bench, built, store
from guided_bench import GuidedRun
from signals import wave

from nilmlab.daq import Recording
from nilmlab.daq.recorder.messages import Command
from nilmlab.schemas import InputError
from nilmlab.schemas.scenario import Campaign

HAIR_DRYER = {1: (7.0, 0.02), 3: (0.12, 0.4)}
BACKGROUND = {1: (0.9, 0.5), 3: (0.2, 1.0)}
QUICK = {"denoise": False, "points_per_cycle": 32, "split": {"by": "none"}}


@pytest.fixture
def add(lab):
    """Store `running` with the (harmonics, on_s, off_s) of `others` beside it, labelled as `running` by default."""

    def add(name, running, seconds, labels=None, others=(), sign=1, **fields):
        angle, signals = bench(running, seconds, seed=len(lab.recording_paths()))
        for harmonics, on_s, off_s in others:
            during = slice(round(on_s * RATE), round(off_s * RATE))
            signals[1, during] += wave(harmonics, angle[during])
        store(lab, name, signals * [[1], [sign]], running if labels is None else labels, **fields)

    return add


def kept_s(samples, name, combination):
    """Return the start and end of each sample of a recording that has these targets."""
    chosen = (samples.column("recording") == name) & (samples.column("combination") == combination)
    return samples.column("start")[chosen] / RATE, samples.column("end")[chosen] / RATE


def count_between(samples, name, combination, first_s, last_s):
    start_s, end_s = kept_s(samples, name, combination)
    return int(((end_s > first_s) & (start_s < last_s)).sum())


def named(samples):
    return "".join(note for note in samples.info.notes if "no label explains" in note)


@pytest.mark.parametrize("background", [{1: (0, 0)}, BACKGROUND], ids=["bare", "on a background"])
@pytest.mark.parametrize("labels", [[], [("fan", 17, 20)], [("fan", 2, 5)]], ids=["missing", "late", "ends early"])
def test_loaded_time_is_never_exported_as_nothing_on(lab, add, labels, background):
    add("good", [("fan", 2, 6)], 8, others=[(background, 0, 8)])
    add("wrong", [("fan", 2, 20)], 22, labels, others=[(background, 0, 22)])
    samples = built(lab, **QUICK)
    assert count_between(samples, "wrong", "none", 2.02, 19.98) == 0
    assert len(kept_s(samples, "wrong", "none")[0]) >= 8
    assert len(kept_s(samples, "wrong", "fan")[0]) >= 13 * len(labels)
    assert "wrong" in named(samples)
    assert "good" not in named(samples)


def test_a_load_of_four_watts_is_found_and_the_rule_can_be_turned_off(lab, add):
    add("a", [("fan", 1, 3)], 12, others=[({1: (4 / 220, 0)}, 6, 10)])
    assert count_between(built(lab, **QUICK), "a", "none", 6.2, 9.8) == 0
    everything = built(lab, "all.h5", cleaning={"unexplained": False, "transients": False}, **QUICK)
    assert count_between(everything, "a", "none", 6.2, 9.8) >= 18


@pytest.mark.parametrize("change", ["steady", "drifting", "wavering"])
def test_a_background_stays(lab, add, change):
    add("bare", [("fan", 1, 3)], 4)
    angle, signals = bench([("fan", 10, 20)], 30, seed=9)
    time_s = np.arange(len(angle)) / RATE
    factor = {"steady": 1, "drifting": 1 + time_s / 100, "wavering": 1 + 0.1 * np.sin(2 * time_s)}[change]
    signals[1] += factor * wave(BACKGROUND, angle)
    store(lab, "house", signals, [("fan", 10, 20)])
    assert "unexplained load" not in built(lab, **QUICK).info.dropped


@pytest.mark.parametrize("on_s", [0, 1], ids=["whole files", "files with idle time"])
@pytest.mark.parametrize("load", ["kettle", "laptop", "fan"])
def test_a_whole_file_marked_none_with_a_load_on_is_left_out(lab, add, load, on_s):
    add("fan", [("fan", on_s, 3)], 3)
    add("lamp", [("lamp", on_s, 3)], 3)
    add("wrong", [(load, 0, 3)], 3, labels=[], sign=-1)
    samples = built(lab, **QUICK)
    assert set(samples.column("recording")) == {"fan", "lamp"}
    assert "wrong" in named(samples)


@pytest.mark.parametrize("field", ["house", "day"])
def test_each_house_and_day_has_its_own_background(lab, add, field):
    for place, others in (("bench", []), ("kitchen", [(BACKGROUND, 0, 3)])):
        add(f"{place}_fan", [("fan", 0, 3)], 3, others=others, **{field: place})
        for take in "12":
            add(f"{place}_idle{take}", [], 3, others=others, **{field: place})
    assert built(lab, **QUICK).info.dropped == {}


def test_a_label_that_ends_early_in_a_file_without_idle_time_keeps_its_windows(lab, add):
    add("good", [("fan", 1, 3)], 3)
    add("early", [("kettle", 0, 8)], 8, [("kettle", 0, 2)])
    samples = built(lab, **QUICK)
    assert len(kept_s(samples, "early", "none")[0]) == 0
    assert len(kept_s(samples, "early", "kettle")[0]) == 9


def test_a_lab_whose_only_load_never_stops_is_refused(lab, add):
    add("early", [("kettle", 0, 8)], 8, [("kettle", 0, 2)])
    with pytest.raises(InputError, match="no label explains are left out of early"):
        built(lab, **QUICK)


@pytest.mark.parametrize(("on_s", "off_s"), [(12, 30), (2, 12), (2, 28)], ids=["outlasts", "precedes", "both"])
def test_a_load_that_reaches_into_idle_time_is_followed_under_a_label(lab, add, on_s, off_s):
    add("lamp", [("lamp", 0, 1)], 1)
    add("a", [("fan", 5, 25)], 30, others=[(HAIR_DRYER, on_s, off_s)])
    samples = built(lab, cleaning={"transients": False}, **QUICK)
    assert samples.read().current.std(-1).max() < 0.45
    alone_s = 20 - (min(off_s, 25) - max(on_s, 5))
    assert len(kept_s(samples, "a", "fan")[0]) == pytest.approx(5 * alone_s, abs=3)


@pytest.mark.parametrize("evidence", ["known appliance", "other takes"])
@pytest.mark.parametrize("off_s", [14, 20])
def test_a_load_that_starts_beside_a_labelled_one_is_left_out(lab, add, evidence, off_s):
    if evidence == "known appliance":
        add("dryer", [], 3, [("hair_dryer", 1, 3)], others=[(HAIR_DRYER, 1, 3)])
    else:
        add("takes", [("fan", 1, 3), ("fan", 4, 6)], 6)
    add("both", [("fan", 0, 20)], 20, others=[(HAIR_DRYER, 8.05, off_s)])
    samples = built(lab, **QUICK)
    assert count_between(samples, "both", "fan", 8.07, off_s - 0.02) == 0
    assert len(kept_s(samples, "both", "fan")[0]) == pytest.approx(5 * (28 - off_s), abs=3)
    assert "both" in named(samples)


def test_an_unlabelled_load_is_followed_while_other_labels_come_and_go(lab, add):
    add("dryer", [], 3, [("hair_dryer", 1, 3)], others=[(HAIR_DRYER, 1, 3)])
    add("fan", [("fan", 1, 3)], 3)
    add("busy", [("fan", 0, 30), ("lamp", 12, 18)], 30, others=[(HAIR_DRYER, 6, 24)])
    samples = built(lab, cleaning={"transients": False}, **QUICK)
    busy = np.flatnonzero(samples.column("recording") == "busy")
    assert samples.read(busy).current.std(-1).max() < 0.45
    assert len(busy) == pytest.approx(5 * 12, abs=4)


@pytest.mark.parametrize("takes", [1, 3])
def test_an_appliances_own_second_stage_stays(lab, add, takes):
    add("kettle", [("kettle", 1, 3)], 3)
    # With one take, only a step unlike any other appliance can be told for its own.
    heater = {1: (5.0 if takes == 1 else 8.0, 0)}
    for take in range(takes):
        add(f"washer{take}", [], 20, [("washer", 1, 20)], others=[(BACKGROUND, 1, 20), (heater, 12, 16)])
    assert "unexplained load" not in built(lab, cleaning={"transients": False}, **QUICK).info.dropped


def test_an_event_does_not_take_in_an_unlabelled_load_that_follows_it(lab, add):
    add("good", [("fan", 1, 3)], 4)
    add("both", [("fan", 1, 7)], 7, others=[(HAIR_DRYER, 2.5, 7)])
    samples = built(lab, kind="events", **QUICK)
    assert samples.read().current.std(-1).max() < 0.45
    assert "both" in named(samples)


def test_a_discarded_take_that_is_reviewed_by_mistake_is_not_nothing_on(lab):
    redone = []

    def redo_once(session, bench):
        runs = bench.truth()
        if not redone and runs and runs[0].end - runs[0].start > 6 * bench.header.sample_rate_hz:
            redone.append(True)
            session.handle_command(Command(action="redo"))

    campaign = Campaign(scenarios=[{"name": "dry", "steps": ["hair_dryer:high"]}], hold_s=10)
    run = GuidedRun(lab.root, campaign, redo_once, thermostat_speed=0)
    with Recording(run.status.path) as recording:
        recording.labels_file.update(lambda labels: labels.replace(reviewed=[(0, run.samples)], flags=()))
    samples = built(lab, **QUICK)
    rms_a, combination = samples.read().current.std(-1).max((1, 2)), samples.column("combination")
    assert rms_a[combination == "none"].max() < 0.05
    assert (combination == "hair_dryer").sum() >= 40


@pytest.mark.parametrize("background", [BACKGROUND, {1: (0.5, 0)}], ids=["motor", "heater"])
def test_idle_files_keep_their_background_beside_a_load_that_adds_no_power(lab, add, background):
    always = (background, 0, 3)
    add("kettle", [("kettle", 0, 3)], 3, others=[always])
    add("filter", [], 3, [("filter", 0, 3)], others=[always, ({1: (0.03, -np.pi / 2)}, 0, 3)])
    add("filter_too", [], 3, [("ballast", 0, 3)], others=[always, ({1: (0.03, np.pi / 2)}, 0, 3)])
    add("idle", [], 3, others=[always])
    assert built(lab, **QUICK).info.dropped == {}


@pytest.mark.parametrize("on_s", [0, 1], ids=["whole files", "files with idle time"])
@pytest.mark.parametrize(("extra", "is_left_out"), [(HAIR_DRYER, True), ({1: (4.0, 0)}, False)], ids=["known", "own"])
def test_a_known_appliance_that_is_on_for_exactly_as_long_as_another_label(lab, add, on_s, extra, is_left_out):
    add("dryer", [], 3, [("hair_dryer", on_s, 3)], others=[(HAIR_DRYER, on_s, 3)])
    for take in "12":
        add(f"fan{take}", [("fan", on_s, 3)], 3)
    add("both", [("fan", on_s, 3)], 3, others=[(extra, on_s, 3)])
    samples = built(lab, **QUICK)
    assert (len(kept_s(samples, "both", "fan")[0]) == 0) == is_left_out == ("both" in named(samples))
    assert "fan" not in named(samples)
