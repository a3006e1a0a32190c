"""A run's network as an ONNX model, with an example of its inputs and outputs."""

import warnings
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from ...schemas import Progress, StrPath, atomic_folder, silent
from ..runs.run import Run


class _Probabilities(nn.Module):
    def __init__(self, run: Run) -> None:
        super().__init__()
        self.network, self._activate = run.network, run.activate

    def forward(self, *inputs: Tensor) -> Tensor:
        return self._activate(self.network(*inputs))


def export_onnx(run: StrPath, output: StrPath, *, force: bool = False, progress: Progress = silent) -> Path:
    """Write model.onnx into the folder `output`, and return its path. It takes what `Run.inputs` returns."""
    loaded = Run(run)
    model, shapes = _Probabilities(loaded).eval(), loaded.shapes.inputs
    names = [f"input_{number}" for number in range(1, len(shapes) + 1)]
    random = np.random.default_rng(0)
    example = tuple(random.random((2, *shape), np.float32) for shape in shapes)
    with atomic_folder(output, force=force) as folder:
        progress("Tracing the network", 0, 1)
        with warnings.catch_warnings(action="ignore"):  # They are about PyTorch's own internals.
            program = torch.onnx.export(
                model,
                loaded.tensors(example),
                input_names=names,
                output_names=["probabilities"],
                dynamic_shapes=(tuple({0: torch.export.Dim.DYNAMIC} for _ in shapes),),
                dynamo=True,
                verbose=False,
            )
        assert program is not None
        program.model.metadata_props["nilmlab_run"] = loaded.info.model_dump_json(
            include={"model": True, "task": True, "settings": True, "dataset": {"classes", "recipe", "simulated"}},
            exclude={"dataset": {"recipe": {"split": {"file"}}}},  # A path on this computer.
        )
        program.save(folder / "model.onnx")
        with torch.no_grad():
            expected = model(*loaded.tensors(example)).numpy()
        inputs = dict(zip(names, example, strict=True))
        np.savez(
            folder / "example.npz", allow_pickle=False, probabilities=expected, classes=loaded.info.classes, **inputs
        )
        progress("Tracing the network", 1, 1)
    return Path(output, "model.onnx")
