"""Penalty points on lines between training rows and uniform draws."""

import torch
from torch import Tensor

from monobench import SamplerContext


def mix_pairs(context: SamplerContext, pool: Tensor, count: int) -> Tensor:
    """A uniform point on the line between each of `count` random pairs of rows of `pool`."""
    size = pool.shape[0]
    first, second, weight = context.uniform(3, count)
    first = (first * size).int()
    # One of the other rows: this makes every pair equally likely without listing the pairs.
    second = (second * (size - 1)).int()
    if size > 1:
        second += second >= first
    return pool.index_select(0, first).lerp_(pool.index_select(0, second), weight.unsqueeze(1))


def mixup(context: SamplerContext, count: int) -> Tensor:
    pool = torch.cat([context.batch, context.uniform(*context.batch.shape)])
    return mix_pairs(context, pool, count)


class Mixup:
    """Mixtures of pairs from the batch and as many uniform draws (Monteiro et al. 2021)."""

    def __call__(self, context: SamplerContext) -> Tensor:
        return mixup(context, context.n_points)
