"""Writing CSV files in which users' text stays text, even in a spreadsheet."""

import csv
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

# Apostrophes count too, so that a name that already begins with one comes back as it was.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe; numbers stay as they are."""
    # Without the byte order mark, Excel misreads every name that is not ASCII.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(map(_guarded, header))
        writer.writerows(map(_guarded, row) for row in rows)


def unguarded(cell: str) -> str:
    """Return the text that `write_csv` was given."""
    return cell.removeprefix("'") if _FORMULA.match(cell) else cell


def _guarded(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell
