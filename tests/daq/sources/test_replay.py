import numpy as np
import pytest
from signals import CHANNELS
from source_reading import opened

from nilmlab.daq import load_rig, new_recording, open_source
from nilmlab.daq.sources import replay
from nilmlab.schemas import Calibration, InputError, RecordingHeader, Rig

CODES = np.arange(6000, dtype=np.int16).reshape(2, -1)


@pytest.fixture
def played(lab):
    header = RecordingHeader(sample_rate_hz=1000, channels=CHANNELS, dtype="int16")
    with new_recording(lab, "played", header) as writer:
        writer.append(CODES[:, :1250], 5_000_000_000)
        writer.append(CODES[:, 1250:], 60_000_000_000)
        writer.labels = writer.labels.replace(corrections={"I": Calibration(gain=-1)})
    return writer


@pytest.mark.parametrize(("speed", "lasts_s"), [(1, 3.0), (10, 0.3), (0, 0.0)])
def test_it_gives_every_code_and_gap_at_its_speed(played, monkeypatch, speed, lasts_s):
    class Clock:
        now = 0.0

        def monotonic(self):
            return self.now

        def sleep(self, seconds):
            self.now += seconds

    monkeypatch.setattr(replay, "time", clock := Clock())
    with opened(Rig(source={"kind": "replay", "path": str(played.path), "speed": speed})) as source:
        blocks = list(iter(source.read, None))
    assert np.array_equal(np.hstack([block.codes for block in blocks]), CODES)
    assert {int(block.codes[0, 0]): block.start_ns for block in blocks if block.start_ns} == {0: 5e9, 1250: 60e9}
    assert clock.now == pytest.approx(lasts_s)


def test_it_is_a_new_recording_with_the_old_ones_corrections(played):
    with opened(load_rig(played.path)) as source:
        assert source.header.id != played.header.id == source.header.source["replay_of"]
        assert source.header.channels[1].calibration.gain == -1


def test_a_file_that_is_no_recording_is_refused(tmp_path):
    (tmp_path / "notes.h5").write_text("no HDF5")
    with pytest.raises(InputError, match=r"notes\.h5"):
        open_source(load_rig(tmp_path / "notes.h5"))
