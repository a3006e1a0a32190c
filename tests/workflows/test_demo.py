from pathlib import Path

import numpy as np
import pytest
from signals import CHANNELS

from nilmlab.daq import new_recording
from nilmlab.schemas import RecordingHeader

pytestmark = pytest.mark.slow


def test_the_demo_goes_from_nothing_to_a_model_that_has_learned(tmp_path, cli):
    done = cli.json("demo", tmp_path / "demo")
    assert done["f1_macro"] > 0.9
    assert "imulated" in Path(done["report"]).read_text("utf-8").partition("</title>")[0]
    counts = cli.json("info", done["dataset"])["splits"]
    assert {split: len(np.load(Path(done["export"], f"{split}.npz"))["targets"]) for split in counts} == counts
    assert "Macro F1" in cli("info", done["run"]).out
    assert "--force" in cli.refusal("demo", tmp_path / "demo")


def test_the_demo_never_mixes_with_real_recordings(lab, cli):
    with new_recording(lab, "real", RecordingHeader(sample_rate_hz=1000, channels=CHANNELS, dtype="int16")) as writer:
        writer.append(np.zeros((2, 10), np.int16))
    assert "real recordings" in cli.refusal("demo", lab.root, "--force")
    assert len(lab.recording_paths()) == 1
