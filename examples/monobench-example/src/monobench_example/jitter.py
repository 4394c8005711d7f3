import torch

import monobench


class Jitter:
    """Training rows with Gaussian noise."""

    def __init__(self, scale: float = 0.1) -> None:
        self.scale = scale

    def __call__(self, context: monobench.SamplerContext) -> torch.Tensor:
        rows = context.rows(context.train, context.n_points)
        return (rows + self.scale * context.normal(*rows.shape)).clamp(0, 1)
