"""Friedman 2001, "Greedy Function Approximation: A Gradient Boosting Machine", Annals of
Statistics 29(5), as implemented in scikit-learn's HistGradientBoosting.
"""

from typing import ClassVar, Self

import numpy as np

from monobench_plugins.architectures.layers import Floats, Search, log_range, require_positive

CHUNK = 2048  # rows at a time: every tree reads them all, several times faster from the cache


class BoostedTrees:
    """Gradient-boosted trees with monotone splits (Friedman 2001; from scikit-learn)."""

    monotone = True
    search: ClassVar[Search] = {
        "shrinkage": log_range(0.03, 0.3),
        "trees": log_range(30, 300),
        "leaves": log_range(3, 24),
    }
    trusted_types: ClassVar[list[str]] = [
        "sklearn.ensemble._hist_gradient_boosting.binning._BinMapper",
        "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor",
    ]

    def __init__(
        self,
        n_features: int,
        n_monotone: int,
        *,
        task: str,
        seed: int,
        steps: int | None,
        trees: int = 150,
        leaves: int = 8,
        shrinkage: float = 0.1,
        min_leaf_rows: int = 10,
        feature_share: float = 0.5,
        constrained: bool = True,
    ) -> None:
        require_positive(trees=trees, shrinkage=shrinkage, min_leaf_rows=min_leaf_rows)
        if leaves < 2:
            raise ValueError(f"leaves must be at least 2, not {leaves}")
        if not 0 < feature_share <= 1:
            raise ValueError(f"feature_share must be above 0 and at most 1, not {feature_share}")
        self.monotone = constrained
        self.classifies = task == "classification"
        self.settings = {
            "max_iter": trees if steps is None else min(trees, steps),
            "max_leaf_nodes": leaves,
            "learning_rate": shrinkage,
            "min_samples_leaf": min_leaf_rows,
            "max_features": float(feature_share),
            "monotonic_cst": [int(constrained)] * n_monotone + [0] * (n_features - n_monotone),
            "early_stopping": False,  # it would hold out rows that other methods learn from
            "random_state": seed % 2**32,
        }

    def fit(self, mono: Floats, free: Floats, target: Floats) -> Self:
        # Imported here: it takes a second, and most runs never need it.
        from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

        kind = HistGradientBoostingClassifier if self.classifies else HistGradientBoostingRegressor
        self.booster = kind(**self.settings).fit(np.hstack([mono, free]), target)
        self.n_parameters = sum(int(tree.get_n_leaf_nodes()) for [tree] in self.booster._predictors)
        return self

    def predict(self, mono: Floats, free: Floats) -> Floats:
        output = self.booster.decision_function if self.classifies else self.booster.predict
        chunks = np.split(np.hstack([mono, free]), range(CHUNK, len(mono), CHUNK))
        return np.concatenate([output(chunk) for chunk in chunks], dtype=np.float32)
