"""The built-in architectures."""

from collections.abc import Callable

import monobench
from monobench_plugins.architectures.mlp import MLP
from monobench_plugins.architectures.two_tower import TwoTower


@monobench.hookimpl
def monobench_architectures() -> dict[str, Callable[..., object]]:
    return {"two-tower": TwoTower, "mlp": MLP}
