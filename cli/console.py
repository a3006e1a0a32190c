"""What the commands share: options, progress on standard error and results on standard output."""

import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from ..schemas import Progress

LabArgument = Annotated[Path, typer.Argument(metavar="LAB", help="The lab's folder.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]
ForceOption = Annotated[
    bool, typer.Option("--force", help="Replace the output if it exists, but never a recording, labels or lab.toml.")
]
SeedOption = Annotated[int, typer.Option(min=0, max=2**32 - 1, help="The same seed gives the same result.")]

_LOG_INTERVAL_S = 5.0


def show(result: Any, text: str, as_json: bool) -> None:
    """Print a result: as JSON (of a dict, dataclass or model), or as the text for people."""
    from pydantic_core import to_json

    if as_json:
        typer.echo(to_json(result, inf_nan_mode="null"))
    else:
        # A Windows pipe may have a code page that lacks the letters of a user's names.
        encoding = sys.stdout.encoding or "utf-8"
        typer.echo(text.encode(encoding, "backslashreplace").decode(encoding))


def table(rows: Iterable[Sequence[object]]) -> str:
    """Return rows as aligned columns."""
    from rich.cells import cell_len, set_cell_size

    cells = [[str(cell) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(set_cell_size, row, widths)).rstrip() for row in cells)


@contextmanager
def progress_display() -> Iterator[Progress]:
    """Yield a `Progress` that draws bars on a terminal, and writes a line now and then elsewhere."""
    if not sys.stderr.isatty():
        yield _logger()
        return
    from rich import progress as bars
    from rich.console import Console

    columns = (
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.TaskProgressColumn(),
        bars.TimeRemainingColumn(elapsed_when_finished=True),
    )
    tasks: dict[str, bars.TaskID] = {}
    with bars.Progress(*columns, console=Console(stderr=True), redirect_stdout=False) as display:

        def draw(stage: str, done: float, total: float) -> None:
            if stage not in tasks:
                tasks[stage] = display.add_task(stage)
            display.update(tasks[stage], completed=done, total=total)

        yield draw


def _logger() -> Progress:
    """Each stage is logged once it has lasted a second, so a quick refusal stays one sentence."""
    began: dict[str, float] = {}
    due = time.monotonic() + 1

    def log(stage: str, done: float, total: float) -> None:
        nonlocal due
        now = time.monotonic()
        elapsed = now - began.setdefault(stage, now)
        if now >= due and done and total:
            due = now + _LOG_INTERVAL_S
            left = f", {elapsed * (total - done) / done:.0f} s left" if elapsed > 1 and done < total else ""
            typer.echo(f"{stage}: {done / total:.0%}{left}", err=True)

    return log
