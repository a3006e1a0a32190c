import h5py
import numpy as np
import pytest
from counting_source import CountingSource, counted

from nilmlab.daq import Recording, recover
from nilmlab.daq.recorder.live_file import LiveFile
from nilmlab.daq.sources.base import Block
from nilmlab.daq.storage.recovery import lookup3
from nilmlab.schemas import InputError


@pytest.fixture
def interrupted(lab, tmp_path):
    """The bytes of a live file that holds 300 committed samples, and a segment that was not yet committed."""
    with LiveFile(tmp_path / "live.h5", CountingSource().header, Block(counted(0, 100), 1)) as live:
        live.append(Block(counted(100, 300)))
        live.commit()
        live.append(Block(counted(500, 30_000), 2))
        live.file.flush()
        lab.recording_path("cut").write_bytes(live.path.read_bytes())
    return lab.recording_path("cut")


def test_the_checksum_is_that_of_jenkins_own_example():
    assert lookup3(b"Four score and seven years ago") == 0x17770551


@pytest.mark.parametrize("lost_bytes", [0, 100_000])
def test_recovery_leaves_only_what_was_committed(lab, interrupted, lost_bytes):
    interrupted.write_bytes(interrupted.read_bytes()[: -lost_bytes or None])
    with Recording(interrupted) as recording:
        assert recording.segments == [(0, 300, 1)]
    assert [(one.name, one.duration_s) for one in recover(lab).recovered] == [("cut", 0.3)]
    with h5py.File(interrupted) as file:
        assert np.array_equal(file["samples"], counted(0, 300).T)
        assert file["segments"][:].tolist() == [[0, 1]]


@pytest.mark.parametrize("cut", ["in the header", "in the samples"])
def test_a_damaged_file_is_named_and_untouched_and_the_others_are_recovered(lab, interrupted, cli, cut):
    content = interrupted.read_bytes()
    stump = content[: 600 if cut == "in the header" else content.index(counted(250, 260).T.tobytes())]
    lab.recording_path("a stump").write_bytes(stump)
    printed = cli("recover", lab.root, status=2)
    assert "Recovered cut" in printed.out
    assert "a stump.h5" in printed.err
    assert lab.recording_path("a stump").read_bytes() == stump


def test_a_file_of_another_kind_is_sent_to_import(tmp_path):
    (tmp_path / "scope.csv").write_text("1,2")
    with pytest.raises(InputError, match="nilmlab import"):
        Recording(tmp_path / "scope.csv")
