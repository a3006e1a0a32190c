"""A lab to publish: the same folder, with its recordings compressed."""

import shutil
from pathlib import Path

from ...daq import Recording, new_recording
from ...schemas import Lab, Progress

_BLOCK_SAMPLES = 1 << 20


def write(lab: Lab, folder: Path, progress: Progress) -> None:
    archive = Lab(folder, create=True)
    archive.settings_file.update(lambda _: lab.settings)
    paths = lab.recording_paths()
    for done, path in enumerate(paths):
        # These two filters are part of every HDF5 library, MATLAB's included.
        with (
            Recording(path) as recording,
            new_recording(
                archive, path.stem, recording.header, compression="gzip", compression_opts=1, shuffle=True
            ) as writer,
        ):
            writer.labels = recording.labels
            for start, end, start_ns in recording.segments:
                for low in range(start, end, _BLOCK_SAMPLES):
                    high = min(low + _BLOCK_SAMPLES, end)
                    writer.append(recording.read_codes(low, high), start_ns if low == start else None)
                    progress("Compressing", done + high / recording.samples, len(paths))
    if (lab.root / "splits").is_dir():
        shutil.copytree(lab.root / "splits", folder / "splits")
    for locks in list(folder.rglob(".locks")):
        shutil.rmtree(locks)
