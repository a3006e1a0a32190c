from hypothesis import given, settings
from hypothesis import strategies as st

from nilmlab.schemas import Label, Labels, merge_spans, stretches, subtract_spans

spans = st.lists(st.tuples(st.integers(0, 30), st.integers(0, 30)), max_size=6)


def covered(spans):
    return {sample for start, end in spans for sample in range(start, end)}


@settings(max_examples=200)
@given(spans, spans)
def test_span_arithmetic_agrees_with_sets(first, second):
    assert covered(merge_spans(first)) == covered(first)
    left = subtract_spans(first, second)
    assert covered(left) == covered(first) - covered(second)
    assert left == merge_spans(left)


def test_the_timeline_is_cut_at_changes_review_edges_and_gaps_only():
    fan, kettle = ("fan#1", "on"), ("kettle#1", "on")
    labels = Labels(
        recording_id="r",
        labels=[Label(*fan, 10, 30), Label(*fan, 30, 70), Label(*kettle, 40, 500)],
        reviewed=[(0, 80)],
    )
    assert list(stretches(labels, [0, 60, 100])) == [
        (0, 10, set(), True, 0),
        (10, 40, {fan}, True, 0),
        (40, 60, {fan, kettle}, True, 0),
        (60, 70, {fan, kettle}, True, 1),
        (70, 80, {kettle}, True, 1),
        (80, 100, {kettle}, False, 1),
    ]
