"""Copies that another program has changed stay with their originals, and nothing else is taken for a copy."""

import shutil
from itertools import combinations

import numpy as np
import pytest
from built_sets import built, store
from scipy.signal import resample_poly
from signals import CHANNELS, CURRENTS, mains_angle, wave

from nilmlab.daq import new_recording
from nilmlab.dataset.splits import Assignment, describe_split
from nilmlab.schemas import Lab, Label, Load, RecordingHeader, labels_path
from nilmlab.schemas.recipe import SplitRecipe
from nilmlab.schemas.set_info import SplitFile, known_recordings

pytestmark = pytest.mark.slow

RATE = 4000
QUICK = {"denoise": False, "points_per_cycle": 32, "cycles": 5}
LOADS = ["kettle", "fan", "laptop"] * 2


def take(load, seed, seconds=1.0, rate=RATE, on_s=0.0, off_s=np.inf, frequency=49.97, phase=None):
    random = np.random.default_rng(seed)
    angle = mains_angle(seconds, rate, frequency, random.uniform(0, 6) if phase is None else phase)
    is_on = (on_s * rate <= np.arange(len(angle))) & (np.arange(len(angle)) < off_s * rate)
    signals = np.array([wave({1: (230, 0), 5: (4, 1)}, angle), is_on * wave(CURRENTS[load], angle)])
    return signals + random.normal(size=signals.shape) * [[0.3], [0.005]]


def add(lab, name, load, signals, rate=RATE, **fields):
    return store(lab, name, signals, [(load, 0, signals.shape[1] / rate)], rate, **fields)


def originals(samples):
    return {source.name: source.copy_of for source in samples.info.sources if source.copy_of}


def sides(samples):
    names, tested = samples.column("recording"), samples.column("split") == "test"
    return {name: set(tested[names == name].tolist()) for name in set(names.tolist())}


CHANGES = {
    "rescaled and offset": lambda signals: (signals * [[1.02], [0.8]] + [[3], [0.2]], RATE),
    "current inverted": lambda signals: (signals * [[1], [-1]], RATE),
    "both inverted": lambda signals: (-signals, RATE),
    "three decimals": lambda signals: (signals.round(3), RATE),
    "one decimal": lambda signals: (signals.round(1), RATE),
    "16 bits": lambda signals: (np.round(signals / [[400], [50]] * 32768) * [[400], [50]] / 32768, RATE),
    "trimmed": lambda signals: (signals[:, 137:-59].round(2), RATE),
    "excerpt": lambda signals: (1.01 * signals[:, 1711:2900], RATE),
    "half the rate": lambda signals: (resample_poly(signals, 1, 2, axis=1, padtype="line"), RATE / 2),
    "44.1 kHz": lambda signals: (resample_poly(signals, 441, 40, axis=1, padtype="line")[:, 999:], 44_100),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_changed_copy_is_left_out(lab, change):
    for number, load in enumerate(LOADS):
        add(lab, f"take{number}", load, signals := take(load, number))
        add(lab, f"a copy of {number}", load, *CHANGES[change](signals))
    samples = built(lab, **QUICK)
    assert set(samples.column("recording")) == {f"take{number}" for number in range(6)}
    assert originals(samples) == {f"a copy of {number}": f"take{number}" for number in range(6)}


@pytest.mark.parametrize("by", ["recording", "day", "time"])
def test_a_copy_that_is_kept_shares_no_signal_across_the_split(lab, by):
    for number, load in enumerate(LOADS):
        add(lab, f"take{number}", load, signals := take(load, number, 3), day=f"day {number}")
        add(lab, f"take{number}_excel", load, signals[:, 250:].round(3), day="export")
    samples = built(lab, cleaning={"duplicates": False}, split={"by": by}, **QUICK)
    names, tested = samples.column("recording"), samples.column("split") == "test"
    starts, ends = (samples.column(edge) + 250 * np.char.endswith(names, "excel") for edge in ("start", "end"))
    one_take = names.astype("U5")[:, None] == names.astype("U5")
    overlap = one_take & (starts[:, None] < ends - 2) & (starts < ends[:, None] - 2)
    assert tested.any()
    assert not overlap[tested][:, ~tested].any()
    assert not samples.info.leaks


def test_a_copys_events_are_left_out(lab):
    for number, load in enumerate(LOADS):
        signals = take(load, number, 2, on_s=0.6, off_s=1.4)
        store(lab, f"take{number}", signals, [(load, 0.6, 1.4)], RATE)
        store(lab, f"take{number}_wav", 1.05 * signals[:, 400:], [(load, 0.5, 1.3)], RATE)
    samples = built(lab, kind="events", denoise=False)
    assert samples.info.dropped == {"duplicate": 12}
    assert sorted(samples.column("recording")) == sorted([f"take{number}" for number in range(6)] * 2)


def test_overlapping_excerpts_stay_together_though_they_share_no_event(lab):
    for number, load in enumerate(LOADS):
        signals = take(load, number, 3, on_s=0.5, off_s=2.5)
        store(lab, f"on{number}", signals[:, :8000], [(load, 0.5, 2)], RATE)
        store(lab, f"off{number}", signals[:, 4000:].round(3), [(load, 0, 1.5)], RATE)
    found = sides(built(lab, kind="events", denoise=False))
    assert [found[f"on{number}"] for number in range(6)] == [found[f"off{number}"] for number in range(6)]


def test_a_file_joined_from_others_keeps_only_what_is_new(lab):
    first, second, new = (take("fan", seed, 2, frequency=50, phase=1) for seed in range(3))
    add(lab, "first", "fan", first, day="mon")
    add(lab, "second", "fan", second, day="tue")
    add(lab, "joined", "fan", np.hstack([first[:, 4000:], new, second[:, :4000]]).round(3))
    samples = built(lab, **QUICK)
    starts = samples.column("start")[samples.column("recording") == "joined"] / RATE
    assert 0.9 < starts.min() < 1.3
    assert 2.6 < starts.max() < 3
    assert {source.name: source.day for source in samples.info.sources}.items() > {("first", "mon"), ("second", "tue")}


def test_a_copy_of_many_captures_in_one_file_is_found_in_each(lab):
    captures = [take("fan", seed, 0.15) for seed in range(12)]
    for name, gain in (("scope", 1), ("scope_scaled", 1.1)):
        header = RecordingHeader(sample_rate_hz=RATE, channels=CHANNELS, dtype="float32", simulated=True)
        with new_recording(lab, name, header) as writer:
            for second, signals in enumerate(captures, 1):
                writer.append((gain * signals).astype(np.float32), second * 10**9)
            label = Label(*lab.register([Load("fan")])[Load("fan")], 0, 12 * 600)
            writer.labels = writer.labels.replace(labels=[label], reviewed=[(0, 12 * 600)])
    assert [row.recording for row in built(lab, **QUICK).dropped("duplicate")] == ["scope_scaled"] * 12


def test_a_copy_with_missing_and_absurd_values_is_found(lab):
    signals = take("fan", 0, 3)
    signals[0, 3000], signals[1, 5000:5010], signals[1, 9000] = np.nan, np.inf, 9.9e37
    add(lab, "take", "fan", signals)
    add(lab, "take_excel", "fan", signals.round(3))
    assert originals(built(lab, **QUICK)) == {"take_excel": "take"}


def test_a_dead_clamp_on_the_same_line_is_no_copy(lab):
    add(lab, "fan", "fan", signals := take("fan", 0))
    store(lab, "other socket", signals * [[1], [0]], [], RATE)
    assert not originals(built(lab, **QUICK))


def test_copies_of_two_cycle_captures_are_kept_beside_their_originals(lab):
    for number, load in enumerate(LOADS * 2):
        add(lab, f"take{number}", load, signals := take(load, number, 0.042, 50_000), 50_000)
        add(lab, f"take{number}_excel", load, (-1.01 * signals[:, 31:]).round(3), 50_000)
    samples = built(lab, denoise=False)
    found = sides(samples)
    assert [found[f"take{number}_excel"] for number in range(12)] == [found[f"take{number}"] for number in range(12)]
    assert len(originals(samples)) == 12


def test_a_whole_short_capture_is_found_though_rounding_took_its_noise(lab):
    for number in range(4):
        add(lab, f"take{number}", "kettle", signals := take("kettle", number, 0.042, 50_000), 50_000)
        add(lab, f"take{number}_coarse", "kettle", np.array([signals[0].round(), signals[1].round(1)]), 50_000)
    assert originals(built(lab, denoise=False)) == {f"take{number}_coarse": f"take{number}" for number in range(4)}


def takes_in_step(number):
    return take("laptop", number, frequency=50, phase=1).round(1 + number % 3)


def without_noise(number):
    angle = mains_angle(1, RATE, 49.9)
    pulses = np.sign(np.sin(angle)) * np.maximum(abs(np.sin(angle)) - 0.9, 0)
    return np.array([wave({1: (230, 0)}, angle), (1 + number) * (10 * pulses if number % 2 else np.sin(angle))])


def rounded_formulas(number):
    """Each current rises and falls with the voltage, and rounding is all their noise."""
    sine = np.sin(mains_angle(1, RATE, 49.97))
    return np.array([325 * sine, [np.maximum(sine, 0), 11 * sine, 0.3 * sine, sine**15, 6 * sine, sine][number]]).round(
        3
    )


def side_by_side(number):
    """Heaters on one line, whose currents vary more with its voltage than with their own sensors' noise."""
    voltage = take("fan", 0)[0]
    return np.array([voltage, voltage / (30 + number) + np.random.default_rng(number + 1).normal(0, 0.002, RATE)])


def with_one_seed(number):
    signals = take("fan", 0, phase=1)
    signals[1] += (1.4**number - 1) * wave(CURRENTS["fan"], mains_angle(1, RATE, 49.97, 1))
    return signals


def skipping_cycles(number):
    signals = take("kettle", number, frequency=50, phase=0)
    signals[1] -= (np.arange(RATE) // 80 % 2) * wave(CURRENTS["kettle"], mains_angle(1, RATE, 50, 0)) / 2
    return signals


def disturbed_alike(number):
    """Something else on the sensor's supply disturbs every take in the same way."""
    signals = take("fan", number, phase=1)
    signals[1] += np.random.default_rng(99).normal(0, 0.01, RATE)
    return signals


@pytest.mark.parametrize(
    "signals_of",
    [takes_in_step, without_noise, rounded_formulas, side_by_side, with_one_seed, skipping_cycles, disturbed_alike],
)
def test_recordings_that_are_only_alike_are_no_copies(lab, signals_of):
    for number in range(6):
        add(lab, f"take{number}", "fan", signals_of(number))
    samples = built(lab, **QUICK)
    assert not originals(samples)
    assert "duplicate" not in samples.info.dropped
    assert not any(bool(known_recordings([first], [second])) for first, second in combinations(samples.info.sources, 2))


def test_a_copy_is_recognised_in_another_lab(lab, tmp_path):
    other = Lab(tmp_path / "other", create=True)
    for number, (load, change) in enumerate(zip(LOADS * 2, CHANGES.values(), strict=False)):
        add(lab, f"take{number}", load, signals := take(load, number))
        add(other, f"copy{number}", load, *change(signals))
        add(other, f"new{number}", load, take(load, 100 + number))
    learned = built(lab, **QUICK).info.sources
    known = [one.name for one in built(other, **QUICK).info.sources if known_recordings([one], learned)]
    assert known == [f"copy{number}" for number in range(len(CHANGES))]


@pytest.mark.parametrize("name", ["take0 - Copy", "Copy of take0", "a"])
@pytest.mark.parametrize("with_labels", [False, True])
def test_a_copied_file_moves_nothing(lab, name, with_labels):
    paths = [add(lab, f"take{n}", load, take(load, n), day=f"d{n // 3}") for n, load in enumerate(LOADS)]
    before = built(lab, **QUICK)
    shutil.copy(paths[0], lab.recording_path(name))
    if with_labels:
        shutil.copy(labels_path(paths[0]), labels_path(lab.recording_path(name)))
    after = built(lab, **QUICK)
    for column in ("recording", "day", "split"):
        assert after.column(column).tolist() == before.column(column).tolist()
    assert originals(after) == ({name: "take0"} if with_labels else {})


def test_a_copy_that_is_imported_later_moves_nothing(lab):
    for number, load in enumerate(LOADS):
        add(lab, f"take{number}", load, take(load, number))
    before = built(lab, **QUICK)
    for number, load in enumerate(LOADS):
        add(lab, f"a{number}", load, take(load, number).round(3))
    after = built(lab, **QUICK)
    assert sides(after) == sides(before)


def test_a_stored_split_that_tested_only_copies_still_holds_out_recordings(lab, tmp_path):
    for number, load in enumerate(LOADS):
        add(lab, f"take{number}", load, take(load, number))
    add(lab, "take0_excel", "kettle", take("kettle", 0).round(3))
    add(lab, "take1_excel", "fan", take("fan", 1).round(3))
    names = {source.id: source.name for source in built(lab, **QUICK).info.sources}
    tested = {name: name.endswith("excel") for name in names.values()}
    recordings = {id_: {"recording": name} for id_, name in names.items()}
    SplitFile(by="recording", test=tested, recordings=recordings).save(file := tmp_path / "split.json")
    samples = built(lab, split={"file": str(file)}, **QUICK)
    assert set(samples.column("recording")[samples.column("split") == "test"]) == {"take0", "take1"}
    assert any("both trained and tested on take0, take1" in note for note in samples.info.notes)


def test_the_audit_counts_changed_copies_that_a_split_has_parted(lab):
    add(lab, "take", "fan", signals := take("fan", 0))
    add(lab, "take_excel", "fan", signals.round(3))
    add(lab, "other", "fan", take("fan", 1))
    samples = built(lab, cleaning={"duplicates": False}, **QUICK).resplit(SplitRecipe(by="none"))
    is_copy = samples.column("recording") == "take_excel"
    samples.catalogue.rows["split"] = np.where(is_copy, 2, 0)
    described = describe_split(Assignment(samples.catalogue, "recording", "recording"))
    assert (described["leaks"], described["audit"].duplicates) == (True, is_copy.sum())
