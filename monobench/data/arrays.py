"""An encoded dataset: all that a worker needs, in NumPy alone."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Task = Literal["regression", "classification"]


@dataclass(frozen=True)
class Rows:
    x: Floats  # (N, D), C-contiguous, monotone columns first
    y: Floats  # (N,), the scaled target, or 0 and 1


@dataclass(frozen=True)
class Outcome:
    """What is predicted, and the way back from a model's output to the user's units."""

    task: Task
    offset: float = 0.0
    scale: float = 1.0

    def decode(self, output: Floats) -> NDArray[np.float64]:
        """Outputs in the target's units, or as probabilities."""
        wide = output.astype(np.float64)
        if self.task == "classification":
            return 0.5 + 0.5 * np.tanh(0.5 * wide)  # the logistic function, without overflow
        return self.offset + self.scale * wide


@dataclass(frozen=True)
class Arrays:
    train: Rows
    validation: Rows
    test: Rows
    n_monotone: int
    outcome: Outcome
    grids: tuple[Floats, ...]  # for each monotone input, the ascending values that a sweep visits
    test_blocks: NDArray[np.int64]  # for each test row, its block: the unit that intervals resample

    @property
    def n_features(self) -> int:
        return int(self.train.x.shape[1])
