"""Building set.h5 from a lab."""

from importlib import import_module
from pathlib import Path

from ...daq.storage.hdf5 import create_hdf5
from ...daq.storage.output_files import output_file
from ...schemas import Lab, Progress, StrPath, silent
from ...schemas.recipe import Kind, Recipe, SplitRecipe, load_recipe
from ...schemas.set_info import SetInfo
from ..staleness import LAB_ATTRIBUTE, snapshot_lab
from .workers import BuildJob, cluster_workers, local_workers

# Each module has `write_set(job, file) -> SetInfo`.
_KINDS: dict[Kind, str] = {
    "windows": ".kinds.windows",
    "events": ".kinds.events",
    "low-rate": ".kinds.low_rate.writing",
}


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
    kind = import_module(_KINDS[recipe.kind], __package__)
    with (
        output_file(output, force=force) as scratch,
        cluster_workers(cluster) if cluster else local_workers(lab, workers, kind.__name__) as pool,
        create_hdf5(scratch) as file,
    ):
        file.attrs[LAB_ATTRIBUTE] = snapshot_lab(lab, output)

        def advance(stage: str, done: float, total: float) -> None:
            file.check()
            progress(stage, done, total)

        return kind.write_set(BuildJob(lab, recipe, pool, advance), file)


def build_for_scoring(lab: StrPath, output: StrPath, recipe: Recipe, progress: Progress = silent) -> SetInfo:
    """Build every labelled sample of a lab as the test split, by another set's `info.recipe` and with its classes."""
    everything = recipe.replace(size=None, max_per_stretch=None, include_simulated=False, split=SplitRecipe(by="none"))
    return build(lab, output, everything, progress=progress)
