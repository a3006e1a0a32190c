"""Training and using a scikit-learn classifier, which needs no PyTorch."""

import time
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...schemas import InputError, Progress
from ...schemas.low_rate import STEPS
from ..models.estimators import (
    FittedEstimators,
    configured,
    dump_estimators,
    fit_estimators,
    load_estimators,
    predict_probabilities,
)
from ..models.spec import Inputs
from ..runs.writer import TrainedModel
from ..scoring.baselines import read_train_features
from .classifier import Classifier
from .plan import TrainingPlan


class EstimatorClassifier(Classifier):
    fitted: FittedEstimators

    def table(self, inputs: Inputs) -> NDArray[Any]:
        """Return the features as (samples, values), or for status as (samples, steps, values)."""
        shapes = tuple(part.shape[1:] for part in inputs)
        if shapes != self.shapes.inputs:
            raise InputError(
                f"The model was trained on features shaped {self.shapes.inputs}, not {shapes}; "
                "use the same features, or train again."
            )
        steps = (STEPS,) if self.task == "status" else ()
        return np.concatenate([part.reshape(len(part), *steps, -1) for part in inputs], -1)

    def predict_block(self, inputs: Inputs) -> NDArray[np.float32]:
        table = self.table(inputs)
        probabilities = predict_probabilities(self.fitted, table.reshape(-1, table.shape[-1]), self.shapes.classes)
        return np.moveaxis(probabilities.reshape(*table.shape[:-1], -1), -1, 1)


def train_estimator(plan: TrainingPlan, progress: Progress) -> TrainedModel:
    """Fit the classifier to the samples and augmented copies that the baselines learn from."""
    began, classifier = time.monotonic(), EstimatorClassifier(plan.spec, plan.settings, plan.task, plan.shapes())
    progress("Training", 0, 1)
    rows, _, targets = read_train_features(
        plan, list(plan.augmentations().values()), lambda samples: classifier.table(classifier.inputs(samples))
    )
    try:
        estimator = configured(plan.spec.estimator, plan.settings, plan.seed, len(rows))
        fitted = fit_estimators(estimator, rows, targets, plan.task == "single-label")
    except ValueError as error:
        raise InputError(f"{plan.model.name} cannot learn from {plan.samples.path}: {error}") from error
    seconds = time.monotonic() - began
    progress("Training", 1, 1)
    try:
        weights = dump_estimators(fitted)
        classifier.fitted = load_estimators(weights, estimator)  # The scores are then those of what is stored.
    except (TypeError, AttributeError) as error:
        raise InputError(
            f"{plan.model.name} cannot be stored without pickle ({str(error).splitlines()[0].rstrip('.')}); "
            "define its functions and classes at the top level of a file, and use no lambda."
        ) from error
    return TrainedModel(classifier, weights, "CPU", fit_seconds=seconds)
