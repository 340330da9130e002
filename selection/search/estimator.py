"""`SelectionCV`: the whole selection as a scikit-learn estimator."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, is_classifier
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import ClassifierTags, RegressorTags, Tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, validate_data

from selection.core.family import Family
from selection.core.table import as_table
from selection.search.procedure import Procedure
from selection.search.scoring import Scores, Step
from selection.search.selection import Candidate, Path


def _estimators(families: Any) -> list[Any]:
    """Of families that are not checked yet, as tags are asked for before `fit`."""
    listed = families if isinstance(families, list | tuple) else [families]
    return [family.estimator for family in listed if isinstance(family, Family)]


def _winner_has(method: str) -> Any:
    def check(search: "SelectionCV") -> bool:
        if hasattr(search, "best_estimator_"):
            return hasattr(search.best_estimator_, method)
        return all(hasattr(estimator, method) for estimator in _estimators(search.families))

    return available_if(check)


class SelectionCV(BaseEstimator):
    """Choose a family, its parameters and its features by cross-validation, and refit the winner.

    Parameters
    ----------
    families : list of Family
        All classifiers, or all regressors.
    features : Forward, Backward or MutualInfo, optional
        How to choose the features. The default takes them all.
    cv : int, str, splitter or list of (train, test), default=10
        A number of shuffled folds, stratified for classes; "holdout", "kfold", "loo", "group" or
        "time"; a scikit-learn splitter; or the rows of each split.
    loss : str, optional
        "squared_error" (the default) or "absolute_error" for regression; "zero_one" (the default),
        "log_loss", "brier", "balanced_error" or "auc_error" for classes.
    rule : {"best", "one_se"}, default="best"
        "one_se" takes the simplest candidate within one standard error of the best.
    engine : {"auto", "refit"}, default="auto"
        "auto" takes exact shortcuts; "refit" takes none.
    n_jobs : int, optional
        Workers. The result is the same for any value.
    random_state : int or RandomState, default=0
        Seeds the splits, and every estimator that has no seed of its own.

    Attributes
    ----------
    best_family_ : str
        The winner's family.
    best_params_ : dict
        Its grid point.
    best_features_ : list
        Its columns, as names for a DataFrame and as positions otherwise.
    best_error_ : float
        Its cross-validation error. That is a selection score, and so optimistic.
    best_estimator_ : Pipeline
        From raw columns to predictions, fitted on all rows.
    classes_ : array
        The class labels, for classifiers.
    results_ : DataFrame
        One row per family and grid point.

    Examples
    --------
    >>> import numpy as np
    >>> from selection import Family, Forward, PolynomialRegression, SelectionCV
    >>> X = np.random.default_rng(0).normal(size=(50, 3))
    >>> family = Family(PolynomialRegression(), {"degree": [1, 2, 3]})
    >>> search = SelectionCV([family], features=Forward()).fit(X, X[:, 1] ** 2)
    >>> search.best_params_, search.best_features_
    ({'degree': 2}, [1])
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
        """Select the winner, and refit it on all rows.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix of shape (rows, features)
            A DataFrame's text and category columns are categorical. NaN is missing.
        y : array of shape (rows,)
            Numbers, or class labels.
        groups : array of shape (rows,), optional
            No split that we make divides a group.

        Returns
        -------
        SelectionCV
            This estimator.

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> from sklearn.linear_model import LogisticRegression
        >>> from selection import Family, SelectionCV
        >>> X, y = load_iris(return_X_y=True)
        >>> search = SelectionCV([Family(LogisticRegression(), {"C": [0.01, 1]}, scale=True)])
        >>> search.fit(X, y).best_params_
        {'C': 1}
        """
        procedure = Procedure.of(
            self.families,
            features=self.features,
            loss=self.loss,
            rule=self.rule,
            engine=self.engine,
            n_jobs=self.n_jobs,
            random_state=self.random_state,
        )
        search = procedure.on(X, y, groups, self.cv)
        table, is_frame = search.problem.table, isinstance(X, pd.DataFrame)
        validate_data(self, X if is_frame else table.values, skip_check_array=True)
        selection = search.run()
        self.best_estimator_ = selection.refit()
        if search.problem.classes is not None:
            self.classes_ = self.best_estimator_.classes_
        labels = list(X.columns) if is_frame else range(table.features)
        winner = selection.winner
        self.best_family_ = winner.family
        self.best_params_ = dict(winner.params)
        self.best_features_ = [labels[feature] for feature in winner.subset]
        self.best_error_ = winner.error
        self._results = _result_rows(selection.candidates, labels)
        return self

    @property
    def results_(self) -> pd.DataFrame:
        """Every family and grid point, with the subset that its family chose.

        Returns
        -------
        DataFrame
            With the columns family, params, features, cv_error, se, fold_errors, engine and failure.

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> from sklearn.linear_model import LogisticRegression
        >>> from selection import Family, SelectionCV
        >>> X, y = load_iris(return_X_y=True)
        >>> search = SelectionCV([Family(LogisticRegression(), {"C": [0.01, 1]}, scale=True)])
        >>> search.fit(X, y).results_["params"].tolist()
        [{'C': 0.01}, {'C': 1}]
        """
        check_is_fitted(self, "best_estimator_")
        return pd.DataFrame(
            row | {"params": dict(row["params"]), "features": list(row["features"])} for row in self._results
        )

    def predict(self, X: Any) -> np.ndarray:
        """The winner's predictions.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix
            New rows. A DataFrame needs only the chosen columns.

        Returns
        -------
        array of shape (rows,)
            Numbers, or class labels.

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> from sklearn.linear_model import LogisticRegression
        >>> from selection import Family, SelectionCV
        >>> X, y = load_iris(return_X_y=True)
        >>> search = SelectionCV([Family(LogisticRegression(), {"C": [0.01, 1]}, scale=True)])
        >>> search.fit(X, y).predict(X[[0, 60, 120]]).tolist()
        [0, 1, 2]
        """
        return self._call_winner("predict", X)

    @_winner_has("predict_proba")
    def predict_proba(self, X: Any) -> np.ndarray:
        """The winner's class probabilities, if it gives any.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix
            New rows. A DataFrame needs only the chosen columns.

        Returns
        -------
        array of shape (rows, classes)
            In the order of `classes_`.

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> from sklearn.linear_model import LogisticRegression
        >>> from selection import Family, SelectionCV
        >>> X, y = load_iris(return_X_y=True)
        >>> search = SelectionCV([Family(LogisticRegression(), {"C": [0.01, 1]}, scale=True)])
        >>> search.fit(X, y).predict_proba(X[:1]).round(1).tolist()
        [[1.0, 0.0, 0.0]]
        """
        return self._call_winner("predict_proba", X)

    @_winner_has("decision_function")
    def decision_function(self, X: Any) -> np.ndarray:
        """The winner's decision values, if it gives any.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix
            New rows. A DataFrame needs only the chosen columns.

        Returns
        -------
        array of shape (rows,) or (rows, classes)
            For two classes, a positive value stands for the second.

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> from sklearn.linear_model import LogisticRegression
        >>> from selection import Family, SelectionCV
        >>> X, y = load_iris(return_X_y=True)
        >>> search = SelectionCV([Family(LogisticRegression(), {"C": [0.01, 1]}, scale=True)])
        >>> search.fit(X, y == 0).decision_function(X[[0, 120]]).clip(-1, 1).tolist()
        [1.0, -1.0]
        """
        return self._call_winner("decision_function", X)

    def score(self, X: Any, y: Any) -> float:
        """The winner's accuracy or R², as for any scikit-learn estimator.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix
            New rows. A DataFrame needs only the chosen columns.
        y : array of shape (rows,)
            Their targets.

        Returns
        -------
        float
            Higher is better.

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> from sklearn.linear_model import LogisticRegression
        >>> from selection import Family, SelectionCV
        >>> X, y = load_iris(return_X_y=True)
        >>> search = SelectionCV([Family(LogisticRegression(), {"C": [0.01, 1]}, scale=True)])
        >>> round(search.fit(X[::2], y[::2]).score(X[1::2], y[1::2]), 1)
        1.0
        """
        metric = accuracy_score if is_classifier(self) else r2_score
        return float(metric(y, self.predict(X)))

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "_selection" in state:  # pickled in format 1, which kept the whole search
            candidates = map(_revived, state.pop("_selection").candidates)
            state["_results"] = _result_rows(list(candidates), state.pop("_labels"))
        super().__setstate__(state)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if any(map(is_classifier, _estimators(self.families))):
            tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
        else:
            tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags()
        tags.target_tags.required = tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    def _call_winner(self, method: str, X: Any) -> np.ndarray:
        check_is_fitted(self, "best_estimator_")
        if not isinstance(X, pd.DataFrame) and not self.best_estimator_[0].levels_:
            X = as_table(X).values
            validate_data(self, X, reset=False, skip_check_array=True)
        return np.asarray(getattr(self.best_estimator_, method)(X))


def _result_rows(candidates: list[Candidate], labels: Sequence[Any]) -> list[dict[str, Any]]:
    subsets = {candidate.subset for candidate in candidates}  # a family's grid points share one
    features = {subset: [labels[feature] for feature in subset] for subset in subsets}
    return [
        {
            "family": candidate.family,
            "params": candidate.params,
            "features": features[candidate.subset],
            "cv_error": candidate.error,
            "se": candidate.se,
            "fold_errors": candidate.fold_errors,
            "engine": candidate.engine,
            "failure": candidate.failure,
        }
        for candidate in candidates
    ]


def _revived(old: Any) -> Candidate:
    """A candidate from the bare attributes that format 1 pickled."""
    path, step, scores = old.path, old.step, old.step.scores
    scores = Scores(scores.subsets, scores.errors, scores.fold_errors, scores.refitted, scores.failures)
    return Candidate(
        Path(path.grid, [], [], path.engine, path.reason), Step(scores, step.row, step.se, None), old.point
    )
