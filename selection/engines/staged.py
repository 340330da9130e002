"""Cross-validate the number of trees by one fit per fold: the first n trees of an ensemble are the ensemble of n.

Boosting fits each tree to what the earlier ones left, and a forest draws its trees' seeds in turn. So
neither depends on how many follow. Early stopping ends a long run where it would end a shorter one.
A `point` is an index into the grid, and a `path` is the points that differ only in their number of trees.
"""

import copy
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
from sklearn import ensemble

from selection.core.outputs import Outputs, model_output, reported_outputs
from selection.engines.fitting import FoldRows, fit
from selection.engines.paths import PathEngine, PathOutcome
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
    passes_options_on = takes_raw_columns = takes_weights = True
    path_parameters = ("max_iter", "n_estimators")

    def obstacle(self) -> str | None:
        return "the grid has one number of trees" if len(self.paths()) == len(self.grid) else None

    def position_on_path(self, point: int) -> float:
        settings = self.grid.settings[point]
        return float(settings.get("max_iter") or settings["n_estimators"])

    def seconds(self, is_step: bool) -> float:
        each = fit_seconds(self.problem, self.grid)
        return len(self.problem.folds) * sum(each[points[-1]] for points in self.paths(self.position_on_path))

    def along_path(self, rows: FoldRows, points: list[int]) -> PathOutcome:
        """Return each point's predictions for one fold's held-out rows, and which of them are exact: here, all."""
        problem, sizes = self.problem, [int(self.position_on_path(point)) for point in points]
        model = fit(self.grid.build(points[-1]), rows.train, problem.labelled(rows.y), rows.weights)
        is_boosted = hasattr(model, "staged_predict")
        stages = self._stages(model, rows.test, sizes) if is_boosted else _first_trees(model, sizes)
        predictions = [model_output(stage, rows.test, problem.output, problem.classes) for stage in stages]
        if problem.keeps_outputs:
            for point, stage, known in zip(points, stages, predictions, strict=True):
                rows.outputs[point] = Outputs.of(stage, rows.test, problem.classes, {problem.output: known})
        return np.array(predictions), np.ones(len(points), bool)

    def _stages(self, model: Any, test: Any, sizes: list[int]) -> list["_Stage"]:
        problem, stages = self.problem, [_Stage(model) for _ in sizes]
        kept = reported_outputs(model, problem.class_count) if problem.keeps_outputs else []
        for method in {_STAGED_METHODS[output] for output in (problem.output, *kept)}:
            found = {}
            for size, output in enumerate(getattr(model, f"staged_{method}")(test), start=1):
                if size in sizes:
                    found[size] = np.array(output, ndmin=1)  # a copy, as the next stage may be written over it
            last = np.atleast_1d(output)  # early stopping may come before the larger sizes
            for stage, size in zip(stages, sizes, strict=True):
                stage.answer(method, found.get(size, last))
        return stages


class _Stage:
    """A stand-in for the model that ends at one stage. It returns stored outputs for the held-out rows."""

    def __init__(self, model: Any) -> None:
        self.classes_ = getattr(model, "classes_", None)

    def answer(self, method: str, output: np.ndarray) -> None:
        setattr(self, method, lambda X: output)


def _first_trees(forest: Any, sizes: list[int]) -> list[Any]:
    forests = [copy.copy(forest) for _ in sizes]
    for smaller, size in zip(forests, sizes, strict=True):
        smaller.estimators_, smaller.n_estimators = forest.estimators_[:size], size
    return forests
