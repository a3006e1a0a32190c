"""The table of models. A module, and PyTorch with it, is imported only when one of its models is asked for."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ...schemas import InputError, require_extra

if TYPE_CHECKING:
    from .base import Preset

# Each module has `PRESETS`, with these names as keys.
_MODULES = {
    "default": ("default",),
    "fd2dcnn": (
        "fd2dcnn",
        "fd2dcnn-vi",
        "fd2dcnn-colour",
        "fd2dcnn-vi-spectrum",
        "fd2dcnn-colour-spectrum",
        "fd2dcnn-vi-spectrum-se",
    ),
    "torchvision_nets": ("resnet10", "resnet18", "resnet50", "densenet121", "vgg16", "googlenet"),
    "eca_resnet": ("eca-resnet34", "eca-resnet34-no-time"),
    "eca_sam": ("eca-sam", "eca-sam-arcface", "eca-sam-cbam", "eca-sam-vi"),
    "recurrence_cnn": tuple(name + suffix for name in ("vi-cnn", "rg", "wrg", "awrg") for suffix in ("", "-fortescue")),
    "temporal_pooling": ("tp-transformer", "tp-lstm"),
}
MODELS = {name: module for module, names in _MODULES.items() for name in names}
# A preset knows what it fits, but reading that would import PyTorch.
_LOW_RATE_MODULES = ("temporal_pooling",)


def models_for(*, low_rate: bool) -> list[str]:
    return [name for name, module in MODELS.items() if (module in _LOW_RATE_MODULES) == low_rate]


def find_preset(name: str) -> "Preset[Any]":
    if name not in MODELS:
        raise InputError(f"There is no model called {name!r}; choose one of {', '.join(MODELS)}.")
    require_extra("train", "torch")
    return import_module(f".{MODELS[name]}", __package__).PRESETS[name]
