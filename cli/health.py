from .console import JsonOption, LabArgument, progress_display, show, table


def command(lab: LabArgument, as_json: JsonOption = False) -> None:
    """Find appliances that have changed over time. Each unit is compared with its own earlier recordings."""
    from ..dataset import health

    with progress_display() as progress:
        results = health(lab, progress)
    rows = [
        (
            result.load + " (simulated)" * result.simulated,
            result.verdict,
            f"{last.drift:.2f}",
            len(result.sessions),
            f"{first.active_w:,.1f} to {last.active_w:,.1f}",
            f"{first.reactive_var:z,.1f} to {last.reactive_var:z,.1f}",
            f"{first.distortion:.0%} to {last.distortion:.0%}",
        )
        for result in results
        for first, last in [(result.sessions[0], result.sessions[-1])]
    ]
    header = ("unit", "verdict", "drift (alarm at 1)", "sessions", "W", "var", "distortion")
    show({"units": results}, table([header, *rows]), as_json)
