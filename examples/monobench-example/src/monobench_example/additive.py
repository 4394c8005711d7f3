from typing import ClassVar

import torch
from torch import nn


class Additive(nn.Module):
    """A rising curve for each monotone input, plus a linear term in the free ones."""

    monotone = True
    search: ClassVar = {"lr": {"low": 3e-3, "high": 0.1, "log": True}, "ramps": [4, 8, 16]}
    starts: torch.Tensor

    def __init__(self, n_features: int, n_monotone: int, ramps: int = 8) -> None:
        super().__init__()
        self.register_buffer("starts", torch.arange(ramps) / ramps)
        self.rises = nn.Parameter(torch.rand(n_monotone, ramps))
        self.slopes = nn.Parameter(torch.zeros(n_features - n_monotone))
        self.bias = nn.Parameter(torch.zeros(()))

    def forward(self, mono: torch.Tensor, free: torch.Tensor) -> torch.Tensor:
        climbed = (mono[:, :, None] - self.starts).clamp(0, 1 / len(self.starts))
        return (climbed * self.rises).sum(dim=(1, 2)) + free @ self.slopes + self.bias

    def project(self) -> None:
        self.rises.clamp_(min=0)
