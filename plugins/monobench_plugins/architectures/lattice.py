"""Garcia & Gupta 2009, "Lattice Regression", NIPS; You et al. 2017, "Deep Lattice Networks and
Partial Monotonic Functions", NIPS; Morioka, Louidor & Bakst 2021, "Monotonic Kronecker-Factored
Lattice", ICLR.
"""

from typing import ClassVar

import torch
from torch import Tensor, nn

from monobench_plugins.architectures.layers import (
    LOG_PACE,
    ClippedLayer,
    Search,
    grid,
    log_range,
    require_positive,
)


class Calibrators(nn.Module):
    """A piecewise-linear map of each input onto [-1, 1], flat outside the box. (D, N) -> (D, N)."""

    knots: Tensor

    def __init__(self, n_features: int, n_monotone: int, cells: int) -> None:
        super().__init__()
        self.n_monotone, self.cells = n_monotone, cells
        self.register_buffer("knots", grid(cells))
        self.slopes = nn.Parameter(torch.ones(n_features, cells))

    def forward(self, x: Tensor) -> Tensor:
        heights = nn.functional.pad((self.slopes * self.knots.diff()).cumsum(1), (1, 0))
        low, high = heights.amin(1, keepdim=True), heights.amax(1, keepdim=True)
        scale = 2 / (high - low).clamp(min=1e-3)
        # A cell's slope is read off, never found as a difference of heights that rounding can flip.
        slopes = scale * self.slopes
        intercepts = scale * (heights[:, :-1] - low) - 1 - slopes * self.knots[:-1]
        x = x.clamp(0, 1)
        cell = (self.cells * x.detach().sqrt()).clamp_(max=self.cells - 1).long()  # inverts `grid`
        calibrated = torch.addcmul(intercepts.gather(1, cell), slopes.gather(1, cell), x)
        return calibrated.clamp(-1, 1)  # against rounding, which could make a factor negative

    def project(self) -> None:
        self.slopes[: self.n_monotone].clamp_(min=0)


class Lattice(nn.Module):
    """Calibrators, then an ensemble of Kronecker-factored lattices (Morioka et al. 2021).

    A lattice is sign * size * the product, over its few inputs, of 1 + tilt * calibrated input.
    No factor is negative, so it rises with every input whose tilt has the lattice's sign.
    """

    monotone = True
    search: ClassVar[Search] = {
        "lr": log_range(8e-3, 8e-2),
        "lattices": log_range(16, 128),
        "cells": log_range(2, 16),
    }
    inputs: Tensor
    signs: Tensor

    def __init__(
        self,
        n_features: int,
        n_monotone: int,
        *,
        lattices: int = 64,
        dimensions: int = 3,
        cells: int = 8,
    ) -> None:
        super().__init__()
        require_positive(lattices=lattices, dimensions=dimensions, cells=cells)
        self.n_monotone = n_monotone
        self.calibrators = Calibrators(n_features, n_monotone, cells)
        self.additive = ClippedLayer(n_monotone, n_features - n_monotone, 1)
        inputs = torch.rand(n_features, lattices).argsort(0)[:dimensions]
        self.register_buffer("inputs", inputs.clone())  # (dimensions, lattices)
        self.register_buffer("signs", 1.0 - 2 * (torch.arange(lattices) % 2))
        tilts = torch.rand(inputs.shape) - 0.5
        self.tilts = nn.Parameter(torch.where(inputs < n_monotone, tilts.abs(), tilts))
        self.log_sizes = nn.Parameter(torch.zeros(lattices))

    def forward(self, mono: Tensor, free: Tensor) -> Tensor:
        x = self.calibrators(torch.cat([mono.T, free.T]))  # (D, N)
        product = x.new_ones(())
        for inputs, tilts in zip(self.inputs, self.tilts * self.signs, strict=True):
            product = torch.addcmul(product, product, tilts[:, None] * x.index_select(0, inputs))
        sizes = torch.exp(LOG_PACE * self.log_sizes) * (4 / len(self.signs))
        additive = self.additive(x[: self.n_monotone].T, x[self.n_monotone :].T)
        return torch.addmv(additive.squeeze(1), product.T, self.signs * sizes)

    def project(self) -> None:
        self.calibrators.project()
        self.additive.project()
        self.tilts.clamp_(-1, 1)
        self.tilts.masked_fill_((self.inputs < self.n_monotone) & (self.tilts < 0), 0)
