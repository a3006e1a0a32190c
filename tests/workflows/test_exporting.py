import numpy as np
import onnx
import pytest
from training_sets import formula_set

import nilmlab
from nilmlab.schemas import InputError


@pytest.mark.slow
def test_one_function_exports_a_dataset_a_lab_and_a_run(tmp_path):
    path = formula_set(tmp_path)
    nilmlab.train(path, tmp_path / "run", epochs=1, settings={"min_epoch_samples": 0}, report=False)
    for source, format in ((path, "npz"), (tmp_path / "lab", "archive"), (tmp_path / "run", "onnx")):
        done = nilmlab.export(source, tmp_path / format)
        assert (done.folder, done.format) == (tmp_path / format, format)
    assert len(np.load(tmp_path / "npz" / "test.npz")["targets"]) > 0
    assert len(nilmlab.Lab(tmp_path / "archive").recording_paths()) == 5
    onnx.checker.check_model(tmp_path / "onnx" / "model.onnx")
    sizes = [file.stat().st_size for file in done.folder.iterdir()]
    assert (done.files, done.bytes) == (len(sizes), sum(sizes))

    with pytest.raises(InputError, match="is a run, which has no format 'npz'"):
        nilmlab.export(tmp_path / "run", tmp_path / "wrong", "npz")
    with pytest.raises(InputError, match=r"set\.h5"):
        nilmlab.export(path, tmp_path / "wrong", "onnx")
    assert not (tmp_path / "wrong").exists()
