from collections import Counter

from .console import JsonOption, LabArgument, progress_display, show, table


def command(lab: LabArgument, as_json: JsonOption = False) -> None:
    """Find switching events, for the app to suggest as labels."""
    from ..dataset import detect
    from ..schemas import counted

    with progress_display() as progress:
        events = detect(lab, progress)
    counts = Counter(event.recording for event in events)
    summary = f'Found {counted(len(events), "event")}. To accept them as labels, run: nilmlab app "{lab}"'
    nothing = "Found no events. If appliances did switch, check the scales with: nilmlab check --rig RECORDING.h5"
    text = f"{table([('Recording', 'Events'), *counts.items()])}\n{summary}" if events else nothing
    show({"events": events}, text, as_json)
