"""Writing one item into a lab, with its labels: whole, or not at all."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from ...daq.writer import RecordingWriter, new_recording
from ...schemas import (
    Appliance,
    InputError,
    Lab,
    Label,
    Labels,
    LabSettings,
    Load,
    RecordingHeader,
    Span,
    merge_spans,
)
from .items import Block, Capture, Item, Mark, marks_of
from .onsets import EnvelopeMeter

_OVERRUN_S = 0.05
"""People round a file's length when they write where a label ends."""


@contextmanager
def store(
    lab: Lab, item: Item, capture: Capture, source: Mapping[str, Any], advance: Callable[[float], None]
) -> Iterator[RecordingWriter]:
    """Write the recording, which appears when the block ends. Its appliances enter lab.toml once all else is done."""
    options, marks = item.options, item.marks or marks_of(item.options)
    meter = EnvelopeMeter(capture.channels, capture.sample_rate_hz)
    find_marks = None if marks else item.find_marks
    with new_recording(lab, item.recording_name, _header(lab, item, capture, source)) as writer:
        starts = _copy(meter.watch(capture.blocks) if find_marks else capture.blocks, writer, item, advance)
        marks = find_marks(meter.envelope(), capture.notes) if find_marks else marks
        spans = [to_span(mark, capture.sample_rate_hz, writer.samples, item.path, starts) for mark in marks]
        loads = [*capture.submeters.values(), *(load for mark in marks for load in mark.loads)]
        fields = {
            "recording_id": writer.header.id,
            "house": options.house or capture.house,
            "day": options.day,
            "notes": "\n".join(filter(None, [options.notes, item.credit, *capture.notes])),
            "polarity": options.polarity,
            "reviewed": spans,
            "labels": _labels(zip(marks, spans, strict=True), lab.settings.including(loads)),
        }
        writer.labels = Labels.checked(fields, item.path)
        register(lab, {load: item.details.get(load, {}) for load in loads})
        yield writer


def register(lab: Lab, details: Mapping[Load, Mapping[str, Any]]) -> None:
    """Add the loads that are new to lab.toml, with their units' make, model and rating."""

    def described(settings: LabSettings) -> LabSettings:
        settings = settings.including(details)
        by_id = {settings.ids_of(load)[0]: fields for load, fields in details.items()}

        def units(appliance: Appliance) -> list[dict[str, Any]]:
            return [{**by_id.get(unit.id, {}), **unit.model_dump(exclude_defaults=True)} for unit in appliance.units]

        return settings.replace(appliances=[dict(one) | {"units": units(one)} for one in settings.appliances])

    if lab.settings.including(details) is not lab.settings:
        lab.settings_file.update(described)


def _header(lab: Lab, item: Item, capture: Capture, source: Mapping[str, Any]) -> RecordingHeader:
    settings = lab.settings.including(capture.submeters.values())
    units = {name: settings.ids_of(load)[0] for name, load in capture.submeters.items()}
    fields = {
        "sample_rate_hz": capture.sample_rate_hz,
        "channels": [channel.replace(submeter=units.get(channel.name)) for channel in capture.channels],
        "dtype": capture.dtype,
        "source": {**source, **capture.source},
    }
    return RecordingHeader.checked(fields, item.path)


def _copy(
    blocks: Iterable[Block], writer: RecordingWriter, item: Item, advance: Callable[[float], None]
) -> list[tuple[float, int]]:
    """Append all blocks, and return each segment's seconds since the first sample and its first sample."""
    starts = [(0.0, 0)]
    first_ns = 0
    for codes, start_ns, done in blocks:
        if not writer.samples:
            first_ns = start_ns or 0
        elif start_ns is not None:
            end_s = starts[-1][0] + (writer.samples - starts[-1][1]) / writer.header.sample_rate_hz
            starts.append((max((start_ns - first_ns) / 1e9, end_s), writer.samples))
        if codes.dtype.kind == "f" and writer.header.channels[0].quantity != "power" and not np.isfinite(codes).all():
            raise InputError(f"{item.path} holds values that are not finite numbers; export it again without them.")
        writer.append(codes, start_ns)
        advance(done)
    if not writer.samples:
        raise InputError(f"{item.path} holds no samples; export it again.")
    return starts


def to_span(
    mark: Mark, rate_hz: float, samples: int, subject: object, starts: Sequence[tuple[float, int]] = ((0.0, 0),)
) -> Span:
    """Return the samples between a mark's times. `starts` holds each segment's time and first sample."""
    length_s = starts[-1][0] + (samples - starts[-1][1]) / rate_hz
    end_s = length_s if mark.end_s is None else mark.end_s

    def sample(time_s: float) -> int:
        following = bisect_right(starts, time_s, key=lambda start: start[0])
        start_s, first = starts[following - 1]
        last = starts[following][1] if following < len(starts) else samples
        return round(min(first + (time_s - start_s) * rate_hz, last))

    if not 0 <= mark.start_s < end_s <= 1.01 * length_s + _OVERRUN_S or sample(mark.start_s) == sample(end_s):
        raise InputError(
            f"{subject} lasts {length_s:g} s, so nothing can run from {mark.start_s:g} s to {end_s:g} s; "
            "correct start_s and end_s, which count from the first sample."
        )
    return Span(sample(mark.start_s), sample(end_s))


def _labels(marked: Iterable[tuple[Mark, Span]], settings: LabSettings) -> list[Label]:
    spans: defaultdict[tuple[str, str], list[Span]] = defaultdict(list)
    for mark, span in marked:
        for load in mark.loads:
            spans[settings.ids_of(load)].append(span)
    return [Label(*ids, *span, "imported") for ids, own in spans.items() for span in merge_spans(own)]
