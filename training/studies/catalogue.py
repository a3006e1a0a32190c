"""The studies that come with nilmlab, and a user's own."""

from pathlib import Path

from ...schemas import InputError, StrPath
from ...schemas.study import Study

STUDIES = {path.stem: path for path in sorted(Path(__file__).with_name("papers").glob("*.toml"))}


def load_study(name: Study | StrPath, only: tuple[str, ...] = ()) -> Study:
    """Return a study given by name, as a file, or as it is; with `only`, just those of its tables."""
    if not isinstance(name, Study):
        path = STUDIES.get(str(name).lower(), Path(name))
        if not path.is_file():
            raise InputError(f"{name} is no study; give a TOML file or one of {', '.join(STUDIES)}.")
        name = Study.load(path)
    tables = {table.name: table for table in name.tables}
    if unknown := set(only) - tables.keys():
        raise InputError(f"The study has no table {min(unknown)!r}; choose from {', '.join(tables)}.")
    return name.replace(tables=[table for table in name.tables if not only or table.name in only])
