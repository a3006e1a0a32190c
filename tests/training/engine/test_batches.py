import numpy as np
import pytest
import torch
from training_sets import formula_set

from nilmlab.dataset import SampleSet
from nilmlab.schemas import InputError, silent
from nilmlab.training import train
from nilmlab.training.augmentation.mixing import Mixer
from nilmlab.training.engine.batches import Batches
from nilmlab.training.engine.network_classifier import NetworkClassifier
from nilmlab.training.models.registry import find_model
from nilmlab.training.models.spec import Shapes


def test_batches_are_the_same_from_workers_from_memory_and_made_on_the_spot(tmp_path):
    samples, spec = SampleSet(formula_set(tmp_path)), find_model("default").spec
    indices, shapes = samples.indices("train"), Shapes(((1, 15, 2), (1,)), 3)
    classifier = NetworkClassifier(spec, spec.settings, spec.task, shapes, torch.device("cpu"))
    rows = np.array_split(np.random.default_rng(0).permutation(len(indices)), 12)

    mixed = Batches(classifier, samples, indices, [Mixer(samples, indices)])
    on_the_spot = list(mixed.draw(rows, (1,)))
    mixed.workers = 3
    torch.testing.assert_close(list(mixed.draw(rows, (1,))), on_the_spot)

    plain = Batches(classifier, samples, indices)
    on_the_spot = list(plain.draw(rows, (1,)))
    plain.keep(silent)
    torch.testing.assert_close(list(plain.draw(rows, (1,))), on_the_spot)


def test_a_full_gpu_is_explained(tmp_path, monkeypatch):
    def fill_memory(*arguments):
        raise torch.OutOfMemoryError

    monkeypatch.setattr("nilmlab.training.engine.network_training.fit", fill_memory)
    with pytest.raises(InputError, match="batch_size"):
        train(formula_set(tmp_path), tmp_path / "run")
