"""`SelectionCV`: the whole selection as a scikit-learn estimator."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, is_classifier
from sklearn.metrics import accuracy_score, r2_score
from sklearn.pipeline import Pipeline
from sklearn.utils import ClassifierTags, RegressorTags, Tags, check_array, check_random_state, column_or_1d
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from selection.base.errors import SelectionError, one_line
from selection.base.workers import single_threaded
from selection.core.family import Family, Grid, classifying, expand
from selection.core.folds import make_folds
from selection.core.losses import Loss, loss_named
from selection.core.table import Subset, as_table
from selection.encoding import Prepare, column_names
from selection.engines.base import Problem
from selection.engines.refit import caught_warnings, pass_on
from selection.search.features import Reach, reach_of
from selection.search.selection import Candidate, Selection, select


@dataclass(frozen=True)
class Posed:
    """A selection that is checked and ready to run."""

    problem: Problem
    grids: list[Grid]
    reach: Reach
    loss: Loss
    seed: int
    groups: np.ndarray | None


def _winner_has(method: str) -> Any:
    def check(search: "SelectionCV") -> bool:
        if hasattr(search, "best_estimator_"):
            return hasattr(search.best_estimator_, method)
        return all(hasattr(estimator, method) for estimator in search._estimators())

    return available_if(check)


class SelectionCV(BaseEstimator):
    """Choose a family, its parameters and its features by cross-validation, and refit the winner.

    Parameters
    ----------
    families : list of Family, all classifiers or all regressors.
    features : None for all, or Forward, Backward or MutualInfo.
    cv : a number of shuffled folds (stratified for classes); "holdout", "kfold", "loo", "group" or
        "time"; a scikit-learn splitter; or a list of (train, test) rows.
    loss : default "squared_error" or "zero_one"; also "absolute_error", "log_loss", "brier",
        "balanced_error" and "auc_error".
    rule : "best", or "one_se" for the simplest candidate within one standard error of the best.
    engine : "auto" takes exact shortcuts; "refit" takes none.
    n_jobs : workers. The result is the same for any value.
    random_state : seeds the splits, and every estimator that has no seed of its own.

    Attributes
    ----------
    best_family_, best_params_ : the winner.
    best_features_ : its columns, as names for a DataFrame and as positions otherwise.
    best_error_ : its cross-validation error. That is a selection score, and so optimistic.
    best_estimator_ : a pipeline from raw columns to predictions, fitted on all rows.
    results_ : a DataFrame with one row per family and grid point.
    """

    def __init__(
        self,
        families: list[Family],
        *,
        features: Any = None,
        cv: Any = 10,
        loss: str | None = None,
        rule: str = "best",
        engine: str = "auto",
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.families = families
        self.features = features
        self.cv = cv
        self.loss = loss
        self.rule = rule
        self.engine = engine
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: Any = None) -> "SelectionCV":
        """Select and refit. With `groups`, no split that we make divides a group."""
        posed = self._pose(X, y, groups)
        problem = posed.problem
        validate_data(self, X if isinstance(X, pd.DataFrame) else problem.table.values, skip_check_array=True)
        with single_threaded():
            self._selection: Selection = select(
                problem, posed.grids, posed.reach, posed.loss, self.rule, self.engine, posed.seed, posed.groups
            )
            winner = self._selection.winner
            self.best_estimator_ = fit_candidate(
                problem, winner, problem.folds.fit_rows, column_names(X), winner.step.subset
            )
        if problem.classes is not None:
            self.classes_ = self.best_estimator_.classes_
        self._labels = list(X.columns) if isinstance(X, pd.DataFrame) else range(problem.table.features)
        self.best_family_ = winner.path.grid.name
        self.best_params_ = dict(winner.params)
        self.best_features_ = [self._labels[feature] for feature in winner.step.subset]
        self.best_error_ = winner.error
        return self

    @property
    def results_(self) -> pd.DataFrame:
        check_is_fitted(self, "best_estimator_")
        return pd.DataFrame(
            {
                "family": candidate.path.grid.name,
                "params": dict(candidate.params),
                "features": [self._labels[feature] for feature in candidate.step.subset],
                "cv_error": candidate.error,
                "se": candidate.se,
                "fold_errors": candidate.fold_errors,
                "engine": candidate.engine,
                "failure": candidate.failure,
            }
            for candidate in self._selection.candidates
        )

    def predict(self, X: Any) -> np.ndarray:
        return self._ask("predict", X)

    @_winner_has("predict_proba")
    def predict_proba(self, X: Any) -> np.ndarray:
        return self._ask("predict_proba", X)

    @_winner_has("decision_function")
    def decision_function(self, X: Any) -> np.ndarray:
        return self._ask("decision_function", X)

    def score(self, X: Any, y: Any) -> float:
        """Accuracy or R², as for any scikit-learn estimator."""
        return float((accuracy_score if is_classifier(self) else r2_score)(y, self.predict(X)))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if any(map(is_classifier, self._estimators())):
            tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
        else:
            tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags()
        tags.target_tags.required = tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    def _estimators(self) -> list[Any]:
        families = self.families if isinstance(self.families, list | tuple) else [self.families]
        return [family.estimator for family in families if isinstance(family, Family)]

    def _ask(self, method: str, X: Any) -> np.ndarray:
        check_is_fitted(self, "best_estimator_")
        if not isinstance(X, pd.DataFrame) and not self.best_estimator_[0].levels_:
            X = as_table(X).values
            validate_data(self, X, reset=False, skip_check_array=True)
        return np.asarray(getattr(self.best_estimator_, method)(X))

    def _pose(self, X: Any, y: Any, groups: Any) -> Posed:
        for key, allowed in (("rule", ("best", "one_se")), ("engine", ("auto", "refit"))):
            if getattr(self, key) not in allowed:
                raise SelectionError(f"{key} must be {' or '.join(map(repr, allowed))}, not {getattr(self, key)!r}.")
        state = self.random_state
        seed = int(state if isinstance(state, Integral) else check_random_state(state).randint(2**31))
        grids = expand(self.families, seed)
        classifies = classifying(grids)
        loss = loss_named(self.loss, classifies)
        table = as_table(X)
        coded, classes = _targets(y, classifies)
        check_consistent_length(table.values, coded, groups)
        if groups is not None:
            groups = pd.factorize(np.asarray(groups), sort=True)[0]
            if (groups < 0).any():
                raise SelectionError("groups holds a missing value. Give every row a group.")
        folds = make_folds(self.cv, table.values, coded, classifies, groups, seed)
        output = loss.output(0 if classes is None else len(classes))
        problem = Problem(table, coded, classes, folds, output, self.n_jobs)
        return Posed(problem, grids, reach_of(self.features, table.features, column_names(X)), loss, seed, groups)


def fit_candidate(
    problem: Problem, candidate: Candidate, rows: Any, names: list[str] | None, subset: Subset
) -> Pipeline:
    grid, table = candidate.path.grid, problem.table.taking(rows)
    dense = not (table.is_sparse and grid.takes_sparse)
    prepare = Prepare(list(subset), grid.scale, dense).learn(table, names)
    encoded, warned = prepare.encode(table.narrowed(subset)).copy(), dict[str, None]()
    try:
        with caught_warnings(warned):
            model = grid.build(candidate.point).fit(encoded, problem.targets(rows))
    except Exception as error:
        raise SelectionError(f"The winner, of {grid.name}, could not be refitted: {one_line(error)}") from error
    pass_on(warned, grid)
    return Pipeline([("prepare", prepare), ("model", model)])


def _targets(y: Any, classifies: bool) -> tuple[np.ndarray, np.ndarray | None]:
    if y is None:
        raise SelectionError("SelectionCV requires y to be passed, but the target y is None.")
    y = column_or_1d(y, warn=True)
    if pd.isna(y).any():
        raise SelectionError("y contains NaN. Drop the rows that have no target.")
    if not classifies:
        if y.dtype.kind != "f" or not np.isfinite(y).all():
            y = check_array(y, ensure_2d=False, dtype=np.float64, input_name="y")
        return y.astype(float), None
    kind = type_of_target(y, input_name="y", raise_unknown=True)
    if kind not in ("binary", "multiclass"):
        raise SelectionError(f"Unknown label type: {kind}. A classifier needs classes; use a regression family.")
    classes, coded = np.unique(y, return_inverse=True)
    if len(classes) < 2:
        raise SelectionError(f"y holds only one class, {classes[0]!r}. A classifier needs at least two.")
    return coded, classes
