"""Files to import, made from formulas, and a plain view of what an import stored."""

from types import SimpleNamespace

import numpy as np
import pytest
import soundfile
from signals import mains_angle, wave

from nilmlab.daq import Recording
from nilmlab.dataset import import_files
from nilmlab.schemas import ImportOptions, InputError, Lab


def write(path, text, encoding="utf-8"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode(encoding))
    return path


def lines(row, *columns):
    """Return one line for each row of the columns, formatted by `row`."""
    return "".join(row.format(*values) + "\n" for values in zip(*columns, strict=True))


def switched(seconds, rate, on_s=0.0, off_s=np.inf, amperes=2.0, frequency=50.0):
    """Return 230 V and the current of a resistor that runs for a while, with a little noise."""
    angle = mains_angle(seconds, rate, frequency)
    time_s = np.arange(len(angle)) / rate
    current = wave({1: (amperes, 0)}, angle) * ((on_s <= time_s) & (time_s < off_s))
    return wave({1: (230, 0)}, angle), current + np.random.default_rng(0).normal(0, 0.002, len(angle))


def write_audio(path, *channels, rate=4000, subtype="PCM_16"):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, np.column_stack(channels), rate, subtype)
    return path


def stored(lab, name):
    lab = Lab(lab)
    with Recording(lab.recording_path(name)) as recording:
        rate, labels = recording.sample_rate_hz, recording.labels
        return SimpleNamespace(
            rate=rate,
            signals=recording.read(),
            codes=recording.read_codes(),
            channels=recording.channels,
            names=[channel.name for channel in recording.channels],
            segments=recording.segments,
            labels=labels,
            spans={
                str(lab.settings.load_of(label.unit, label.state)): (label.start / rate, label.end / rate)
                for label in labels.labels
            },
        )


def imported(lab, path, **options):
    """Import what gives one recording, and return that."""
    report = import_files(lab, path, options=ImportOptions(**options))
    assert not report.failed
    (one,) = report.imported
    return stored(lab, one.name)


def refusal(lab, path, **options):
    with pytest.raises(InputError) as error:
        import_files(lab, path, options=ImportOptions(**options))
    return str(error.value)
