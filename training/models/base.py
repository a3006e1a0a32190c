"""What a model gives the training loop: a preset, and a network with a replaceable last layer."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from ...schemas.run import UNKNOWN, Task, TrainingSettings

if TYPE_CHECKING:
    from ...dataset import SampleSet

S = TypeVar("S", bound=TrainingSettings)

Augmentation = Callable[[Any, np.random.Generator], Any]
"""Changes a batch of samples at random."""

Inputs = tuple[NDArray[np.float32], ...]
"""A network's arguments, each with one row per sample."""


@dataclass(frozen=True)
class Shapes:
    """What a network is built for."""

    inputs: tuple[tuple[int, ...], ...]
    """The shape of one sample in each of the network's arguments."""
    classes: int


class Network(nn.Module):
    """`embed`, then `head`. All that depends on the classes lives in `head`, which transfer makes anew."""

    head: nn.Module

    def embed(self, *inputs: Tensor) -> Tensor:
        raise NotImplementedError

    def forward(self, *inputs: Tensor) -> Tensor:
        """Return logits: (samples, classes), or (samples, classes, steps) for status."""
        return self.head(self.embed(*inputs))

    def fit_scaling(self, *inputs: Tensor) -> None:
        """Set buffers from a draw of training samples, once, before the first epoch."""

    def loss(self, embeddings: Tensor, targets: Tensor, task: Task) -> Tensor:
        """Return the mean loss. Targets are floats shaped like the logits: one-hot for a single label."""
        logits = self.head(embeddings).float()
        if task == "single-label":
            return functional.cross_entropy(logits, targets)
        known = targets != UNKNOWN
        losses = functional.binary_cross_entropy_with_logits(logits, targets * known, reduction="none")
        return (losses * known).sum() / known.sum().clamp(min=1)


@dataclass(frozen=True)
class Preset(Generic[S]):
    """One value of `--model`. `samples` below is what `SampleSet.read` returns for the set's kind."""

    description: str
    kinds: tuple[str, ...]
    """The kinds of dataset that it fits."""
    task: Task
    settings: S
    """The defaults, which a caller overrides by name."""
    features: Callable[[Any, S], Inputs]
    """From samples and settings; it must not read the targets."""
    network: Callable[[Shapes, S], Network]
    published: Mapping[str, Any] = field(default_factory=dict)
    """The overrides that give the paper's own settings, for `--published`."""
    reduce: Callable[[Any], Any] = lambda samples: samples
    """Drops from samples what `features` has no use for, so that training has less to hold and to vary."""
    mixes: bool = False
    """Whether it mixes unasked, on a set whose combinations are few of those that it will meet."""
    variation: "Callable[[SampleSet[Any], NDArray[np.intp], S], Augmentation | None] | None" = None
    """From a set and its training indices, makes what varies each training batch before `features` sees it."""
    variation_name: Callable[[S], str] = lambda _: "the model's own augmentation"
    """What reports call it, with its strength: a study fits its baselines once for each name."""
    network_variation: Callable[[S], Mapping[str, Augmentation]] = lambda _: {}
    """By name, what the network itself does to its inputs in training, as a change of samples for the baselines."""
    unaugmented: Mapping[str, Any] = field(default_factory=dict)
    """The overrides that turn both kinds of variation off, so that a study's rows learn from the same samples."""
    decide: "Callable[[NDArray[np.float32], SampleSet, S], NDArray[np.bool_]] | None" = None
    """From probabilities to on or off, where that is more than a threshold or the likeliest class."""
    extra_scores: "Callable[[SampleSet, NDArray[Any], NDArray[np.bool_]], dict[str, dict[str, float]]] | None" = None
    """From a set, the scored indices and their decisions, to a score's name, then class, then value."""
