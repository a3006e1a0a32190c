"""Any scikit-learn classifier as a model: its settings, fitting it to our targets, and storing it without pickle."""

import json
import math
import zipfile
from contextlib import suppress
from dataclasses import replace
from pkgutil import resolve_name
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BeforeValidator, create_model
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.dummy import DummyClassifier
from sklearn.utils import get_tags

from ...dataset.kinds import KINDS
from ...schemas import InputError
from ...schemas.documents import Model
from ...schemas.run import UNKNOWN
from .spec import ModelSpec

FittedEstimators = list[tuple[list[int], Any]]
"""Each fitted estimator, after the numbers of the classes that it predicts."""


def estimator_spec(found: Any, name: str) -> ModelSpec[Any]:
    """Return the specification of a classifier, with its simple parameters as settings."""
    estimator: Any = found.estimator if isinstance(found, ModelSpec) else found
    if not (isinstance(estimator, BaseEstimator) and is_classifier(estimator)):
        raise InputError(f"{name} is not a model; give a ModelSpec or an instance of a scikit-learn classifier.")
    if not isinstance(found, ModelSpec):
        description = " ".join(estimator.__repr__(N_CHAR_MAX=10_000).split())
        found = ModelSpec(estimator=estimator, kinds=tuple(KINDS), description=description)
    own = found.settings or Model()
    fields: dict[str, Any] = {
        key: (Annotated[Any, BeforeValidator(_from_text)], value)
        for key, value in estimator.get_params().items()
        if isinstance(value, str | int | None) or (isinstance(value, float) and math.isfinite(value))
    }
    return replace(found, settings=create_model("EstimatorSettings", __base__=type(own), **fields)(**dict(own)))


def _from_text(value: Any) -> Any:
    """The command line gives every value as text."""
    with suppress(ValueError, TypeError):
        return json.loads(value.lower() if value in ("True", "False") else value)
    return value


def configured(estimator: Any, settings: Model, seed: int, rows: int) -> Any:
    """Return a copy of the estimator with these settings, and with the seed where it has none of its own."""
    parameters = {key: value for key, value in settings if key in estimator.get_params()}
    for key, value in parameters.items():
        if key.endswith("random_state") and value is None:
            parameters[key] = seed
        elif key == "max_samples" and isinstance(value, int):
            parameters[key] = min(value, rows)
    return clone(estimator).set_params(**parameters)  # pyright: ignore[reportAttributeAccessIssue]


def fit_estimators(estimator: Any, rows: NDArray[Any], targets: NDArray[Any], single_label: bool) -> FittedEstimators:
    """Fit one copy of the estimator to all classes if it can learn them together, and else one to each class."""
    if single_label:
        return [(np.flatnonzero(targets.any(0)).tolist(), estimator.fit(rows, targets.argmax(1)))]
    on, off = (targets == 1).any(0), (targets == 0).any(0)
    # Most classifiers refuse a class that is always on or always off.
    fitted = [([number], DummyClassifier().fit(rows[:1], [1])) for number in np.flatnonzero(on & ~off).tolist()]
    varying, tags = np.flatnonzero(on & off).tolist(), get_tags(estimator)
    multi_label = tags.target_tags.multi_output or (tags.classifier_tags and tags.classifier_tags.multi_label)
    if multi_label and len(varying) > 1 and not (targets == UNKNOWN).any():
        return [*fitted, (varying, estimator.fit(rows, targets[:, varying].astype(int)))]
    for number in varying:
        known, copy = targets[:, number] != UNKNOWN, clone(estimator)
        fitted.append(([number], copy.fit(rows[known], targets[known, number].astype(int))))  # pyright: ignore[reportAttributeAccessIssue]
    return fitted


def predict_probabilities(fitted: FittedEstimators, rows: NDArray[Any], classes: int) -> NDArray[np.float32]:
    """Return (rows, classes). A classifier without `predict_proba` gives 0 or 1."""
    probabilities = np.zeros((len(rows), classes), np.float32)
    for numbers, estimator in fitted:
        if hasattr(estimator, "predict_proba"):
            own = estimator.predict_proba(rows)
            own = np.column_stack([each[:, -1] for each in own]) if isinstance(own, list) else own
        else:
            own = estimator.predict(rows)
            own = own if own.ndim == 2 else own[:, None] == estimator.classes_
        probabilities[:, numbers] = own[:, -len(numbers) :]  # Of the two columns for one class, the last is "on".
    return probabilities


def dump_estimators(fitted: FittedEstimators) -> bytes:
    from skops import io  # It imports all of scikit-learn, which takes a second.

    return io.dumps(fitted, compression=zipfile.ZIP_DEFLATED, compresslevel=1)


def load_estimators(content: bytes, named: Any) -> FittedEstimators:
    """Load what `dump_estimators` stored, or raise `TypeError` if it has a type that is not trusted.

    Trusted are the types that skops trusts, scikit-learn's classes, and what `named` is made of: its own types and
    functions, and the classes of its estimators' packages. `named` is the estimator that the user named.
    """
    from skops import io

    own, parts = io.get_untrusted_types(data=io.dumps(named)), [named, *named.get_params().values()]
    modules = ["sklearn", *(type(part).__module__ for part in parts if isinstance(part, BaseEstimator))]
    packages = {module.partition(".")[0] for module in modules}

    def is_trusted(name: str) -> bool:
        module, _, attribute = name.rpartition(".")
        if name in own or module.partition(".")[0] not in packages:
            return name in own
        found = resolve_name(f"{module}:{attribute}")
        return isinstance(found, type) and found.__module__ == module  # Not what that module has only imported.

    return io.loads(content, trusted=list(filter(is_trusted, io.get_untrusted_types(data=content))))
