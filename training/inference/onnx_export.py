"""A run's network as an ONNX model, with an example of its inputs and outputs."""

import warnings
from pathlib import Path

import numpy as np

from ...schemas import InputError, Progress, StrPath, atomic_folder, require_extra, silent
from ..models.spec import ModelLike
from ..runs.folder import read_run
from ..runs.run import Run


def export_onnx(
    run: StrPath, output: StrPath, *, model: "ModelLike | None" = None, force: bool = False, progress: Progress = silent
) -> Path:
    """Export a run's network as model.onnx, which takes what `Run.inputs` returns and gives probabilities.

    Parameters
    ----------
    run : path
        A folder that `train` wrote.
    output : path
        The folder to write.
    model : str or ModelSpec, optional
        Your own model again, if the run was trained with one.
    force : bool
        Replace an earlier export.
    progress : callable
        Called with the stage, the amount done and the total.

    Returns
    -------
    Path
        The path of model.onnx.
    """
    info = read_run(run)
    if not info.is_network:
        raise InputError(
            f"{run} holds a scikit-learn classifier, and only networks export to ONNX; give a network's run."
        )
    require_extra("train", "onnxscript")
    import torch

    from ..engine.network_classifier import ProbabilityNetwork

    network = ProbabilityNetwork(Run(run, model=model).classifier).eval()  # pyright: ignore[reportArgumentType]
    shapes = info.input_shapes
    names = [f"input_{number}" for number in range(1, len(shapes) + 1)]
    random = np.random.default_rng(0)
    example = tuple(random.random((2, *shape), np.float32) for shape in shapes)
    tensors = tuple(map(torch.from_numpy, example))
    with atomic_folder(output, force=force) as folder:
        progress("Tracing the network", 0, 1)
        with warnings.catch_warnings(action="ignore"):  # They are about PyTorch's own internals.
            program = torch.onnx.export(
                network,
                tensors,
                input_names=names,
                output_names=["probabilities"],
                dynamic_shapes=(tuple({0: torch.export.Dim.DYNAMIC} for _ in shapes),),
                dynamo=True,
                verbose=False,
            )
        assert program is not None
        program.model.metadata_props["nilmlab_run"] = info.model_dump_json(
            include={"model": True, "task": True, "settings": True, "dataset": {"classes", "recipe", "simulated"}},
            exclude={"dataset": {"recipe": {"split": {"file"}}}},  # A path on this computer.
        )
        program.save(folder / "model.onnx")
        with torch.no_grad():
            expected = network(*tensors).numpy()
        inputs = dict(zip(names, example, strict=True))
        np.savez(folder / "example.npz", allow_pickle=False, probabilities=expected, classes=info.classes, **inputs)
        progress("Tracing the network", 1, 1)
    return Path(output, "model.onnx")
