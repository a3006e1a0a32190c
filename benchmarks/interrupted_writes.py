"""Kill each command that writes, and fill its disk: `python benchmarks/interrupted_writes.py [WORD...]`.

Every recording, document and output folder must then be as before or as after a whole run, and the same command must
go on to finish. It needs Linux, and for the small disk it needs root, as under `unshare --map-root-user --mount`.
"""

import argparse
import hashlib
import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path

import h5py
import numpy as np

from nilmlab.cli.main import main as nilmlab
from nilmlab.daq import Recording
from nilmlab.dataset import SampleSet
from nilmlab.schemas import Lab, NilmlabError, labels_path
from nilmlab.training.runs.folder import read_run, read_weights

SETUP = [
    "simulate lab --size 0.3",
    "import lab a.csv --appliances kettle --end-s 2",
    "import colleague lab",
    "import colleague labels.csv",
    "build lab -o set.h5 --recipe recipe.toml",
    "train set.h5 -o run --epochs 1",
    "export set.h5 -o splits",
    "export lab -o published",
    "devices --example simulator",
]
COMMANDS = [
    "import lab b.csv c.csv --appliances fan",
    "import lab a.csv --appliances fan --current-scale 2 --force",
    "import lab labels.csv --force",
    "import lab colleague",
    "import new published",
    "restore colleague a 1",
    "simulate lab --size 0.1 --seed 1",
    "calibrate rig.toml lab/recordings/a.h5 --channel I --gain 1.1",
    "scenario lab plan.toml --loads kettle,fan",
    "devices --example ni-usb --force",
    "detect lab",
    "build lab -o set.h5 --recipe recipe.toml --seed 1 --force",
    "export set.h5 -o splits --format parquet --force",
    "export set.h5 -o out --format npz",
    "export set.h5 -o splits --format images --force",
    "export colleague -o published --format archive --force",
    "export lab -o splits --format nilmtk --force",
    "export lab -o splits --format labels --force",
    "export run -o onnx",
    "train set.h5 -o run --epochs 1 --seed 1 --force",
    "evaluate run lab -o report.html",
    "predict run lab/recordings/a.h5 -o timeline",
    "study study.toml set.h5 -o study --seeds 1 --epochs 1",
    "demo demo --force",
]
TEXTS = {
    "recipe.toml": "include_simulated = true\nmax_per_stretch = 4",
    "labels.csv": "recording,appliance,start_s,end_s\na,lamp,2.5,3.5",
    "study.toml": 'title = "T"\nprotocols = [{ label = "P" }]\n'
    'tables = [{ name = "t", title = "T", metrics = ["f1"], rows = [{ label = "A", model = "default" }] }]',
}
FREE_BYTES = [0, *(4096 * 3**power for power in range(12))]

State = dict[str, object]


def run(command: str, folder: Path, kill_after_s: float | None = None) -> tuple[int, list[str]]:
    """Return the exit status and the lines of standard error. Forking skips the imports, so that kills meet work."""
    with tempfile.TemporaryFile("w+") as errors:
        if not (child := os.fork()):
            os.setsid()
            os.chdir(folder)
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
            os.dup2(errors.fileno(), 2)
            try:
                nilmlab(command.split())
            except SystemExit as stop:
                os._exit(int(stop.code or 0))
            finally:
                sys.excepthook(*sys.exc_info())
                os._exit(1)
        if kill_after_s is not None:
            time.sleep(kill_after_s)
            os.kill(child, signal.SIGKILL)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        with suppress(ProcessLookupError):
            os.killpg(child, signal.SIGKILL)
        errors.seek(0)
        return status, [line for line in errors.read().splitlines() if not line.endswith(("%", "s left"))]


def parts(folder: Path) -> Iterator[tuple[Path, object]]:
    """Yield what must change in one step, each with a value that leaves out ids and times."""
    for path in sorted(folder.glob("[!.]*")):
        try:
            if (path / "run.json").exists():
                info = read_run(path)
                if folder.name != "trials":  # A study keeps no weights.
                    read_weights(path, info)
                yield path, (info.seed, (path / "predictions.npz").exists())
            elif (path / "SHA256SUMS").exists():
                subprocess.run(["sha256sum", "--check", "--status", "SHA256SUMS"], cwd=path, check=True)
                yield (
                    path,
                    (digest((path / "dataset-card.md").read_bytes()), sorted(one.name for one in path.glob("[!.]*"))),
                )
            elif path.is_dir():
                yield from parts(path)
            elif path.suffix == ".h5" and folder.name == "recordings":
                with Recording(path) as recording:
                    labels = recording.labels.model_dump_json(include={"labels", "reviewed", "corrections", "day"})
                    settings = Lab(folder.parent).settings
                    loads = [settings.load_of(label.unit, label.state) for label in recording.labels.labels]
                    yield path, (digest(recording.read().tobytes() + labels.encode()), loads)
            elif path.suffix == ".h5":
                with SampleSet(path) as samples, h5py.File(path) as file:
                    yield path, (samples.info.splits, digest(np.asarray(file["current"]).tobytes()))
            elif path.name == "lab.toml":  # It gains appliances recording by recording.
                yield path, bool(Lab(folder))
            elif path.suffix in (".toml", ".csv"):
                yield path, digest(path.read_bytes())
            elif path not in map(labels_path, folder.glob("*.h5")):
                yield path, path.stat().st_size > 0
        except (NilmlabError, subprocess.CalledProcessError) as error:
            yield path, f"broken: {error}"


def state(folder: Path) -> State:
    return {path.relative_to(folder).as_posix(): value for path, value in parts(folder)}


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def verdict(now: State, old: State, new: State) -> str:
    if wrong := [name for name in now | old if now.get(name) not in (old.get(name), new.get(name))]:
        return f"WRONG {wrong[0]} ({now.get(wrong[0])})"
    return "old" if now == old else "new" if now == new else "each part old or new"


@contextmanager
def copy_of(original: Path, free_bytes: int | None = None) -> Iterator[Path]:
    """Yield a copy of a folder, on a disk with that much space left."""
    folder = original.with_name("trial")
    folder.mkdir()
    if free_bytes is not None:
        subprocess.run(["mount", "-t", "tmpfs", "tmpfs", folder], check=True)
    try:
        shutil.copytree(original, folder, dirs_exist_ok=True)
        if free_bytes is not None:
            size = shutil.disk_usage(folder).used + free_bytes
            subprocess.run(["mount", "-o", f"remount,size={size}", folder], check=True)
        yield folder
    finally:
        if free_bytes is not None:
            subprocess.run(["umount", "--lazy", folder], check=True)
        shutil.rmtree(folder)


def try_command(command: str, original: Path, kills: int) -> tuple[Counter[str], Counter[str]]:
    with copy_of(original) as folder:
        old, began = state(folder), time.perf_counter()
        status, lines = run(command, folder)
        duration_s, new = time.perf_counter() - began, state(folder)
        if status:
            sys.exit(f"{command}: {lines}")
    killed, full = Counter[str](), Counter[str]()
    for seed in range(kills):
        with copy_of(original) as folder:
            run(command, folder, random.Random(seed).uniform(0, duration_s))
            killed[verdict(now := state(folder), old, new)] += 1
            if now != new and (now != old or any(folder.rglob(".partial-*"))):
                run(command, folder)
                if state(folder) != new:
                    killed["WRONG after running again"] += 1
    for free_bytes in FREE_BYTES:
        with copy_of(original, free_bytes) as folder:
            status, lines = run(command, folder)
            now, leftovers = state(folder), list(folder.rglob(".partial-*"))
            is_refused = status == 2 and bool(lines) and "space" in lines[-1] and "Traceback" not in "".join(lines)
            is_right = not leftovers and (is_refused or (status == 0 and now == new))
            full[verdict(now, old, new) if is_right else f"WRONG status {status} {lines[-1:]} {leftovers}"] += 1
            if not status:
                break
    return killed, full


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="try only the commands that contain one of these")
    parser.add_argument("--kills", type=int, default=20)
    arguments = parser.parse_args()
    for module in ("numba", "pandas", "sklearn.ensemble", "torchvision", "onnxscript", "matplotlib.figure"):
        import_module(module)
    with tempfile.TemporaryDirectory() as scratch:
        (original := Path(scratch, "original")).mkdir()
        for name, text in TEXTS.items():
            (original / name).write_text(text + "\n")
        for seed, name in enumerate("abc"):
            time_s = np.arange(40_000) / 10_000
            signals = np.sin(100 * np.pi * time_s) * [[311], [5]] + np.random.default_rng(seed).normal(0, 0.01, 40_000)
            np.savetxt(original / f"{name}.csv", np.c_[time_s, signals.T], "%.5f", ",", header="t,V,I", comments="")
        for command in SETUP:
            if (done := run(command, original))[0]:
                sys.exit(f"{command}: {done[1]}")
        print("| Command | After a kill | On a full disk |\n| --- | --- | --- |", flush=True)
        for command in COMMANDS:
            if not arguments.words or any(word in command for word in arguments.words):
                found = try_command(command, original, arguments.kills)
                cells = [", ".join(f"{count} {what}" for what, count in one.items()) for one in found]
                print(f"| {command} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
