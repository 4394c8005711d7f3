"""Nolte, Kitouni & Williams 2023, "Expressive Monotonic Neural Networks", ICLR."""

from typing import ClassVar

import torch
from torch import Tensor, nn

from monobench_plugins.architectures.layers import (
    LOG_PACE,
    Dense,
    Search,
    centred,
    log_range,
    positive_weights,
    require_positive,
)

# The residual's slope exceeds the network's bound by this share, far more than float32 can lose.
MARGIN = 1e-3
# The later layers average and cannot amplify, so the first must span the output's whole range.
FREE_GAIN = 4.0


def group_sort(x: Tensor) -> Tensor:
    """Sort each pair of units, the i-th of one half with the i-th of the other."""
    left, right = x.chunk(2, dim=1)
    excess = torch.relu(left - right)
    return torch.cat([left - excess, right + excess], dim=1)


class Lipschitz(nn.Module):
    """A network of bounded slope, plus that bound times each monotone input (Nolte et al. 2023).

    The network's slope in a scaled input is within 1: the first weights are, sorting only permutes,
    and each later unit's weights have an absolute sum of at most 1. The scales are the bounds.
    """

    monotone = True
    search: ClassVar[Search] = {
        "lr": log_range(8e-3, 5e-2),
        "hidden": [16, 32, 64],
        "depth": [2, 3],
    }

    def __init__(
        self, n_features: int, n_monotone: int, *, hidden: int = 32, depth: int = 2
    ) -> None:
        super().__init__()
        require_positive(hidden=hidden, depth=depth)
        if hidden % 2:
            raise ValueError(f"hidden must be even, as units are sorted in pairs, not {hidden}")
        self.log_bounds = nn.Parameter(torch.zeros(n_monotone))
        # Weights near -1 and positive mixes all but cancel the residual, for a gentle first slope.
        self.weight = nn.Parameter(positive_weights(n_monotone, hidden) - 1)
        self.free = Dense(n_features - n_monotone, hidden)
        widths = [hidden] * (depth - 1) + [1]
        # `forward` scales the sums back to 1; starting far above it slows these small weights.
        self.mixes = nn.ParameterList(
            torch.randn(hidden, n).mul(2).softmax(0) * hidden / 4 for n in widths
        )
        self.biases = nn.ParameterList(torch.zeros(n) for n in widths)

    def forward(self, mono: Tensor, free: Tensor) -> Tensor:
        scaled = centred(mono) * torch.exp(LOG_PACE * self.log_bounds)
        x = torch.addmm(self.free(centred(free)), scaled, self.weight, beta=FREE_GAIN)
        for mix, bias in zip(self.mixes, self.biases, strict=True):
            x = torch.addmm(bias, group_sort(x), mix / mix.abs().sum(0).clamp(min=1))
        return x.squeeze(1) + (1 + MARGIN) * scaled.sum(1)

    def project(self) -> None:
        self.weight.clamp_(-1, 1)
