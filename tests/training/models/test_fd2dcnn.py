import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from plain_fd2dcnn import PlainFD2DCNN
from signals import CURRENTS, wave
from torch.nn import functional

from nilmlab.dataset import Samples
from nilmlab.training.models.fd2dcnn import FD2DCNN, SPECS
from nilmlab.training.models.sparse_convolution import PooledConvolution
from nilmlab.training.models.spec import Shapes

SHAPES = Shapes(((3, 128, 128), (1, 128, 128)), 15)


def four_appliances():
    angle = 2 * np.pi * np.arange(460).reshape(1, 2, 230) / 230
    current = np.array([wave(harmonics, angle) for harmonics in CURRENTS.values()])
    current += np.random.default_rng(0).normal(0, 0.01, current.shape)
    voltage = np.broadcast_to(wave({1: (220, 0)}, angle), current.shape)
    return Samples(voltage.astype(np.float32), current.astype(np.float32), np.eye(4, dtype=np.uint8))


def test_without_attention_it_has_the_papers_parameter_count_and_branch_width():
    network = FD2DCNN(SHAPES, SPECS["fd2dcnn-colour-spectrum"].settings)
    assert sum(parameter.numel() for parameter in network.parameters()) == 249_675
    assert network.branches[0](torch.zeros(1, 3, 128, 128)).shape == (1, 2 * 2 * 20)


@pytest.mark.parametrize(
    ("name", "channels", "attention"),
    [
        ("fd2dcnn-vi", [1], False),
        ("fd2dcnn-colour", [3], False),
        ("fd2dcnn-vi-spectrum", [1, 1], False),
        ("fd2dcnn-colour-spectrum", [3, 1], False),
        ("fd2dcnn-vi-spectrum-se", [1, 1], True),
        ("fd2dcnn", [3, 1], True),
    ],
)
def test_each_row_of_the_ablation_table_has_its_inputs_and_attention(name, channels, attention):
    spec = SPECS[name]
    shapes = tuple(images.shape[1:] for images in spec.features(four_appliances(), spec.settings))
    assert shapes == tuple((count, 128, 128) for count in channels)
    network = spec.network(Shapes(shapes, 4), spec.settings)
    assert any(isinstance(layer, torch.nn.Sigmoid) for layer in network.modules()) == attention


def test_outputs_and_gradients_equal_the_plain_networks():
    spec = SPECS["fd2dcnn"]
    inputs = [torch.from_numpy(images) for images in spec.features(four_appliances(), spec.settings)]
    results = []
    for build in (FD2DCNN, PlainFD2DCNN):
        torch.manual_seed(0)
        network = build(SHAPES, spec.settings)
        # Biases start at zero, which would hide a mistake in adding them.
        torch.manual_seed(1)
        for parameter in network.parameters():
            parameter.data += 0.01 * torch.randn(parameter.shape)
        logits = network(*inputs)
        functional.binary_cross_entropy_with_logits(logits, torch.eye(4, 15)).backward()
        results.append([logits.detach(), *(parameter.grad for parameter in network.parameters())])
    for fast, plain in zip(*results, strict=True):
        torch.testing.assert_close(fast, plain, rtol=1e-3, atol=1e-3 * float(plain.abs().max()) + 1e-7)


@given(st.integers(1, 3), st.integers(1, 20), st.integers(1, 5), st.integers(2, 4), st.integers(9, 20), st.floats(0, 1))
def test_the_sparse_layer_equals_convolution_then_pooling(channels, filters, kernel, pool, side, inked):
    torch.manual_seed(side)
    layer = PooledConvolution(channels, filters, kernel, pool)
    images = torch.randn(3, channels, side, side + 3) * (torch.rand(3, 1, side, side + 3) < inked)
    outputs = layer(images), functional.max_pool2d(functional.conv2d(images, layer.weight, layer.bias), pool)
    torch.testing.assert_close(*outputs)
    weights = torch.randn(outputs[0].shape)
    gradients = [torch.autograd.grad(output, list(layer.parameters()), weights) for output in outputs]
    torch.testing.assert_close(*gradients, rtol=1e-4, atol=1e-4)
