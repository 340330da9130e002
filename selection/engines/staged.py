"""Ensembles that grow a tree at a time: the first n trees of a larger one are the ensemble of n.

Boosting fits each tree to what the earlier ones left, and a forest draws its trees' seeds in turn. So
neither depends on how many follow. Early stopping ends a long run where it would end a shorter one.
"""

import copy
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
from sklearn import ensemble

from selection.engines.paths import FoldRows, PathEngine, PathOutcome
from selection.engines.refit import model_output
from selection.engines.work import fit_seconds

_STAGED_METHODS = {
    "value": "predict",
    "label": "predict",
    "probability": "predict_proba",
    "score": "decision_function",
}


def _is_count(value: Any) -> bool:
    return isinstance(value, Integral) and int(value) >= 1


class Staged(PathEngine):
    name = "staged"
    serves = (
        ensemble.HistGradientBoostingClassifier,
        ensemble.HistGradientBoostingRegressor,
        ensemble.GradientBoostingClassifier,
        ensemble.GradientBoostingRegressor,
        ensemble.RandomForestClassifier,
        ensemble.RandomForestRegressor,
        ensemble.ExtraTreesClassifier,
        ensemble.ExtraTreesRegressor,
    )
    unsafe_because = "a fit that failed"
    options: ClassVar = {
        "max_iter": _is_count,
        "n_estimators": _is_count,
        "random_state": lambda seed: isinstance(seed, Integral),
    }
    passes_options_on = takes_raw_columns = True
    path_parameters = ("max_iter", "n_estimators")

    def obstacle(self) -> str | None:
        return "the grid has one number of trees" if len(self.paths()) == len(self.grid) else None

    def place(self, point: int) -> float:
        settings = self.grid.settings[point]
        return float(settings.get("max_iter") or settings["n_estimators"])

    def seconds(self, is_step: bool) -> float:
        each = fit_seconds(self.problem, self.grid)
        return len(self.problem.folds) * sum(each[points[-1]] for points in self.paths(self.place))

    def along_path(self, rows: FoldRows, points: list[int]) -> PathOutcome:
        classes, sizes = self.problem.classes, [int(self.place(point)) for point in points]
        model = self.grid.build(points[-1]).fit(rows.train, rows.y if classes is None else classes[rows.y])
        is_boosted = hasattr(model, "staged_predict")
        stages = self._stages(model, rows.test, sizes) if is_boosted else _first_trees(model, sizes)
        outputs = [model_output(stage, rows.test, self.problem.output, classes) for stage in stages]
        return np.array(outputs), np.ones(len(points), bool)

    def _stages(self, model: Any, test: Any, sizes: list[int]) -> list["_Stage"]:
        method, found = _STAGED_METHODS[self.problem.output], {}
        for size, output in enumerate(getattr(model, f"staged_{method}")(test), start=1):
            if size in sizes:
                found[size] = output.copy()  # the next stage may be written over it
        last = output  # early stopping may come before the larger sizes
        return [_Stage(model, method, found.get(size, last)) for size in sizes]


class _Stage:
    """Stands in for the model that ends at one stage, on the held-out rows."""

    def __init__(self, model: Any, method: str, output: np.ndarray) -> None:
        self.classes_ = getattr(model, "classes_", None)
        setattr(self, method, lambda X: output)


def _first_trees(forest: Any, sizes: list[int]) -> list[Any]:
    forests = [copy.copy(forest) for _ in sizes]
    for smaller, size in zip(forests, sizes, strict=True):
        smaller.estimators_, smaller.n_estimators = forest.estimators_[:size], size
    return forests
