"""The lasso and the elastic net, with a penalty that needs no tuning to the data's units."""

from numbers import Real
from typing import Any, ClassVar

import numpy as np
from scipy import special
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils._param_validation import Interval
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from selection.base import limits
from selection.models.lasso import likelihoods
from selection.models.lasso.penalty import Penalty
from selection.models.linear import LinearRegressor


def too_weak(strength: float) -> ValueError:
    """Return the error for a penalty at which the solver finds no solution."""
    return ValueError(
        f"strength={strength:g} is too weak for these data: the fit does not converge, or needs more "
        f"than {limits.LASSO_COEFFICIENTS:,} coefficients. Use a higher one."
    )


class _ElasticNet(BaseEstimator):
    _parameter_constraints: ClassVar = {
        "strength": [Interval(Real, 0, None, closed="neither")],
        "l1_ratio": [Interval(Real, 0, 1, closed="right")],
    }

    def __init__(self, strength: float = 0.01, l1_ratio: float = 1.0) -> None:
        self.strength = strength
        self.l1_ratio = l1_ratio

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _solve(self, X: Any, likelihood: likelihoods.Likelihood, spread: float) -> tuple[np.ndarray, np.ndarray]:
        """Set `alpha_`, and return the coefficients and intercepts. `spread` is the target's scale; 1 for classes."""
        from selection.models.lasso.path import Path  # a stored model predicts without the compiled code

        path = Path(X, likelihood)
        penalty = Penalty.as_share(self.strength, self.l1_ratio, path.top, spread)
        solution = next(path.solutions([penalty]), None)
        if solution is None:
            raise too_weak(self.strength)
        self.alpha_ = penalty.l1 / X.shape[0]
        return solution.dense(X.shape[1]), solution.intercepts


class ElasticNetRegressor(_ElasticNet, LinearRegressor):
    """Least squares with an L1 penalty, or a mix of L1 and L2.

    Parameters
    ----------
    strength : float, default=0.01
        The L1 penalty, as a share of the least one that sets every coefficient to zero on the training rows.
    l1_ratio : float, default=1.0
        The L1 part of the penalty, for a target of unit variance. 1 is the lasso.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,)
    intercept_ : float
    alpha_ : float
        The L1 penalty on half the mean squared error. For the lasso, it is scikit-learn's `alpha`.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from selection.models.lasso import ElasticNetRegressor
    >>> ElasticNetRegressor(strength=0.5).fit(*load_diabetes(return_X_y=True)).coef_.nonzero()[0].tolist()
    [2, 8]
    """

    def fit(self, X: Any, y: Any) -> "ElasticNetRegressor":
        self._validate_params()
        X, y = validate_data(self, X, y, dtype=np.float64, accept_sparse="csr", y_numeric=True)
        y = y.astype(float)
        (self.coef_,), (self.intercept_,) = self._solve(X, likelihoods.for_numbers(y), y.std())
        return self


class ElasticNetClassifier(ClassifierMixin, _ElasticNet):
    """Logistic regression with an L1 penalty, or a mix of L1 and L2. It is multinomial for many classes.

    Parameters
    ----------
    strength : float, default=0.01
        The L1 penalty, as a share of the least one that sets every coefficient to zero on the training rows.
    l1_ratio : float, default=1.0
        The L1 part of the penalty. 1 is the lasso.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    coef_ : ndarray of shape (1, n_features) or (n_classes, n_features)
    intercept_ : ndarray of shape (1,) or (n_classes,)
    alpha_ : float
        The L1 penalty on the mean log loss.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from selection.models.lasso import ElasticNetClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> ElasticNetClassifier(strength=0.5).fit(X, y == 0).coef_.nonzero()[1].tolist()
    [2]
    """

    def fit(self, X: Any, y: Any) -> "ElasticNetClassifier":
        self._validate_params()
        X, y = validate_data(self, X, y, dtype=np.float64, accept_sparse="csr")
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("The training rows hold only one class, and a classifier needs at least two.")
        self.coef_, self.intercept_ = self._solve(X, likelihoods.for_classes(codes, np.ones(len(y))), 1.0)
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        X = validate_data(self, X, dtype=np.float64, accept_sparse="csr", reset=False)
        margins = np.asarray(X @ self.coef_.T + self.intercept_)
        return margins[:, 0] if len(self.classes_) == 2 else margins

    def predict_proba(self, X: Any) -> np.ndarray:
        margins = self.decision_function(X)
        if margins.ndim == 1:
            return np.asarray(special.expit(np.outer(margins, [-1, 1])))
        return np.asarray(special.softmax(margins, axis=1))

    def predict(self, X: Any) -> np.ndarray:
        margins = self.decision_function(X)
        return np.asarray(self.classes_[(margins > 0).astype(int) if margins.ndim == 1 else margins.argmax(axis=1)])
