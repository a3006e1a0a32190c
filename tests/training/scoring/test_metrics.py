import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as reference

from nilmlab.schemas.run import UNKNOWN, score_text
from nilmlab.training.scoring.metrics import confusion, decide, precision_recall, score

CLASSES = ("fan", "kettle", "lamp")
SEEDS = st.integers(0, 10_000)


def guesses(seed):
    """Return targets in which every class is on and off, and probabilities with ties."""
    random = np.random.default_rng(seed)
    targets = np.vstack([np.eye(3), random.random((30, 3)) < 0.4]).astype(np.uint8)
    return targets, np.round(0.3 * targets + 0.7 * random.random(targets.shape), 1)


@pytest.mark.parametrize("seed", range(4))
def test_multi_label_scores_equal_scikit_learns(seed):
    targets, probabilities = guesses(seed)
    on = decide(probabilities, "multi-label")
    scores = score(targets, on, CLASSES)
    precision, recall, f1, _ = reference.precision_recall_fscore_support(targets, on)
    for ours, theirs in ((scores.precision, precision), (scores.recall, recall), (scores.f1, f1)):
        assert list(ours.values()) == pytest.approx(theirs)
    assert scores.f1_macro == pytest.approx(reference.f1_score(targets, on, average="macro"))
    assert scores.specificity_macro == pytest.approx(reference.recall_score(1 - targets, ~on, average="macro"))
    assert scores.exact_match == pytest.approx(reference.accuracy_score(targets, on))
    assert scores.label_accuracy == pytest.approx(1 - reference.hamming_loss(targets, on))
    assert scores.mcc["fan"] == pytest.approx(reference.matthews_corrcoef(targets[:, 0], on[:, 0]))


@pytest.mark.parametrize("seed", range(4))
def test_single_label_scores_and_confusion_equal_scikit_learns(seed):
    truth, named = np.random.default_rng(seed).integers(3, size=(2, 40))
    targets, on = np.eye(3, dtype=np.uint8)[truth], decide(0.3 + 0.1 * np.eye(3)[named], "single-label")
    scores = score(targets, on, CLASSES, "single-label")
    assert scores.mcc_macro == pytest.approx(reference.matthews_corrcoef(truth, named))
    assert scores.exact_match == pytest.approx(reference.accuracy_score(truth, named))
    np.testing.assert_array_equal(confusion(targets, on), np.pad(reference.confusion_matrix(truth, named), (0, 1)))


@given(SEEDS)
def test_the_precision_recall_curve_runs_from_the_highest_threshold(seed):
    targets, probabilities = (values[:, 0] for values in guesses(seed))
    recall, precision, average = precision_recall(targets, probabilities)
    above = probabilities >= np.unique(probabilities)[::-1, None]
    found = (above & (targets == 1)).sum(1)
    np.testing.assert_allclose([recall, precision], [found / targets.sum(), found / above.sum(1)])
    assert average == pytest.approx(reference.average_precision_score(targets, probabilities))


def test_a_class_that_is_named_but_never_on_counts_and_one_that_is_neither_does_not():
    targets, named = np.tile([1, 0, 0], (18, 1)), np.tile([1, 0, 0], (18, 1))
    named[:12, 2] = 1
    scores = score(targets, named, CLASSES)
    assert scores.f1 == {"fan": 1, "kettle": None, "lamp": 0}
    assert scores.f1_macro == reference.f1_score(targets, named, average="macro", zero_division=np.nan) == 0.5
    assert scores.exact_match == pytest.approx(6 / 18)
    status = score(targets.T[None], named.T[None], CLASSES, "status")
    assert status.f1_macro == 0.5


@pytest.mark.parametrize("seed", range(4))
def test_means_are_over_the_classes_that_scikit_learn_takes(seed):
    random = np.random.default_rng(seed)
    truth, named = random.choice([0, 1], 30), random.choice([0, 1, 3], 30)
    scores = score(np.eye(5)[truth], np.eye(5)[named], "abcde", "single-label")
    expected = reference.precision_recall_fscore_support(truth, named, average="macro", zero_division=0)[:3]
    assert (scores.precision_macro, scores.recall_macro, scores.f1_macro) == pytest.approx(expected)


def test_each_step_of_a_status_sequence_counts_unless_it_is_unknown():
    scores = score(np.array([[[1, 1, 0, UNKNOWN, UNKNOWN]]]), np.array([[[1, 0, 0, 1, 0]]]), ["fridge"], "status")
    assert (scores.samples, scores.counts["fridge"]) == (3, (1, 0, 1, 1))


def test_confusion_pairs_what_was_missed_with_what_was_wrongly_predicted():
    targets = np.array([[1, 1, 0], [1, 0, 0], [0, 0, 0], [0, 0, 0], [0, 1, 0]])
    named = np.array([[1, 0, 1], [0, 1, 1], [0, 0, 1], [0, 0, 0], [0, 0, 0]])
    expected = [[1, 0.5, 0.5, 0], [0, 0, 1, 1], [0, 0, 0, 0], [0, 0, 1, 1]]
    np.testing.assert_array_equal(confusion(targets, named), expected)


def test_an_imperfect_score_is_never_shown_as_one():
    assert [score_text(value) for value in (1, 0.9996, 0.999999, 0.5, None, 77.131)] == [
        "1.000",
        "0.9996",
        "0.9999",
        "0.500",
        "n/a",
        "77.1",
    ]


def test_unknown_targets_are_not_on_the_precision_recall_curve():
    assert precision_recall(np.array([UNKNOWN, 1, 0]), np.array([0.9, 0.8, 0.1]))[2] == 1
