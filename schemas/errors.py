"""The errors a user can act on. Each message is one sentence: the file, the place and the remedy."""

from importlib.util import find_spec


class NilmlabError(Exception):
    """A problem that the front ends show as a sentence, not as a traceback."""


class InputError(NilmlabError):
    """A file, name or setting that cannot be used as it is."""


class ConflictError(NilmlabError):
    """An action that would overwrite or contradict something that is already there."""


class InstrumentError(NilmlabError):
    """An instrument or its driver failed."""


class MissingExtraError(NilmlabError):
    """An optional part of the installation is needed."""


def explain(error: NilmlabError | OSError, place: object = "A file") -> str:
    """Return the sentence for an error; `place` stands in where the system names no file."""
    if isinstance(error, OSError):
        return f"{error.filename or place} cannot be used ({error.strerror or error}); check it."
    return str(error)


def require_extra(extra: str, module: str) -> None:
    """Raise `MissingExtraError` unless `module`, which the extra brings, is installed."""
    if find_spec(module) is None:
        raise MissingExtraError(f'This needs the {extra} extra; in the nilmlab folder, run: pip install ".[{extra}]"')
