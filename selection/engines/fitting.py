"""One plain fit: prepare a fold's rows for the estimator, call its own `fit`, and collect its warnings."""

import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.pipeline import Pipeline

from selection.base.errors import SelectionError, listing, notice
from selection.core import pipelines
from selection.core.folds import Weights, weights_of
from selection.core.grid import Grid
from selection.core.outputs import Outputs, model_output
from selection.core.problem import Problem
from selection.core.svm_scores import final_svm, without_solver_noise
from selection.core.table import Subset, densified
from selection.encoding import learn_encoding
from selection.models.wrappers import CodedLabels

_BARRED_IN_NAMES = {"xgboost": "[]<", "lightgbm": '[]{}":,'}  # they are syntax in that library's model files


@dataclass(frozen=True)
class FoldRows:
    """One fold's training and held-out rows, as the estimator gets them."""

    train: Any
    test: Any
    y: np.ndarray  # of the training rows: numbers, or class codes
    weights: Weights = None  # of the training rows
    places: Subset = ()  # the indices of their features in the whole table, if they lack some
    outputs: dict[int, Outputs] = field(default_factory=dict)  # by grid point, where a fit has kept them

    def copy(self) -> "FoldRows":
        """Return a copy of the rows, since an estimator may be set to overwrite its input."""
        return replace(self, train=self.train.copy(), test=self.test.copy())


def prepared(problem: Problem, grid: Grid, subset: Subset, fold: int) -> FoldRows:
    """Return a fold's rows for a subset, imputed, encoded and scaled as the family asks."""
    table, rows = problem.table.narrowed(subset), problem.folds.train(fold)
    training = table.taking(rows)
    encoding = learn_encoding(training, **grid.preparation(table))
    train, test = map(encoding.for_estimator, (training, table.taking(problem.folds.test(fold))))
    if table.is_sparse and not grid.takes_sparse:
        train, test = densified(train), densified(test)
    return FoldRows(train, test, problem.y[rows], weights_of(problem.weights, rows), table.places)


def fit(model: Any, X: Any, targets: np.ndarray, weights: Weights) -> Any:
    """Fit the model and return it, wrapped if its labels must be recoded. The weights go to a Pipeline's last step."""
    if is_classifier(model) and not (targets.dtype.kind in "iu" and _count_from_zero(targets)):
        model = _taking_any_labels(model)
    weighting = {} if weights is None else {pipelines.qualified(model, "sample_weight"): weights}
    try:
        return model.fit(X, targets, **weighting)
    except Exception as error:
        if re.search("feature.name", str(error)):  # the libraries do not say which
            _check_column_names(model, getattr(X, "columns", ()))
        raise


def _check_column_names(model: Any, names: Iterable[str]) -> None:
    for part in pipelines.parts(model):
        library = type(part).__module__.partition(".")[0]
        barred = _BARRED_IN_NAMES.get(library, "")
        if refused := [name for name in names if set(str(name)) & set(barred)]:
            raise SelectionError(
                f"{library} refuses the column name {listing(map(repr, refused))}, since a name may hold none of "
                f"{barred!r}. Rename such columns, or give the family encode: true."
            )


def _count_from_zero(labels: np.ndarray) -> bool:
    return bool(labels.min() == 0 and labels.max() == len(np.unique(labels)) - 1)


def _taking_any_labels(model: Any) -> Any:
    """Return the model with any XGBoost classifier wrapped, since that takes only the labels 0, 1, …."""
    if isinstance(model, Pipeline):
        name, last = model.steps[-1]
        model.steps[-1] = name, _taking_any_labels(last)
    elif any(type(part).__module__.startswith("xgboost") for part in pipelines.parts(model)):
        return CodedLabels(model)
    return model


def held_out_predictions(problem: Problem, fold: int, model: Any, rows: FoldRows, point: int) -> np.ndarray:
    """Fit a grid point's model on the training rows, and return what the loss needs for the held-out rows."""
    copied = rows.copy()
    model = fit(model, copied.train, problem.labelled(rows.y), rows.weights)
    if problem.model_scorer:
        held_out = problem.folds.test(fold)
        weights = {} if problem.weights is None else {"sample_weight": problem.weights[held_out]}
        score = float(problem.model_scorer(model, copied.test, problem.targets(held_out), **weights))
        predicted = np.full(len(held_out), score)
    else:
        predicted = model_output(model, copied.test, problem.output, problem.classes)
    if not np.isfinite(predicted).all():
        raise ValueError("the model predicted a value that is not finite")
    if problem.output == "score" and (svm := final_svm(model)) is not None:
        predicted = without_solver_noise(predicted, svm.kernel)
    if problem.keeps_outputs:
        rows.outputs[point] = Outputs.of(model, rows.test.copy(), problem.classes, {problem.output: predicted})
    return predicted


@contextmanager
def caught_warnings(warned: dict[str, None]) -> Iterator[None]:
    """Collect each warning's first line as a key of `warned`, since an estimator would print it at every fit."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("once", UserWarning)
        yield
    for warning in caught:
        warned[f"{warning.category.__name__}: {str(warning.message).strip().partition(chr(10))[0]}"] = None


def report_warnings(warned: dict[str, None], grid: Grid) -> None:
    for message in list(warned)[:3]:
        notice(f"{grid.name}: {message}")
