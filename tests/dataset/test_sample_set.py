import numpy as np
import pytest
from built_sets import QUICK, built, record
from sklearn.model_selection import GridSearchCV, LeaveOneGroupOut, cross_val_score
from sklearn.neighbors import KNeighborsClassifier

from nilmlab.dataset import SampleSet
from nilmlab.schemas import InputError, Lab
from nilmlab.schemas.recipe import SplitRecipe


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    lab = Lab(tmp_path_factory.mktemp("days") / "lab", create=True)
    for number in range(6):
        spans = [("fan", 0.3, 0.9), ("kettle", 0.6, 1.2)]
        record(lab, f"take{number}", spans, 1.2, seed=number, day=f"day{number % 3}")
    return built(lab, **QUICK)


@pytest.mark.parametrize("index", [np.s_[:10], np.s_[::-7], [50, 3, 3, -1], [], "mask"], ids=str)
def test_a_view_holds_the_rows_that_numpy_would_choose(samples, index):
    index = samples.column("day") == "day1" if index == "mask" else index
    view, recordings = samples[index], samples.column("recording")[index]
    for own, whole in zip(view.read(), samples.read(), strict=True):
        assert np.array_equal(own, whole[index])
    assert np.array_equal(view.control, samples.control[index])
    assert np.array_equal(view.column("recording"), recordings)
    assert len(view) == view.info.samples == len(recordings)
    assert view.info.splits == {name: (samples.column("split")[index] == name).sum() for name in samples.info.splits}
    assert [source.name for source in view.info.sources] == sorted(set(recordings))
    assert view.dropped() == samples.dropped()


def test_a_number_and_iteration_give_single_samples(samples):
    view, current = samples[4:9][1:], samples.read().current
    assert np.array_equal([sample.current for sample in view], current[5:9])
    assert np.array_equal(view[np.int64(-1)].current, current[8])
    for wrong in (4, [4], [True], 0.5, "train"):
        with pytest.raises(IndexError):
            view[wrong]


def test_one_split_counts_only_itself_and_still_says_that_its_set_leaks(samples):
    with SampleSet(samples.path, "test") as test:
        assert test.info.splits == {"train": 0, "validation": 0, "test": samples.info.splits["test"]}
        assert len({source.day for source in test.info.sources}) == 1
        assert f"windows samples (0 train, 0 validation, {len(test)} test) of fan, kettle" in repr(test)
        assert len(str(test.info)) < 100
    shuffled = samples.resplit(SplitRecipe(by="shuffled"))
    tested = shuffled[shuffled.indices("test")].info
    assert tested.leaks
    assert tested.audit.overlapping == shuffled.info.audit.overlapping > 0


@pytest.mark.parametrize("by", ["time", "shuffled"])
def test_the_order_of_a_view_changes_neither_its_split_nor_its_audit(samples, by):
    order, split = np.random.default_rng(0).permutation(len(samples)), SplitRecipe(by=by)
    in_order, mixed = samples.resplit(split), samples[order].resplit(split)
    assert np.array_equal(mixed.column("split"), in_order.column("split")[order])
    assert mixed.info.audit == in_order[order].info.audit == in_order.info.audit


def test_folds_by_day_are_scikit_learns_leave_one_group_out(samples):
    features, targets = samples.control, samples.read_array("targets")  # They tell little, so the folds' scores differ.
    model, folds = KNeighborsClassifier(1), samples.folds("day")
    expected = cross_val_score(model, features, targets, groups=samples.column("day"), cv=LeaveOneGroupOut())
    assert len(set(expected)) > 1
    assert cross_val_score(model, features, targets, cv=folds) == pytest.approx(expected)
    search = GridSearchCV(model, {"n_neighbors": [1, 3]}, cv=folds).fit(features, targets)
    assert search.cv_results_["mean_test_score"][0] == pytest.approx(expected.mean())
    assert [fold.info.splits["test"] for fold in folds] == np.unique_counts(samples.column("day")).counts.tolist()
    with pytest.raises(InputError, match="has 20 rows"):
        cross_val_score(model, features[:20], targets[:20], cv=folds)


def test_a_fold_by_time_does_not_train_on_the_gap_beside_its_test_blocks(samples):
    folds = samples.folds("time", 3)
    for fold, (train, _) in zip(folds, folds.split(), strict=True):
        assert "unused" in fold.column("split")
        assert set(fold.column("split")[train]) <= {"train", "validation"}
