"""The table of formats, and finding what there is to import under a path."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from ...schemas import ImportOptions, InputError
from .formats.audio import read_audio
from .formats.cycles import cycle_items, is_cycles_folder
from .formats.label_table import is_label_table, label_items
from .formats.manifest import is_manifest, manifest_items
from .formats.npy import read_array
from .formats.other_lab import is_lab_or_recording, lab_items
from .formats.power_csv import read_power_text, read_text
from .formats.tdms import read_tdms
from .items import Found, Item, Reader, data_in
from .public.cooll import cooll_items, is_cooll
from .public.lilac import is_lilac, lilac_items
from .public.plaid import is_plaid, plaid_items
from .public.refit import is_refit, refit_items
from .public.ukdale_redd import house_items, is_house
from .public.whited import is_whited, whited_items
from .report import LeftOut, PassedOver

_TEXT = (".csv", ".tsv", ".txt", ".dat", ".lvm", ".asc")


class Format(NamedTuple):
    recognises: Callable[[Path], object]
    """Whether a file or folder is of this format."""
    items: Callable[[Path, ImportOptions], Found]


def one_file_each(read: Reader, *suffixes: str) -> Format:
    """Return the format in which one file is one recording."""
    return Format(
        lambda path: path.name.lower().removesuffix(".gz").endswith(suffixes) and path.is_file(),
        lambda path, options: iter([Item(path, options, read)]),
    )


# The first that recognises a path takes it.
FORMATS = {
    "manifest": Format(is_manifest, lambda path, options: manifest_items(path, options, find_items)),
    "lab": Format(is_lab_or_recording, lab_items),
    "labels": Format(is_label_table, label_items),
    "plaid": Format(is_plaid, plaid_items),
    "whited": Format(is_whited, whited_items),
    "cooll": Format(is_cooll, cooll_items),
    "lilac": Format(is_lilac, lilac_items),
    "ukdale": Format(is_house, house_items),
    "redd": Format(is_house, house_items),
    "refit": Format(is_refit, refit_items),
    "cycles": Format(is_cycles_folder, cycle_items),
    "npy": one_file_each(read_array, ".npy"),
    "tdms": one_file_each(read_tdms, ".tdms"),
    "audio": one_file_each(read_audio, ".wav", ".flac"),
    "csv": one_file_each(read_text, *_TEXT),
    "low-rate": one_file_each(read_power_text, *_TEXT),
}


def find_items(path: Path, options: ImportOptions) -> Found:
    """Yield all that can be imported from a file or folder, and the reason for all that cannot."""
    if options.format not in ("auto", *FORMATS):
        raise InputError(f"There is no format '{options.format}'; give --format one of {', '.join(FORMATS)}.")
    found = list(_walk(path, options, named=True))
    yield from found
    if all(isinstance(one, PassedOver) for one in found):
        problem = "holds nothing of a known format; save the data as CSV, or pass --format"
        yield LeftOut(str(path), f"{path} {problem} ({', '.join(FORMATS)}).")


def _walk(path: Path, options: ImportOptions, *, named: bool) -> Found:
    formats = FORMATS.values() if options.format == "auto" else [FORMATS[options.format]]
    if (shown := str(path).encode(errors="replace").decode()) != str(path):
        yield LeftOut(shown, f"{shown} has a name that is not UTF-8, as from a zip made on Windows; rename it.")
        return
    try:
        if not path.exists():
            raise InputError(f"{path} does not exist; check the path.")
        format = next((format for format in formats if format.recognises(path)), None)
        if format is None and named and path.is_file():
            format = FORMATS.get(options.format)
        if format:
            yield from format.items(path, options)
        elif path.is_dir() and (named or not path.is_symlink()):
            for child in data_in(path):
                yield from _walk(child, options, named=False)
        elif not named:
            problem = "is a link to a folder" if path.is_dir() else "is of no known format"
            remedy = "name it by itself" + ("" if path.is_dir() else " with --format")
            yield PassedOver(str(path), f"{path} {problem} and was passed over; to import it, {remedy}.")
    except (InputError, OSError) as error:
        yield LeftOut.because(path, error)
