"""No penalty."""

from torch import Tensor

from monobench import SamplerContext


class NoPoints:
    """No penalty: the accuracy reference."""

    penalises = False

    def __call__(self, context: SamplerContext) -> Tensor:
        return context.batch[:0]
