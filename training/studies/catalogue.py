"""The studies that come with nilmlab, and a user's own."""

from pathlib import Path

from ...schemas import InputError, StrPath
from ...schemas.study import Row, Study

STUDIES = {path.stem: path for path in sorted(Path(__file__).with_name("papers").glob("*.toml"))}


def load_study(name: Study | StrPath, only: tuple[str, ...] = ()) -> Study:
    """Return a study given by name, as a file, or as it is; with `only`, just those of its tables."""
    if not isinstance(name, Study):
        path = STUDIES.get(str(name).lower(), Path(name))
        if not path.is_file():
            raise InputError(f"{name} is no study; give a TOML file or one of {', '.join(STUDIES)}.")
        name = _with_full_paths(Study.load(path), path.parent)
    tables = {table.name: table for table in name.tables}
    if unknown := set(only) - tables.keys():
        raise InputError(f"The study has no table {min(unknown)!r}; choose from {', '.join(tables)}.")
    return name.replace(tables=[table for table in name.tables if not only or table.name in only])


def _with_full_paths(study: Study, folder: Path) -> Study:
    """A row's "FILE.py:NAME" is relative to the study's file."""

    def resolved(row: Row) -> Row:
        return row.replace(model=str(folder.resolve() / row.model)) if ".py:" in row.model else row

    return study.replace(tables=[table.replace(rows=list(map(resolved, table.rows))) for table in study.tables])
