"""nilmlab recover"""

from .console import JsonOption, LabArgument, progress_display, show


def command(lab: LabArgument, as_json: JsonOption = False) -> None:
    """Repair interrupted recordings. Any program can then open them."""
    from ..daq import recover
    from ..schemas import InputError

    with progress_display() as progress:
        result = recover(lab, progress=progress)
    lines = [f"Recovered {one.name}: {one.duration_s:.1f} s." for one in result.recovered]
    lines += [f"{name} is still being recorded, and was left alone." for name in result.live]
    if lines or not result.failed:
        show(result, "\n".join(lines) or f"{lab} has no interrupted recording.", as_json)
    if result.failed:
        raise InputError("\n".join(result.failed))
