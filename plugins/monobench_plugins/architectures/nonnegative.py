"""Archer & Wang 1993, "Application of the back propagation neural network algorithm with
monotonicity constraints for two-group classification problems", Decision Sciences 24(1).
"""

from typing import ClassVar

import torch
from torch import Tensor, nn

from monobench_plugins.architectures.layers import (
    ClippedLayer,
    Search,
    centred,
    log_range,
    require_positive,
)


class Nonnegative(nn.Module):
    """A tanh network with no negative weight after a monotone input (Archer & Wang 1993)."""

    monotone = True
    search: ClassVar[Search] = {
        "lr": log_range(4e-3, 5e-2),
        "hidden": log_range(16, 64),
        "depth": [2, 3],
    }

    def __init__(
        self, n_features: int, n_monotone: int, *, hidden: int = 32, depth: int = 2
    ) -> None:
        super().__init__()
        require_positive(hidden=hidden, depth=depth)
        self.first = ClippedLayer(n_monotone, n_features - n_monotone, hidden)
        self.later = nn.ModuleList(
            ClippedLayer(hidden, 0, n_outputs) for n_outputs in [hidden] * (depth - 1) + [1]
        )

    def forward(self, mono: Tensor, free: Tensor) -> Tensor:
        x = self.first(centred(mono), centred(free))
        for layer in self.later:
            x = layer(x.tanh())  # with ReLU the network could only be convex
        return torch.squeeze(x, 1)

    def project(self) -> None:
        for layer in self.modules():
            if isinstance(layer, ClippedLayer):
                layer.project()
