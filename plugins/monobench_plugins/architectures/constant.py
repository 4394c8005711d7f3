"""The floor that every method must beat."""

import math
from typing import ClassVar, Self

import numpy as np

from monobench_plugins.architectures.layers import Floats, Search


class Constant:
    """The training mean, or the log-odds of the training prior."""

    monotone = True
    n_parameters = 1
    search: ClassVar[Search] = {}
    trusted_types: ClassVar[list[str]] = []

    def __init__(self, n_features: int, n_monotone: int, *, task: str) -> None:
        self.task = task

    def fit(self, mono: Floats, free: Floats, target: Floats) -> Self:
        self.output = float(target.mean(dtype=np.float64))
        if self.task == "classification":
            half_a_row = 0.5 / len(target)  # keeps the logit finite if a class is absent
            prior = min(max(self.output, half_a_row), 1 - half_a_row)
            self.output = math.log(prior / (1 - prior))
        return self

    def predict(self, mono: Floats, free: Floats) -> Floats:
        return np.full(len(mono), self.output, dtype=np.float32)
