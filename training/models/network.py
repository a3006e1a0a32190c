"""The base class of every PyTorch model."""

from torch import Tensor, nn
from torch.nn import functional

from ...schemas.run import UNKNOWN, Task


class Network(nn.Module):
    """A PyTorch module in two parts: the method `embed`, and then the layer `head`.

    A subclass sets `head` and defines `embed`. It may also override `fit_scaling` and `loss`.

    Attributes
    ----------
    head : torch.nn.Module
        From embeddings to logits. Put all that depends on the classes here: transfer learning replaces it.
    """

    head: nn.Module

    def embed(self, *inputs: Tensor) -> Tensor:
        """Return the input of `head` for a batch of the model's features."""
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
