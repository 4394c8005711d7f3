"""Linear and logistic regression with sign constraints."""

from typing import ClassVar

import torch
from torch import Tensor, nn

from monobench_plugins.architectures.layers import ClippedLayer, Search, centred, log_range


class Linear(nn.Module):
    """A linear model whose weights on the monotone inputs are at least 0."""

    monotone = True
    search: ClassVar[Search] = {"lr": log_range(1e-2, 2e-1)}

    def __init__(self, n_features: int, n_monotone: int) -> None:
        super().__init__()
        self.layer = ClippedLayer(n_monotone, n_features - n_monotone, 1)
        for weight in self.parameters():
            nn.init.zeros_(weight)  # the loss is convex, so a random start would only add noise

    def forward(self, mono: Tensor, free: Tensor) -> Tensor:
        return torch.squeeze(self.layer(centred(mono), centred(free)), 1)

    def project(self) -> None:
        self.layer.project()
