"""A small imported lab, and edits of its labels as the app makes them. One second is 1,000 samples."""

import json
import shutil
from dataclasses import replace

import h5py
import numpy as np
from import_samples import stored, write, write_audio

from nilmlab.daq import Recording
from nilmlab.dataset import import_files
from nilmlab.schemas import Lab, Label, parse_loads


def manifest(folder, *rows, scale=1, day="mon"):
    """Write 10 s of audio for each file that the rows `file,appliances,start_s,end_s` name, and their manifest."""
    for name in {row.split(",")[0] for row in rows}:
        write_audio(folder / name, np.full(10_000, 0.5), np.full(10_000, ord(name[0]) / 256), rate=1000)
    header = "file,appliances,start_s,end_s,voltage,current,current_scale,day\n"
    write(folder / "manifest.csv", header + "".join(f"{row},1,2,{scale},{day}\n" for row in rows))
    return folder


def edit(lab, name="a", change=None, **fields):
    with Recording(Lab(lab).recording_path(name)) as recording:
        return recording.labels_file.update(change or (lambda labels: labels.replace(**fields)))


def draw(lab, text, start, end, name="a"):
    (ids,) = Lab(lab).register(parse_loads(text)).values()
    return edit(lab, name, lambda labels: labels.edited(add=[Label(*ids, start, end)]))


def resize(lab, unit, name="a", **edges):
    def change(labels):
        return labels.replace(labels=[replace(one, **edges) if one.unit == unit else one for one in labels.labels])

    return edit(lab, name, change)


def rename(lab, old, new):
    def change(settings):
        return settings.replace(appliances=[a.replace(name=new) if a.name == old else a for a in settings.appliances])

    Lab(lab).settings_file.update(change)


def state(lab, name="a"):
    """Return what is on when, in seconds, and the reviewed samples."""
    result = stored(lab, name)
    return result.spans, list(result.labels.reviewed)


def imported_without_history(lab, folder):
    """Import as the first release did: the header has a hash of the labels, and nothing else tells what they were."""
    import_files(lab, folder)
    shutil.rmtree(Lab(lab).recordings_folder / ".history", ignore_errors=True)
    for path in Lab(lab).recording_paths():
        with h5py.File(path, "r+") as file:
            header = json.loads(file.attrs["header"])
            header["source"].pop("format", None)
            file.attrs["header"] = json.dumps(header)


def files_in(lab):
    return sorted(path.name for path in Lab(lab).recordings_folder.glob("[!.]*"))
