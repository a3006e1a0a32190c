import copy
from functools import partial

import pytest
import torch
from torch import nn, optim

from nilmlab.schemas.run import TrainingSettings
from nilmlab.training.engine.optimiser import Optimiser

PYTORCHS = {"adam": optim.AdamW, "sgd": partial(optim.SGD, momentum=0.9, nesterov=True)}


@pytest.mark.parametrize("name", PYTORCHS)
def test_steps_are_those_of_pytorchs_own_optimiser(name):
    torch.manual_seed(0)
    ours = nn.Linear(5, 3)
    ours.unused = nn.Parameter(torch.ones(2))
    theirs = copy.deepcopy(ours)
    optimiser = Optimiser(ours, TrainingSettings(optimiser=name, weight_decay=0.1, clip_norm=0.5))
    reference = PYTORCHS[name](theirs.parameters(), lr=0.05, weight_decay=0.1)
    for batch in torch.randn(6, 8, 5):
        optimiser.step(ours(batch).square().mean(), 0.05)
        reference.zero_grad()
        theirs(batch).square().mean().backward()
        nn.utils.clip_grad_norm_(theirs.parameters(), 0.5)
        reference.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())
