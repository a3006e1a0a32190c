"""Low-rate status by temporal pooling: TPNILM's convolutions around a transformer or an LSTM."""

from functools import partial
from itertools import pairwise
from typing import Literal

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional

from ...dataset import PowerSamples
from ...dataset.features.power import VIEW_STRIDE, centred_power, power_levels, views
from ...dataset.preprocessing.status import apply_min_durations
from ...schemas.low_rate import STEPS
from ...schemas.run import TrainingSettings
from ...schemas.set_info import SetInfo
from ..augmentation.synthetic_households import Households
from .network import Network
from .spec import Inputs, ModelSpec, Shapes

_POOLS = (5, 10, 20, 30)
_STRIDE = 8
_HEAD_SLOPES = ((0.15, 2.0), (2.0, 0.15), (0.5, 0.5), (0.06, 0.06))
"""How fast each head's attention falls off towards the past and towards the future."""


class TemporalPoolingSettings(TrainingSettings):
    width: int = Field(default=24, ge=1, le=1024)
    """The channels of the encoder's first block."""
    channels: int = Field(default=64, ge=4, le=2048, multiple_of=4)
    """Those of its last block, and of all that follows it."""
    layers: int = Field(default=3, ge=1, le=12)
    """Of the transformer or the LSTM."""
    dropout: float = Field(default=0.0, ge=0, lt=1)
    inputs: Literal["levels", "centred"] = "levels"
    """`centred` is the paper's one channel; `levels` adds logarithms, in which motors show beside heaters."""
    invented_share: float = Field(default=0.8, ge=0, le=1)
    """The share of training windows that are synthesised from the sub-meters; the rest are as recorded."""
    shifted_views: bool = True
    """Predict from several overlapping windows, so that no step is judged only from a window's edge."""
    threshold: float = Field(default=0.4, gt=0, lt=1)
    """The probability above which an appliance is on. F1 is best somewhat below a half."""


class _Attention(nn.Module):
    """Each head prefers near positions by its own amount (ALiBi), since a window begins at no special moment."""

    def __init__(self, channels: int, dropout: float) -> None:
        super().__init__()
        self.query, self.output = nn.Linear(channels, channels), nn.Linear(channels, channels)
        self.key_value, self.dropout = nn.Linear(channels, 2 * channels), nn.Dropout(dropout)

    def forward(self, queries: Tensor, keys: Tensor) -> Tensor:
        positions = torch.arange(queries.shape[1], device=queries.device)
        back, ahead = torch.tensor(_HEAD_SLOPES, device=queries.device).T[..., None, None]
        ago = positions[:, None] - positions
        nearness = torch.minimum(-back * ago, ahead * ago)
        parts = (self.query(queries), *self.key_value(keys).chunk(2, -1))
        query, key, value = (part.unflatten(-1, (len(_HEAD_SLOPES), -1)).transpose(1, 2) for part in parts)
        mixed = functional.scaled_dot_product_attention(query, key, value, nearness[None].to(query.dtype))
        return self.dropout(self.output(mixed.transpose(1, 2).flatten(2)))


class _TransformerLayer(nn.Module):
    """A pre-norm encoder layer, in which a convolution along time stands for the positions."""

    def __init__(self, channels: int, dropout: float) -> None:
        super().__init__()
        self.position = nn.Conv1d(channels, channels, 15, padding="same", groups=channels)
        self.norm, self.attention = nn.LayerNorm(channels), _Attention(channels, dropout)
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(channels),
            nn.Linear(channels, 2 * channels),
            nn.ReLU(),
            nn.Linear(2 * channels, channels),
            nn.Dropout(dropout),
        )

    def forward(self, tokens: Tensor) -> Tensor:
        tokens = tokens + self.position(tokens.mT).mT
        normed = self.norm(tokens)
        tokens = tokens + self.attention(normed, normed)
        return tokens + self.feed_forward(tokens)


class PoolingNetwork(Network):
    """The encoder, temporal pooling and decoder that both models share. They differ in `relate`."""

    def __init__(self, shapes: Shapes, settings: TemporalPoolingSettings, decoded_channels: int) -> None:
        super().__init__()
        width, channels, dropout = settings.width, settings.channels, settings.dropout
        layers: list[nn.Module] = []
        for before, after in pairwise([shapes.inputs[0][1], *map(round, np.geomspace(width, channels, 4))]):
            convolution = nn.Conv1d(before, after, 3, bias=False)
            layers += [convolution, nn.ReLU(), nn.BatchNorm1d(after), nn.Dropout(dropout), nn.MaxPool1d(2)]
        self.encoder = nn.Sequential(*layers[:-1])
        self.pools = nn.ModuleList(
            nn.Sequential(
                nn.AvgPool1d(size),
                nn.Conv1d(channels, channels // len(_POOLS), 1),
                nn.ReLU(),
                nn.BatchNorm1d(channels // len(_POOLS)),
                nn.Upsample(STEPS // _STRIDE, mode="linear", align_corners=True),
                nn.Dropout(dropout),
            )
            for size in _POOLS
        )
        self.decoder = nn.Sequential(
            nn.ConvTranspose1d(decoded_channels, width, _STRIDE, _STRIDE, bias=False), nn.ReLU()
        )
        self.head = nn.Conv1d(width, shapes.classes, 1)

    def relate(self, encoded: Tensor) -> Tensor:
        """From the encoder's (windows, channels, positions) to the decoder's."""
        raise NotImplementedError

    def pool(self, sequence: Tensor) -> Tensor:
        return torch.cat([pool(sequence) for pool in self.pools], 1)

    def embed(self, *inputs: Tensor) -> Tensor:
        """Blend (samples, views, channels, length), trusting each view most at its middle."""
        count = inputs[0].shape[1]
        decoded = self.decoder(self.relate(self.encoder(inputs[0].flatten(0, 1))))
        if count == 1:
            return decoded
        trust = torch.hann_window(STEPS + 2, periodic=False, device=decoded.device)[1:-1]
        shifts = [(view - count // 2) * VIEW_STRIDE for view in range(count)]
        each = (decoded * trust).unflatten(0, (-1, count)).unbind(1)
        total = torch.stack([functional.pad(one, (by, -by)) for one, by in zip(each, shifts, strict=True)]).sum(0)
        return total / torch.stack([functional.pad(trust, (by, -by)) for by in shifts]).sum(0)


class TransformerNetwork(PoolingNetwork):
    def __init__(self, shapes: Shapes, settings: TemporalPoolingSettings) -> None:
        channels = settings.channels
        super().__init__(shapes, settings, channels)
        self.fully_connected = nn.Linear(channels, channels)
        self.transformer = nn.Sequential(
            *(_TransformerLayer(channels, settings.dropout) for _ in range(settings.layers))
        )
        self.attention = _Attention(channels, settings.dropout)

    def relate(self, encoded: Tensor) -> Tensor:
        connected = self.fully_connected(encoded.mT)
        attended = encoded + self.attention(encoded.mT, self.transformer(connected)).mT
        return self.pool(attended) + connected.mT


class LstmNetwork(PoolingNetwork):
    def __init__(self, shapes: Shapes, settings: TemporalPoolingSettings) -> None:
        channels = settings.channels
        super().__init__(shapes, settings, 2 * channels)
        self.lstm = nn.LSTM(channels, channels // 2, settings.layers, batch_first=True, bidirectional=True)

    def relate(self, encoded: Tensor) -> Tensor:
        sequence = self.lstm(encoded.mT)[0].mT
        return torch.cat([sequence, self.pool(sequence)], 1)


def _features(samples: PowerSamples, settings: TemporalPoolingSettings) -> Inputs:
    scale = power_levels if settings.inputs == "levels" else centred_power
    return (scale(views(samples.aggregate, settings.shifted_views)),)


def _decide(probabilities: NDArray[np.float32], info: SetInfo, settings: TemporalPoolingSettings) -> NDArray[np.bool_]:
    return apply_min_durations(probabilities > settings.threshold, info.classes, info.recipe.low_rate_settings)


def _augmentation_name(settings: TemporalPoolingSettings) -> str:
    share = settings.invented_share
    return f"random crops with {share:.0%} synthetic households and distractor loads" if share else "random crops"


_spec = partial(
    ModelSpec[TemporalPoolingSettings],
    kinds=("low-rate",),
    task="status",
    settings=TemporalPoolingSettings(
        sample_budget=100_000,
        batch_size=16,
        min_epoch_samples=4096,
        learning_rate=3e-3,
        weight_decay=0.05,
        schedule="cosine",
        keep_after=0.75,
        mixed_precision=False,  # cuDNN's LSTM would take float16, not bfloat16, and its gradients would underflow.
    ),
    features=_features,
    published={
        "epochs": 250,
        "min_epoch_samples": 0,
        "learning_rate": 1e-4,
        "weight_decay": 0,
        "schedule": "constant",
        "keep_after": 0,
        "threshold": 0.5,
        "width": 32,
        "channels": 256,
        "layers": 1,
        "batch_size": 32,
        "dropout": 0.1,
        "inputs": "centred",
        "invented_share": 0,
        "shifted_views": False,
    },
    augmentation=lambda samples, training, settings: Households(samples, training, settings.invented_share),
    augmentation_name=_augmentation_name,
    decide=_decide,
)

SPECS = {
    "tp-transformer": _spec(
        description="A transformer with temporal pooling on low-rate power", network=TransformerNetwork
    ),
    "tp-lstm": _spec(description="An LSTM with temporal pooling on low-rate power", network=LstmNetwork),
}
