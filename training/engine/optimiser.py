"""One step of learning, by the fused kernels of PyTorch, whose optimiser classes take over a second to start."""

from functools import partial

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw
from torch.optim.sgd import sgd

from ...schemas.run import TrainingSettings

_adamw = partial(adamw, beta1=0.9, beta2=0.999, eps=1e-8, amsgrad=False, maximize=False, fused=True)
_sgd = partial(sgd, momentum=0.9, dampening=0, nesterov=True, maximize=False, fused=True)


class Optimiser:
    def __init__(self, network: nn.Module, settings: TrainingSettings) -> None:
        self._parameters: dict[str, Tensor] = dict(network.named_parameters())
        self._settings = settings
        self.state: dict[str, Tensor] = {}
        """All that it remembers of earlier steps."""
        for name, parameter in self._parameters.items():
            self.state[f"mean.{name}"] = torch.zeros_like(parameter)
            if settings.optimiser == "adam":
                self.state[f"square.{name}"] = torch.zeros_like(parameter)
                self.state[f"steps.{name}"] = parameter.new_zeros(())

    def step(self, loss: Tensor, rate: float) -> None:
        loss.backward()
        used = {name: parameter for name, parameter in self._parameters.items() if parameter.grad is not None}
        parameters, decay = list(used.values()), self._settings.weight_decay
        if self._settings.clip_norm:
            nn.utils.clip_grad_norm_(parameters, self._settings.clip_norm)
        gradients = [parameter.grad for parameter in parameters if parameter.grad is not None]

        def each(kind: str) -> list[Tensor]:
            return [self.state[f"{kind}.{name}"] for name in used]

        with torch.no_grad():
            if self._settings.optimiser == "sgd":
                _sgd(parameters, gradients, list(each("mean")), lr=rate, weight_decay=decay)
            else:
                _adamw(
                    parameters, gradients, each("mean"), each("square"), [], each("steps"), lr=rate, weight_decay=decay
                )
        for parameter in parameters:
            parameter.grad = None
