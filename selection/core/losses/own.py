"""Losses that we know only by calling them: the user's function, or a scikit-learn scorer.

Each is computed in every fold and then averaged, as GridSearchCV does. Folds of one row are pooled.
"""

import inspect
import warnings
from abc import abstractmethod
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from sklearn import metrics
from sklearn.base import BaseEstimator
from sklearn.utils import ClassifierTags, RegressorTags, Tags

from selection.base.errors import SelectionError, one_line
from selection.core.folds import Folds, Weights, weights_of
from selection.core.losses.base import Output, PooledLoss, RowLoss, class_shares

_OUTPUTS: dict[str, Output] = {"predict_proba": "probability", "decision_function": "score"}
_OF_A_CLASS = ("f1", "precision", "recall", "jaccard")  # scorers that depend on which class is positive


def takes(function: Any, argument: str) -> bool:
    return argument in inspect.signature(function).parameters


def takes_weights(function: Any) -> bool:
    arguments = inspect.signature(function).parameters.values()
    return takes(function, "sample_weight") or any(each.kind == each.VAR_KEYWORD for each in arguments)


def scorer_for_class(name: Any, label: Any) -> Any:
    """Return scikit-learn's scorer of this name with `label` as the positive class. None if it has no such class."""
    if not isinstance(name, str) or name not in _OF_A_CLASS:
        return None
    return metrics.make_scorer(getattr(metrics, f"{name}_score"), pos_label=label)


class OwnLoss(PooledLoss):
    """A loss of the user's own, which is called once for each candidate and each weighting of the rows."""

    averages_folds = True

    def __init__(self, name: str, words: str, needs: Output, takes_weights: bool) -> None:
        vars(self).update(name=name, words=words, needs=needs)  # which a registered loss declares for its class
        self.takes_weights = takes_weights

    @abstractmethod
    def value(self, y: np.ndarray, predicted: np.ndarray, **sample_weight: np.ndarray) -> float:
        """Return one candidate's error."""

    def pooled(self, y: np.ndarray, predicted: np.ndarray, weights: np.ndarray, present: np.ndarray) -> np.ndarray:
        with warnings.catch_warnings(action="ignore"):  # it would repeat itself for every fold and sample
            return np.array([[self._or_nan(y, each, sample) for each in predicted] for sample in weights])

    def check_targets(self, y: np.ndarray, weights: Weights) -> None:
        if weights is not None and not self.takes_weights:
            raise SelectionError(f"The loss {self.name} takes no sample_weight. Give it that argument, or no weights.")
        try:
            with warnings.catch_warnings(action="ignore"):
                perfect = self.value(y, self._truth(y))
                constant = self.value(y, _repeated(self._constants(y, weights)[0], len(y)))
        except Exception as error:  # the user's code may fail in any way
            raise SelectionError(f"The loss {self.name} cannot score this target. {one_line(error)}") from None
        if perfect > constant:
            raise SelectionError(
                f"By the loss {self.name}, the true targets are worse than a constant guess. "
                "If higher values are better, set greater_is_better to true for it."
            )

    def chance_error(self, y: np.ndarray, weights: Weights = None) -> float:
        rows = np.arange(len(y))
        return self.constant_error(y, rows, rows, 0, weights)

    def constant_error(
        self, y: np.ndarray, train: np.ndarray, test: np.ndarray, classes: int, weights: Weights = None
    ) -> float:
        def error_on(rows: np.ndarray, constant: np.ndarray) -> float:
            return self.error(y[rows], _repeated(constant, len(rows)), weights_of(weights, rows))

        constants = self._constants(y[train], weights_of(weights, train))
        errors = np.nan_to_num([error_on(train, each) for each in constants], nan=np.inf)
        return error_on(test, constants[int(errors.argmin())])

    def baseline(self, y: np.ndarray, folds: Folds, classes: int, weights: Weights = None) -> float:
        if len(folds) == len(folds.held_out):
            return self.chance_error(y[folds.held_out], weights_of(weights, folds.held_out))
        return float(np.mean([self.constant_error(y, train, test, classes, weights) for train, test in folds]))

    def _or_nan(self, y: np.ndarray, predicted: np.ndarray, weights: np.ndarray) -> float:
        """Return `value` under one weighting, or NaN. Whole weights repeat the rows if the loss takes no weights."""
        if not np.isfinite(predicted).all():
            return np.nan
        are_counts = (weights == weights.round()).all() and (weights.max() <= 1 or not self.takes_weights)
        rows = np.repeat(np.arange(len(y)), weights.astype(int)) if are_counts else np.flatnonzero(weights)
        try:
            return self.value(y[rows], predicted[rows], **({} if are_counts else {"sample_weight": weights[rows]}))
        except (ValueError, ArithmeticError, IndexError):  # it is undefined on these rows, or for these predictions
            return np.nan

    def _constants(self, y: np.ndarray, weights: Weights) -> list[np.ndarray]:
        """Return the constant predictions among which the baseline's is sought."""
        if self.labels is None:
            quantiles = np.quantile(y, np.linspace(0.05, 0.95, 19), weights=weights, method="inverted_cdf")
            return [np.asarray(np.average(y, weights=weights)), *np.unique(quantiles)]
        if self.output(len(self.labels)) == "probability":
            return [class_shares(y, len(self.labels), weights)]
        return list(np.unique(y)) if self.needs == "label" else [np.asarray(0.0)]

    def _truth(self, y: np.ndarray) -> np.ndarray:
        """Return the predictions of a perfect model."""
        if self.labels is not None and self.output(len(self.labels)) == "probability":
            return np.asarray(np.eye(len(self.labels))[y])
        return y.astype(float)


def _repeated(constant: np.ndarray, rows: int) -> np.ndarray:
    return np.repeat(np.asarray(constant, dtype=float)[None], rows, axis=0)


class FunctionLoss(OwnLoss):
    """The user's function(y_true, y_pred, **arguments), times `sign`. It gives one number, or one for each row."""

    favours_a_class = True

    def __init__(self, function: Callable[..., Any], name: str, needs: Output, sign: int, arguments: Any) -> None:
        super().__init__(name, name, needs, takes_weights(function))
        self.function, self.sign, self.arguments = function, sign, arguments

    def value(self, y: np.ndarray, predicted: np.ndarray, **sample_weight: np.ndarray) -> float:
        truth, given = y, predicted.copy()
        arguments = self.arguments | sample_weight
        if self.labels is not None and self.needs == "label":
            truth, given = self.labels[y], self.labels[predicted.astype(int)]
            if self.positive is not None and takes(self.function, "pos_label"):
                arguments = {"pos_label": self.labels[self.positive]} | arguments
        elif self.positive is not None:
            truth = (y == self.positive).astype(int)
            if given.ndim == 2:
                given = given[:, self.positive]
            elif not self.positive:  # a score rises with the second class
                given = -given
        elif self.labels is not None:
            truth = self.labels[y]
        return self.sign * float(np.mean(self.function(truth.copy(), given, **arguments)))


class ScorerLoss(OwnLoss):
    """A scikit-learn scorer as a loss: `top` − the score, where `top` is the best score that there is, or else 0."""

    def __init__(self, scorer: Any, name: str, classifies: bool, top: float, key: str | None = None) -> None:
        method = np.atleast_1d(scorer._response_method)[0]
        needs = _OUTPUTS.get(method, "label") if classifies else "value"
        super().__init__(name, name, needs, scorer._accept_sample_weight())
        self.scorer, self.top, self.key = scorer, top, key  # `key` names the scorer, to remake it for a positive class

    def for_classes(self, labels: np.ndarray | None, positive: int | None) -> Self:
        bound = super().for_classes(labels, positive)
        if labels is not None and positive is not None:
            bound.scorer = scorer_for_class(self.key, labels[positive]) or self.scorer
        return bound

    def value(self, y: np.ndarray, predicted: np.ndarray, **sample_weight: np.ndarray) -> float:
        truth = y if self.labels is None else self.labels[y]
        return self.top - float(self.scorer(_Echo(self.labels), predicted, truth, **sample_weight))


class _Echo(BaseEstimator):
    """A stand-in for the model that a scorer calls. It is given the held-out predictions as X, and returns them."""

    def __init__(self, labels: np.ndarray | None) -> None:
        self.labels = self.classes_ = labels

    def predict(self, X: np.ndarray) -> np.ndarray:
        return X if self.labels is None else self.labels[X.astype(int)]

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return X

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        return X

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if self.labels is None:
            tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags()
        else:
            tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
        return tags


class ModelScorerLoss(RowLoss):
    """A scorer that needs the fitted model itself. In place of a prediction, each held-out row has its fold's score."""

    name = "scoring"
    words = "minus the score"
    needs = "value"

    def __init__(self, model_scorer: Callable[..., Any], classifies: bool) -> None:
        self.model_scorer, self._classifies = model_scorer, classifies

    def classifies(self) -> bool:
        return self._classifies

    def per_row(self, y: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        return -predicted

    def best_constant(self, y: np.ndarray, classes: int, weights: Weights = None) -> np.ndarray:
        return np.asarray(0.0)

    def constants_without_each(self, y: np.ndarray, classes: int, weights: Weights = None) -> np.ndarray:
        return np.zeros(len(y))

    def check_targets(self, y: np.ndarray, weights: Weights) -> None:
        if weights is not None and not takes(self.model_scorer, "sample_weight"):
            raise SelectionError("scoring takes no sample_weight. Give it that argument, or no weights.")
