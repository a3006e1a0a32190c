"""FD-2DCNN against the same network written plainly, both through `nilmlab train` on the CPU, rendering included.

python benchmarks/fd2dcnn_speed.py SET.h5

One epoch is timed, so a set of about a thousand samples is enough.
"""

import argparse
import contextlib
import dataclasses
import io
import sys
import tempfile
from pathlib import Path

from nilmlab.cli.main import main
from nilmlab.training.models.fd2dcnn import FD2DCNN, SPECS
from nilmlab.training.runs.folder import read_run

sys.path.append(str(Path(__file__).parents[1] / "tests" / "support"))
from plain_fd2dcnn import PlainFD2DCNN


def measure(network: type, dataset: str, *options: str) -> tuple[float, float, float]:
    """Return milliseconds to train on a sample and to score one, and the epoch's loss."""
    SPECS["fd2dcnn"] = dataclasses.replace(SPECS["fd2dcnn"], network=network)
    with tempfile.TemporaryDirectory() as run:
        with contextlib.suppress(SystemExit), contextlib.redirect_stdout(io.StringIO()):
            main(["train", dataset, "-o", run, "--model", "fd2dcnn", "--epochs", "1", "--device", "cpu", *options])
        info = read_run(run)
    return 1000 * info.train_seconds / info.train_samples, info.evaluation.ms_per_sample, info.history[0].train_loss


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset")
    dataset = parser.parse_args().dataset
    measure(FD2DCNN, dataset, "--set", "time_limit_s=0.1")  # Loads the compiled kernels.
    plain, ours = measure(PlainFD2DCNN, dataset), measure(FD2DCNN, dataset)
    for name, slow, fast in zip(("train", "score"), plain, ours, strict=False):
        print(f"{name}: plain {slow:.2f} ms a sample, ours {fast:.2f} ms, {slow / fast:.1f} times faster")
    print(f"loss: plain {plain[2]:.4f}, ours {ours[2]:.4f}")
