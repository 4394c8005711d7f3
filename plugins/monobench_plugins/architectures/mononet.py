"""Nguyen & Rodríguez Martínez 2019, "MonoNet: Towards Interpretable Models by Learning Monotonic
Features", arXiv:1909.13611.
"""

from typing import ClassVar

import torch
from torch import Tensor, nn

from monobench_plugins.architectures.layers import (
    Dense,
    ExpLayer,
    FreeNetwork,
    Search,
    centred,
    log_range,
    require_positive,
)


class MonoNet(nn.Module):
    """A free network that feeds a block of exp-weight layers (Nguyen & Martínez 2019)."""

    monotone = True
    search: ClassVar[Search] = {
        "lr": log_range(4e-3, 4e-2),
        "hidden": log_range(16, 64),
        "features": [2, 4, 8, 16],
    }

    def __init__(
        self,
        n_features: int,
        n_monotone: int,
        *,
        hidden: int = 32,
        features: int = 8,
        depth: int = 2,
    ) -> None:
        super().__init__()
        require_positive(hidden=hidden, features=features, depth=depth)
        self.context = FreeNetwork(n_features - n_monotone, hidden)
        n_learned = features if self.context.width else 0
        self.features = Dense(self.context.width, n_learned)
        self.block = nn.Sequential()
        for n_inputs in [n_monotone + n_learned] + [hidden] * (depth - 1):
            self.block.extend([ExpLayer(n_inputs, 0, hidden), nn.Tanh()])
        self.block.append(ExpLayer(hidden, 0, 1))

    def forward(self, mono: Tensor, free: Tensor) -> Tensor:
        learned = self.features(self.context(centred(free)))
        return torch.squeeze(self.block(torch.cat([centred(mono), learned], dim=1)), 1)
