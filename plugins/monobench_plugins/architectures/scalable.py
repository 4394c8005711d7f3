"""Kim & Lee 2024, "Scalable Monotonic Neural Networks", ICLR."""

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

LEAK = 0.01


def leaky_clip(u: Tensor) -> Tensor:
    """The paper's 0.99 clip(u, 0, 1) + 0.01 u, moved so that it is centred on 0."""
    return torch.add((1 - LEAK) * nn.functional.hardtanh(u), u, alpha=LEAK)


class ThreeLanes(nn.Module):
    """Exponentiated and confluence units make the monotone lane, ReLU units the free one."""

    def __init__(self, n_monotone: int, n_free: int, hidden: int) -> None:
        super().__init__()
        self.exponentiated = ExpLayer(n_monotone, 0, hidden)
        self.relu = FreeNetwork(n_free, hidden)
        self.confluence = Dense(n_free, self.relu.width)
        self.widths = (hidden + self.relu.width, self.relu.width)

    def forward(self, mono: Tensor, free: Tensor) -> tuple[Tensor, Tensor]:
        joined = torch.cat([self.exponentiated(mono), self.confluence(free)], dim=1)
        return leaky_clip(joined), self.relu(free)


class Scalable(nn.Module):
    """Layers of exponentiated, confluence and ReLU units (Kim & Lee 2024)."""

    monotone = True
    search: ClassVar[Search] = {"lr": log_range(4e-3, 4e-2), "hidden": log_range(8, 64)}

    def __init__(
        self, n_features: int, n_monotone: int, *, hidden: int = 32, depth: int = 2
    ) -> None:
        super().__init__()
        require_positive(hidden=hidden, depth=depth)
        widths = (n_monotone, n_features - n_monotone)
        self.layers = nn.ModuleList()
        for _ in range(depth):
            layer = ThreeLanes(*widths, hidden)
            self.layers.append(layer)
            widths = layer.widths
        self.head = ExpLayer(*widths, 1)

    def forward(self, mono: Tensor, free: Tensor) -> Tensor:
        mono, free = centred(mono), centred(free)
        for layer in self.layers:
            mono, free = layer(mono, free)
        return torch.squeeze(self.head(mono, free), 1)
