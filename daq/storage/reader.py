"""Reading a recording: closed, still being written, or interrupted."""

from collections.abc import Sequence
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ...schemas import Channel, InputError, Labels, RecordingHeader, StrPath
from ...schemas.label_history import LabelsFile
from ...schemas.transaction import finish_transaction
from .hdf5 import RecordingDatasets, open_datasets

Signals = NDArray[np.float32]
"""Volts, amperes or watts, with time on the last axis."""


class Segment(NamedTuple):
    """A run of samples without a gap."""

    start: int
    end: int
    start_ns: int
    """The first sample's time since 1970, UTC; 0 where an imported file does not say."""


class Recording:
    """An open NAME.h5 with its labels. Close it, or use it in a `with` block.

    Parameters
    ----------
    path
        The recording. It may be closed, still being written, or interrupted.
    writing
        For the recorder only: the HDF5 file of `path` that it has open.

    Attributes
    ----------
    header
        The sample rate, the channels, and where the recording came from.
    samples
        The number of samples in each channel.
    segments
        The runs of samples without a gap.

    Raises
    ------
    InputError
        If the file is missing, damaged or not a recording.
    """

    header: RecordingHeader
    samples: int
    segments: list[Segment]

    def __init__(self, path: StrPath, writing: Any = None) -> None:
        self.path = Path(path)
        self.name = self.path.stem
        self.segments = []
        finish_transaction(self.path.parent)
        with ExitStack() as opened:
            self._data = (
                RecordingDatasets(writing, self.path) if writing else opened.enter_context(open_datasets(self.path))
            )
            self.header = self._data.header
            self.sample_rate_hz = self.header.sample_rate_hz
            self.refresh()
            self._opened = opened.pop_all()

    def __repr__(self) -> str:
        return f"<Recording {self.name!r}: {self.duration_s:g} s, {self.header.describe()}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._opened.close()

    def refresh(self) -> None:
        """Catch up with a recorder that is still writing."""
        self.samples, segment_count = self._data.count()
        complete = self.segments[:-1]
        rows = self._data.segments[len(complete) : segment_count].tolist()
        ends = [*(start for start, _ in rows[1:]), self.samples]
        self.segments = complete + [Segment(start, end, ns) for (start, ns), end in zip(rows, ends, strict=False)]

    @property
    def duration_s(self) -> float:
        """The recorded time, gaps not counted."""
        return self.samples / self.sample_rate_hz

    @property
    def segment_edges(self) -> list[int]:
        return [*(segment.start for segment in self.segments), self.samples]

    @property
    def import_lengths(self) -> dict[str, int]:
        """By id, the number of samples of each recording that this one replaced, oldest first, and then its own."""
        return self.header.source.get("replaces", {}) | {self.header.id: self.samples}

    @cached_property
    def labels_file(self) -> LabelsFile:
        return LabelsFile(self.path, self.header)

    @property
    def labels(self) -> Labels:
        return self.labels_file.value

    @property
    def channels(self) -> tuple[Channel, ...]:
        """The channels, with the corrections made after recording."""
        corrections = self.labels.corrections
        return tuple(
            channel.replace(calibration=channel.calibration.then(corrections[channel.name]))
            if channel.name in corrections
            else channel
            for channel in self.header.channels
        )

    def read_codes(self, start: int = 0, end: int | None = None) -> NDArray[Any]:
        """Return the stored values as (channels, samples). The span is cut to the recording."""
        end = self.samples if end is None else min(end, self.samples)
        try:
            return self._data.codes[max(start, 0) : max(end, start, 0)].T
        except OSError as error:
            raise InputError(f"{self.path} is damaged after sample {start:,}; restore it from a copy.") from error

    def read(self, start: int = 0, end: int | None = None, channels: Sequence[int] | None = None) -> Signals:
        """Return calibrated values as (channels, samples), of all channels or of those numbered."""
        return to_signals(self.read_codes(start, end), self.channels, channels)


def to_signals(codes: NDArray[Any], channels: Sequence[Channel], chosen: Sequence[int] | None = None) -> Signals:
    """Turn (channels, samples) of codes into calibrated values. Delays are left to cycle alignment."""
    chosen = range(len(channels)) if chosen is None else chosen
    signals = np.empty((len(chosen), codes.shape[1]), np.float32)
    for signal, number in zip(signals, chosen, strict=True):
        channel = channels[number]
        terms = [term * channel.factor * channel.calibration.gain for term in channel.polynomial]
        terms[0] -= channel.calibration.offset * channel.calibration.gain
        # In place, since a temporary copy of a block costs more than the arithmetic.
        np.multiply(codes[number], terms.pop(), out=signal, dtype=np.float32)
        for term in terms[:0:-1]:
            signal += term
            np.multiply(signal, codes[number], out=signal, dtype=np.float32)
        signal += terms[0]
    return signals
