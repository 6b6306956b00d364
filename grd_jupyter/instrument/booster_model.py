"""A native booster's training in the shape of an estimator, so that a probe can repeat it on other rows."""

from __future__ import annotations

import sys
from dataclasses import dataclass, replace
from typing import Any


@dataclass
class BoosterModel:
    library: str
    settings: dict[str, Any]
    rounds: int
    _booster: Any = None

    @classmethod
    def like(cls, booster: Any, settings: Any) -> BoosterModel:
        if hasattr(booster, "num_boosted_rounds"):
            return cls("xgboost", dict(settings), booster.num_boosted_rounds())
        # It has no validation rows to stop on, and keeps the number of rounds that the run arrived at.
        kept = {name: value for name, value in settings.items() if not name.startswith(("early_stopping", "n_iter_no"))}
        rounds = booster.best_iteration if booster.best_iteration > 0 else booster.current_iteration()
        return cls("lightgbm", kept, rounds)

    def __sklearn_clone__(self) -> BoosterModel:
        return replace(self, _booster=None)

    def fit(self, X: Any, y: Any) -> BoosterModel:
        module = sys.modules[self.library]
        data = module.DMatrix(X, y, enable_categorical=True) if self.library == "xgboost" else module.Dataset(X, y)
        self._booster = module.train(self.settings, data, self.rounds)
        return self

    def predict(self, X: Any) -> Any:
        return self._booster.inplace_predict(X) if self.library == "xgboost" else self._booster.predict(X)
