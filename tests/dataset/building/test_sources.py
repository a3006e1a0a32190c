import pytest
from built_sets import RATE, bench, built, record, store
from signals import CHANNELS

from nilmlab.daq import new_recording
from nilmlab.dataset.building.api import build_for_scoring
from nilmlab.schemas import InputError, Label, Load, RecordingHeader

FAN = [("fan", 0.5, 2)]


def add_real(lab, name, labelled=True):
    with new_recording(lab, name, RecordingHeader(sample_rate_hz=RATE, channels=CHANNELS, dtype="float32")) as writer:
        writer.append(bench(FAN * labelled, 2, seed=7)[1].astype("float32"))
        label = Label(*lab.register([Load("fan")])[Load("fan")], RATE // 2, 2 * RATE)
        writer.labels = writer.labels.replace(labels=[label] * labelled, reviewed=[(0, 2 * RATE)])


@pytest.mark.parametrize("kind", ["windows", "events"])
def test_simulated_recordings_are_left_out_beside_real_ones_unless_asked_for(lab, kind):
    record(lab, "computed", FAN, 2)
    settings = {"kind": kind, "split": {"by": "none"}}
    assert built(lab, "alone.h5", **settings).info.simulated
    add_real(lab, "measured")
    samples = built(lab, **settings)
    assert (set(samples.column("recording")), samples.info.simulated) == ({"measured"}, False)
    assert any("simulated" in note and "computed" in note for note in samples.info.notes)
    both = built(lab, "both.h5", include_simulated=True, **settings)
    assert (set(both.column("recording")), both.info.simulated) == ({"computed", "measured"}, True)
    assert not build_for_scoring(lab, lab.root / "scored.h5", both.info.recipe).simulated


def test_real_idle_time_alone_does_not_join_simulated_appliances(lab):
    record(lab, "computed", FAN, 2)
    add_real(lab, "measured", labelled=False)
    with pytest.raises(InputError, match="include_simulated"):
        built(lab)


def test_every_recording_that_gives_no_sample_is_named_with_its_reason(lab):
    record(lab, "good", FAN, 2)
    for number in range(6):
        record(lab, f"blank{number}", [], 0.1, reviewed=[])
    record(lab, "unchecked", FAN, 2, seed=1, reviewed=[])
    record(lab, "brief", [("fan", 0, 0.1)], 0.1, seed=2)
    store(lab, "unplugged", bench([], 2, seed=3)[1], FAN)
    notes = built(lab, cycles=10, split={"by": "none"}).info.notes
    assert f"Left out for having no labels: {', '.join(f'blank{number}' for number in range(6))}." in notes
    assert "Left out for having no reviewed span: unchecked." in notes
    assert "No sample is left of these recordings (too short): brief." in notes
    assert "Only idle time is left of these recordings (same as idle): unplugged." in notes


def test_a_recording_renamed_without_its_labels_file_keeps_its_samples(lab):
    record(lab, "other", FAN, 2)
    record(lab, "old", FAN, 2, seed=1).rename(lab.recording_path("new"))
    assert set(built(lab, split={"by": "none"}).column("recording")) == {"new", "other"}
