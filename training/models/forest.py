"""A random forest on the features of the forest baseline. It needs no PyTorch."""

from sklearn.ensemble import RandomForestClassifier

from ...dataset.kinds import KINDS
from .spec import ModelSpec

SPECS = {
    "forest": ModelSpec(
        description="A random forest on current harmonics, or on rolling statistics of low-rate power",
        estimator=RandomForestClassifier(max_samples=5_000, n_jobs=-1),
        kinds=tuple(KINDS),
        mixes=True,
    )
}
