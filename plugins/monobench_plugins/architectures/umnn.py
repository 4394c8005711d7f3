"""Wehenkel & Louppe 2019, "Unconstrained Monotonic Neural Networks", NeurIPS."""

from typing import ClassVar

import torch
from torch import Tensor, nn

from monobench_plugins.architectures.layers import (
    Dense,
    FreeNetwork,
    Search,
    centred,
    grid,
    log_range,
    require_positive,
)

# The part of the integrand that no free input feeds has one weight a cell to move, not `hidden`.
PROFILE_PACE = 16.0


class UMNN(nn.Module):
    """A sum of integrals of a positive network, one per monotone input (Wehenkel & Louppe 2019).

    The integrand is constant on each cell of a fixed grid, so the integral is exact.
    """

    monotone = True
    search: ClassVar[Search] = {
        "lr": log_range(4e-3, 4e-2),
        "hidden": log_range(8, 64),
        "cells": log_range(3, 12),
    }
    starts: Tensor
    ends: Tensor

    def __init__(
        self, n_features: int, n_monotone: int, *, hidden: int = 32, cells: int = 8
    ) -> None:
        super().__init__()
        require_positive(hidden=hidden, cells=cells)
        knots = centred(grid(cells))[:, None]
        knots[0], knots[-1] = -torch.inf, torch.inf  # the outer cells run on past the box
        self.register_buffer("starts", knots[:-1], persistent=False)
        self.register_buffer("ends", knots[1:], persistent=False)
        self.context = FreeNetwork(n_features - n_monotone, hidden)
        self.integrand = Dense(self.context.width, cells * n_monotone)
        self.profile = nn.Parameter(torch.zeros(cells * n_monotone))
        self.offset = Dense(self.context.width, 1)

    def forward(self, mono: Tensor, free: Tensor) -> Tensor:
        context = self.context(centred(free))
        slopes = nn.functional.elu(self.integrand(context) + PROFILE_PACE * self.profile) + 1
        # (N, cells, M): the signed length of each cell's overlap with the way from 0 to the input.
        lengths = centred(mono)[:, None].clamp(self.starts, self.ends)
        lengths = lengths - mono.new_zeros(()).clamp(self.starts, self.ends)
        integrals = (slopes * lengths.flatten(1)).sum(1)
        return torch.add(self.offset(context).squeeze(1), integrals, alpha=mono.shape[1] ** -0.5)
