"""Sill 1997, "Monotonic Networks", NIPS; Igel 2024, "Smooth Min-Max Monotonic Networks", ICML."""

from typing import ClassVar

import torch
from torch import Tensor, nn

from monobench_plugins.architectures.layers import (
    ExpLayer,
    FreeNetwork,
    Search,
    centred,
    log_range,
    require_positive,
)


class MinMax(nn.Module):
    """The least, over groups, of each group's highest plane (Sill 1997; smooth: Igel 2024)."""

    monotone = True
    search: ClassVar[Search] = {
        "lr": log_range(8e-3, 5e-2),
        "groups": [3, 6, 12],
        "hidden": log_range(4, 64),
    }

    def __init__(
        self,
        n_features: int,
        n_monotone: int,
        *,
        groups: int = 6,
        planes: int = 6,
        hidden: int = 32,
        smooth: bool = True,
    ) -> None:
        super().__init__()
        require_positive(groups=groups, planes=planes, hidden=hidden)
        n_free = n_features - n_monotone
        self.shape = (groups, planes)
        self.context = FreeNetwork(n_free, hidden)
        self.planes = ExpLayer(n_monotone, n_free + self.context.width, groups * planes)
        self.log_sharpness = nn.Parameter(torch.zeros(())) if smooth else None

    def forward(self, mono: Tensor, free: Tensor) -> Tensor:
        free = centred(free)
        heights = self.planes(centred(mono), torch.cat([free, self.context(free)], dim=1))
        # (groups, planes, N): reducing over a short last axis is several times slower.
        heights = heights.T.contiguous().unflatten(0, self.shape)
        if self.log_sharpness is None:
            return torch.amin(heights.amax(1), 0)
        sharpness = self.log_sharpness.exp()
        highest = torch.logsumexp(sharpness * heights, 1)
        return -torch.logsumexp(-highest, 0) / sharpness
