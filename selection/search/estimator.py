"""`SelectionCV`: the whole selection as a scikit-learn estimator."""

from typing import Any, ClassVar

import numpy as np
import pandas as pd
from sklearn import config_context, get_config
from sklearn.base import BaseEstimator, is_classifier
from sklearn.metrics import accuracy_score, get_scorer, r2_score
from sklearn.utils import ClassifierTags, RegressorTags, Tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, validate_data

from selection.base.errors import SelectionError
from selection.base.interrupts import interruptible
from selection.compat.pickles import upgraded_state
from selection.core.family import Family, expand
from selection.core.losses.named import scale_of
from selection.core.table import as_table
from selection.search import conventions, findings
from selection.search.conventions import check_weight_requests
from selection.search.procedure import Procedure


def _estimators(families: Any) -> list[Any]:
    """Return the estimators of families that are not checked yet, since tags are asked for before `fit`."""
    listed = families if isinstance(families, list | tuple) else [families]
    return [family.estimator for family in listed if isinstance(family, Family)]


def _winner_has(method: str) -> Any:
    """Return a decorator that offers a method only if the winner has it or, before `fit`, every family does."""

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
        "squared_error" (the default), "absolute_error" or "poisson_deviance" for regression; "zero_one" (the
        default), "log_loss", "brier", "balanced_error", "auc_error", "ap_error", "f1_error" or "mcc_error"
        for classes.
    scoring : str or callable, optional
        In place of `loss`: one scorer, as GridSearchCV takes it. The highest mean over the folds wins.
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
    best_score_ : float
        The same as the scorer gives it; or, without `scoring`, minus the error.
    best_index_ : int
        Its position in `results_` and `cv_results_`.
    best_estimator_ : Pipeline
        From raw columns to predictions, fitted on all rows.
    classes_ : array
        The class labels, for classifiers.
    results_ : DataFrame
        One row per family and grid point.
    cv_results_ : dict
        The same as scores, under GridSearchCV's names.
    path_ : DataFrame
        One row per step of the feature search.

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

    # With metadata routing, it takes what it is offered, as GridSearchCV's splitters take groups.
    __metadata_request__fit: ClassVar = {"groups": True, "sample_weight": True}
    __metadata_request__score: ClassVar = {"sample_weight": True}

    def __init__(
        self,
        families: list[Family],
        *,
        features: Any = None,
        cv: Any = 10,
        loss: str | None = None,
        scoring: Any = None,
        rule: str = "best",
        engine: str = "auto",
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.families = families
        self.features = features
        self.cv = cv
        self.loss = loss
        self.scoring = scoring
        self.rule = rule
        self.engine = engine
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: Any = None, sample_weight: Any = None) -> "SelectionCV":
        """Select the winner, and refit it on all rows.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix of shape (rows, features)
            A DataFrame's text and category columns are categorical. NaN is missing.
        y : array of shape (rows,)
            Numbers, or class labels.
        groups : array of shape (rows,), optional
            No split that we make divides a group.
        sample_weight : array of shape (rows,), optional
            How much each row counts, in every fit and in the loss.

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
        if self.scoring is not None and self.loss is not None:
            raise SelectionError("loss and scoring both say how the winner is chosen. Give one of them.")
        classes = pd.Series(np.asarray(y).ravel()).nunique() if is_classifier(self) else 0
        scale = None if self.scoring is None else scale_of(self.scoring, is_classifier(self), classes)
        if sample_weight is not None and get_config()["enable_metadata_routing"]:
            check_weight_requests(expand(self.families, 0), self.scoring)
        with interruptible(), config_context(enable_metadata_routing=False):  # we hand each fit its weights ourselves
            procedure = Procedure.of(
                self.families,
                features=self.features,
                loss=scale.loss if scale else self.loss,
                rule=self.rule,
                engine=self.engine,
                n_jobs=self.n_jobs,
                random_state=self.random_state,
            )
            search = procedure.on(X, y, groups, self.cv, sample_weight)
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
        self._findings = findings.of_selection(selection, labels, top=scale.top if scale else 0.0)
        self.best_score_, self.best_index_ = self._findings.best_score, self._findings.winner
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
        return findings.frame(self._findings.candidates)

    @property
    def cv_results_(self) -> dict[str, Any]:
        """The rows of `results_` as GridSearchCV gives them. Candidates share their fits, so there are no times.

        Returns
        -------
        dict of str to array
            family, params, param_NAME, splitN_test_score, mean_test_score, std_test_score and rank_test_score.

        Examples
        --------
        >>> from sklearn.datasets import load_diabetes
        >>> from sklearn.linear_model import Ridge
        >>> from selection import Family, SelectionCV
        >>> search = SelectionCV([Family(Ridge(), {"alpha": [10, 0.1]})], scoring="r2")
        >>> search.fit(*load_diabetes(return_X_y=True)).cv_results_["rank_test_score"].tolist()
        [2, 1]
        """
        check_is_fitted(self, "best_estimator_")
        return self._findings.as_scores()

    @property
    def path_(self) -> pd.DataFrame:
        """Each family's subsets in the order in which it reached them, each at its best grid point.

        Returns
        -------
        DataFrame
            With the columns of `results_`, and `changed`: the feature that the step added or removed.

        Examples
        --------
        >>> from sklearn.datasets import load_diabetes
        >>> from sklearn.linear_model import LinearRegression
        >>> from selection import Family, Forward, SelectionCV
        >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
        >>> SelectionCV([Family(LinearRegression())], features=Forward(3)).fit(X, y).path_["changed"].tolist()
        ['bmi', 's5', 'bp']
        """
        check_is_fitted(self, "best_estimator_")
        return findings.frame(self._findings.steps)

    def get_support(self, indices: bool = False) -> np.ndarray:
        """Return which columns are in `best_features_`.

        Parameters
        ----------
        indices : bool, default=False
            Whether to give their positions, and not a mask.

        Returns
        -------
        array
            A mask of all the columns, or positions among them.

        Examples
        --------
        >>> from sklearn.datasets import load_diabetes
        >>> from sklearn.linear_model import LinearRegression
        >>> from selection import Family, Forward, SelectionCV
        >>> search = SelectionCV([Family(LinearRegression())], features=Forward(3))
        >>> search.fit(*load_diabetes(return_X_y=True)).get_support(indices=True).tolist()
        [2, 3, 8]
        """
        check_is_fitted(self, "best_estimator_")
        chosen = np.array(self.best_estimator_[0].subset)
        return chosen if indices else np.isin(np.arange(self.n_features_in_), chosen)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the constructor's arguments.

        Parameters
        ----------
        deep : bool, default=True
            Whether to add the keys of `set_params` that reach into them.

        Returns
        -------
        dict
            Each value by its key.

        Examples
        --------
        >>> from sklearn.linear_model import Ridge
        >>> from selection import Family, SelectionCV
        >>> SelectionCV([Family(Ridge(), name="ridge")]).get_params()["families__ridge__estimator__alpha"]
        1.0
        """
        arguments = super().get_params(deep=False)
        return arguments | conventions.get_nested(self) if deep else arguments

    def set_params(self, **params: Any) -> "SelectionCV":
        """Change arguments, or what they hold.

        Parameters
        ----------
        **params
            An argument, `features__KEY`, `families__NAME__KEY` or `families__NAME__estimator__PARAMETER`.
            With one family, `estimator__PARAMETER` is short for the last.

        Returns
        -------
        SelectionCV
            This estimator.

        Examples
        --------
        >>> from sklearn.linear_model import Ridge
        >>> from selection import Family, Forward, SelectionCV
        >>> search = SelectionCV([Family(Ridge())], features=Forward())
        >>> search.set_params(features__max_features=2, estimator__alpha=5).families[0].estimator
        Ridge(alpha=5)
        """
        arguments = super().get_params(deep=False)
        for key in sorted(params, key=lambda key: key.count("__")):  # what holds a value is set before it
            if key in arguments:
                setattr(self, key, params[key])
            else:
                conventions.set_nested(self, key, params[key])
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Return the winner's predictions.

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
        """Return the winner's class probabilities, if it gives any.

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
        """Return the winner's decision values, if it gives any.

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

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the winner's score by `scoring`; or else its accuracy or R², as for any scikit-learn estimator.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix
            New rows. A DataFrame needs only the chosen columns.
        y : array of shape (rows,)
            Their targets.
        sample_weight : array of shape (rows,), optional
            Their weights.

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
        weights = {} if sample_weight is None else {"sample_weight": sample_weight}
        if self.scoring is None:
            metric = accuracy_score if is_classifier(self) else r2_score
            return float(metric(y, self.predict(X), **weights))
        check_is_fitted(self, "best_estimator_")
        with config_context(enable_metadata_routing=False):
            return float(get_scorer(self.scoring)(self.best_estimator_, X, y, **weights))

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(upgraded_state(state, findings.Findings))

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
