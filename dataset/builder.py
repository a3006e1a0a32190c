"""Building set.h5 from a lab."""

from contextlib import suppress
from importlib import import_module
from pathlib import Path

import h5py

from ..daq import Recording
from ..daq.writer import LIBVER
from ..schemas import InputError, Lab, Progress, StrPath, atomic_file, is_lab, silent
from ..schemas.lab import SETTINGS
from ..schemas.recipe import Kind, Recipe, SplitRecipe, load_recipe
from ..schemas.set_info import SetInfo
from .building.workers import Job, cluster_workers, local_workers

# Each module has `write_set(job, file) -> SetInfo`.
_KINDS: dict[Kind, str] = {"windows": ".building.windows", "events": ".building.events", "low-rate": ".low_rate"}


def build(
    lab: StrPath,
    output: StrPath,
    recipe: Recipe | StrPath = "windows",
    *,
    force: bool = False,
    workers: int | None = None,
    cluster: str | None = None,
    progress: Progress = silent,
) -> SetInfo:
    """Turn a lab's reviewed labels into a dataset, which appears whole or not at all.

    `recipe` is a name, a TOML file or a `Recipe`. The work runs on `workers` cores, by default up to eight,
    or on the Dask scheduler at `cluster`; the result is the same.
    """
    lab, recipe = Lab(Path(lab).absolute() if cluster else lab), load_recipe(recipe)
    _protect_recordings(Path(output))
    kind = import_module(_KINDS[recipe.kind], __package__)
    with (
        atomic_file(output, force=force) as scratch,
        cluster_workers(cluster) if cluster else local_workers(lab, workers, kind.__name__) as pool,
        h5py.File(scratch, "w", libver=LIBVER) as file,
    ):
        return kind.write_set(Job(lab, recipe, pool, progress), file)


def build_for_scoring(lab: StrPath, output: StrPath, recipe: Recipe, progress: Progress = silent) -> SetInfo:
    """Build every labelled sample of a lab as the test split, by another set's `info.recipe` and with its classes."""
    everything = recipe.replace(size=None, max_per_stretch=None, split=SplitRecipe(by="none"))
    return build(lab, output, everything, progress=progress)


def _protect_recordings(output: Path) -> None:
    """Not even `force` replaces what cannot be made again, in this lab or another."""
    folder = output.absolute().parent
    is_precious = output.name.lower() == SETTINGS or any(
        is_lab(one.parent) and one == Lab(one.parent).recordings_folder for one in (folder, folder.resolve())
    )
    with suppress(InputError), Recording(output):
        is_precious = True
    if is_precious:
        raise InputError(f"{output} is a recording, or where a lab keeps its own files; write the dataset elsewhere.")
