import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nilmlab.daq import Segment
from nilmlab.labeler.editing import edits
from nilmlab.labeler.editing.edits import Edit, UndoHistory
from nilmlab.labeler.editing.time_axis import TimeAxis
from nilmlab.labeler.editing.tracks import Track
from nilmlab.schemas import ConflictError, DocumentFile, Label, Labels, NamedSpan, Span

EMPTY = Labels(recording_id="r")
spans = st.builds(lambda start, length: Span(start, start + length), st.integers(0, 80), st.integers(1, 20))


@given(st.lists(st.tuples(st.integers(0, 8), spans, st.sampled_from("ab")), max_size=30))
def test_any_edit_is_valid_on_disk_and_its_inverse_restores_what_was_there(steps):
    labels = EMPTY.replace(flags=[NamedSpan("look", 10, 12)])
    for kind, span, unit in steps:
        marks = [mark for mark in (*labels.labels, *labels.scenarios) if mark.start <= span.end]
        choices = [
            Edit("Label", add=(Label(unit, "on", *span),)),
            Edit("Scenario", add=(NamedSpan(f"{unit}{len(labels.scenarios)}", *span),)),
            edits.reviewed(labels, span),
            edits.unreviewed(labels, span),
            edits.relabelled(marks, (unit, "high")),
            edits.resized(marks[:1], "end", span.end),
            edits.moved(marks, span.start - 40, 100) if marks else Edit(""),
            Edit("Delete", remove=tuple(marks[:2])),
            edits.unflagged(labels, Span(0, 20)) if labels.flags else Edit(""),
        ]
        try:
            changed = choices[kind].applied_to(labels)
        except ConflictError:
            continue
        assert Labels.parse(changed.model_dump_json().encode(), "x.json") == changed
        assert choices[kind].inverse().applied_to(changed) == labels
        labels = changed


def test_undo_leaves_what_another_window_changed_and_still_reaches_earlier_edits(tmp_path):
    mine, theirs = (DocumentFile(tmp_path / "x.json", EMPTY) for _ in range(2))
    first, second, history = Label("a", "on", 0, 5), Label("a", "on", 10, 15), UndoHistory()

    def save(edit):
        mine.update(edit.applied_to)

    for label in (first, second):
        history.apply(save, Edit("Label", add=(label,)))
    theirs.update(edits.resized([second], "end", 20).applied_to)

    with pytest.raises(ConflictError, match="changed elsewhere"):
        history.step(save, back=True)
    history.step(save, back=True)

    assert Labels.load(mine.path).labels == (Label("a", "on", 10, 20),)


@given(st.lists(spans, max_size=12), spans)
def test_a_track_finds_an_overlapping_item_exactly_when_there_is_one(items, asked):
    track = Track([NamedSpan("", *span) for span in sorted(items)])
    overlapping = [item for item in track.items if item.start < asked.end and asked.start < item.end]

    (found,) = track.covering(np.array([asked.start]), np.array([asked.end]))

    assert track.within(*asked) == overlapping
    assert track.items[found] in overlapping if overlapping else found == -1


def test_a_short_gap_has_its_true_width_and_a_long_one_a_tenth_of_a_segment():
    axis = TimeAxis([Segment(0, 1000, 10**9), Segment(1000, 2000, 2_020_000_000), Segment(2000, 3000, 10**12)], 1000)

    assert axis.gap_ends - axis.gap_starts == pytest.approx([20, 100])
    assert axis.x_of(np.array([999, 1000, 2500])) == pytest.approx([999, 1020, 2620])
    assert axis.sample_at([1010, 2620]) == pytest.approx([1000, 2500])


@pytest.mark.parametrize(
    ("duration_s", "at_s", "text"),
    [(10, 1.5, "1.500"), (600, 119.9996, "2:00.000"), (3600, 3600, "1:00:00.000"), (10**6, 90_061, "1 d 1:01:01.000")],
)
def test_times_are_written_like_a_clock(duration_s, at_s, text):
    assert TimeAxis([Segment(0, duration_s * 10_000, 0)], 10_000).time_text(at_s * 10_000) == text
