"""A sampler, an architecture and a dataset for monobench."""

from collections.abc import Callable

import monobench
from monobench_example.additive import Additive
from monobench_example.jitter import Jitter
from monobench_example.rents import rents


@monobench.hookimpl
def monobench_samplers() -> dict[str, Callable[..., object]]:
    return {"jitter": Jitter}


@monobench.hookimpl
def monobench_architectures() -> dict[str, Callable[..., object]]:
    return {"additive": Additive}


@monobench.hookimpl
def monobench_datasets() -> dict[str, Callable[..., object]]:
    return {"rents": rents}
