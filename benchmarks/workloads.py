"""The searches that are timed, each as ours and as the peer's. Both return what must agree."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.datasets import load_breast_cancer, make_classification, make_regression
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import SequentialFeatureSelector, mutual_info_classif
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold, LeaveOneOut, StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
from sklearn.svm import SVC

from selection import (
    Backward,
    Family,
    Forward,
    LocallyWeightedRegression,
    PolynomialRegression,
    SelectionCV,
    mutual_information,
)
from selection.search.procedure import Procedure

Call = Callable[[], Any]
FOLDS = KFold(10, shuffle=True, random_state=0)
STRATIFIED = StratifiedKFold(10, shuffle=True, random_state=0)


@dataclass(frozen=True)
class Timed:
    """The answer of a peer in another process, which timed itself."""

    answer: Any
    seconds: float


@dataclass(frozen=True)
class Workload:
    title: str
    peer: str
    rows: int
    floor: float
    goal: float
    calls: Callable[[int], tuple[Call, Call]]
    rtol: float = 1e-8
    atol: float = 0.0


def _sine(rows: int) -> tuple[np.ndarray, np.ndarray]:
    random = np.random.default_rng(0)
    X = random.uniform(-1, 1, (rows, 1))
    return X, np.sin(5 * X[:, 0]) + random.normal(0, 0.3, rows)


def cv_errors(family: Family, X: Any, y: Any, cv: Any) -> np.ndarray:
    return SelectionCV([family], cv=cv).fit(X, y).results_["cv_error"].to_numpy()


def grid_search(estimator: Any, grid: dict[str, Any], X: Any, y: Any, **options: Any) -> np.ndarray:
    return GridSearchCV(estimator, grid, **options).fit(X, y).cv_results_["mean_test_score"]


def _walked_to(procedure: Procedure, X: Any, y: Any, cv: Any) -> list[int]:
    """The work of `SelectionCV.fit`; and the subset at the path's end, which is what the peer returns."""
    selection = procedure.on(X, y, None, cv).run()
    selection.refit()
    return list(selection.paths[0].steps[-1].subset)


def degrees(rows: int) -> tuple[Call, Call]:
    X, y = _sine(rows)
    peer = make_pipeline(PolynomialFeatures(include_bias=False), LinearRegression())
    grid, scoring = {"polynomialfeatures__degree": range(1, 11)}, "neg_mean_squared_error"
    return (
        lambda: cv_errors(Family(PolynomialRegression(), {"degree": range(1, 11)}), X, y, LeaveOneOut()),
        lambda: -grid_search(peer, grid, X, y, cv=LeaveOneOut(), scoring=scoring),
    )


def _search(estimator: Any, method: Any, size: int, X: Any, y: Any, cv: Any, loss: str) -> tuple[Call, Call]:
    direction = method.name
    scoring = {"squared_error": "neg_mean_squared_error", "log_loss": "neg_log_loss"}[loss]
    scale = loss == "log_loss"
    model = make_pipeline(StandardScaler(), estimator) if scale else estimator
    peer = SequentialFeatureSelector(model, n_features_to_select=size, direction=direction, scoring=scoring, cv=cv)
    families = [Family(estimator, scale=scale)]
    return (
        lambda: _walked_to(Procedure.of(families, features=method, loss=loss), X, y, cv),
        lambda: peer.fit(X, y).get_support(indices=True),
    )


def forward(rows: int) -> tuple[Call, Call]:
    X, y = make_regression(rows, 100, n_informative=10, noise=20, random_state=0)
    return _search(LinearRegression(), Forward(15), 15, X, y, FOLDS, "squared_error")


def backward(rows: int) -> tuple[Call, Call]:
    X, y = make_regression(rows, 40, n_informative=10, noise=20, random_state=0)
    return _search(LinearRegression(), Backward(), 1, X, y, FOLDS, "squared_error")


def information(rows: int) -> tuple[Call, Call]:
    random = np.random.default_rng(0)
    X = sparse.random(rows, 5000, density=0.01, format="csr", random_state=random, data_rvs=np.ones)
    y = random.integers(2, size=rows)
    return lambda: mutual_information(X, y), lambda: mutual_info_classif(X, y, discrete_features=True) / np.log(2)


def bandwidths(rows: int) -> tuple[Call, Call]:
    X, y = _sine(rows)
    taus = np.geomspace(2, 0.02, 20)

    def peer() -> list[float]:
        from statsmodels.nonparametric.kernel_regression import KernelReg

        model = KernelReg(y, X, "c", reg_type="ll", bw=[1.0], rng=0)
        return [float(np.ravel(model.cv_loo(np.array([tau]), model.est["ll"]))[0]) for tau in taus]

    return lambda: cv_errors(Family(LocallyWeightedRegression(), {"tau": taus}), X, y, LeaveOneOut()), peer


def _costs(svm: SVC, costs: Any, scale: bool, X: Any, y: Any, cv: Any) -> tuple[Call, Call]:
    peer = make_pipeline(*[StandardScaler()] * scale, svm)
    return (
        lambda: cv_errors(Family(svm, {"C": costs}, scale), X, y, cv),
        lambda: 1 - grid_search(peer, {"svc__C": costs}, X, y, cv=cv),
    )


def svm_folds(rows: int) -> tuple[Call, Call]:
    X, y = make_classification(rows, 100, n_informative=20, random_state=0)
    return _costs(SVC(), 2.0 ** np.arange(-5, 16, 2), True, X, y, STRATIFIED)


def svm_loo(rows: int) -> tuple[Call, Call]:
    X, y = make_classification(rows, 30, n_informative=10, random_state=0)
    return _costs(SVC(gamma=0.01), [0.1, 1, 10, 100, 1000], False, X, y, LeaveOneOut())


def logistic(rows: int) -> tuple[Call, Call]:
    X, y = load_breast_cancer(return_X_y=True)
    if rows > len(y):
        copies = rows // len(y)
        noise = np.random.default_rng(0).normal(1, 0.02, (copies * len(y), X.shape[1]))
        X, y = np.tile(X, (copies, 1)) * noise, np.tile(y, copies)
    return _search(LogisticRegression(tol=1e-8, max_iter=1000), Forward(10), 10, X, y, STRATIFIED, "log_loss")


def forest(rows: int) -> tuple[Call, Call]:
    X, y = make_classification(rows, 20, random_state=0)
    model, grid = RandomForestClassifier(30, random_state=0), {"min_samples_leaf": [10, 3, 1]}
    return (
        lambda: cv_errors(Family(model, grid), X, y, STRATIFIED),
        lambda: 1 - grid_search(model, grid, X, y, cv=STRATIFIED),
    )


GRID, SFS = "GridSearchCV", "SequentialFeatureSelector"
WORKLOADS = {
    "degrees": Workload("degree 1–10, LOO, 1,000 rows", GRID, 1000, 1000, 10_000, degrees),
    "forward": Workload("forward, least squares, 5,000 × 100, 15 steps, 10-fold", SFS, 5000, 300, 2000, forward),
    "backward": Workload("backward, least squares, 2,000 × 40, 10-fold", SFS, 2000, 300, 2000, backward),
    "information": Workload(
        "mutual information, sparse binary 10,000 × 5,000",
        "mutual_info_classif",
        10_000,
        300,
        3000,
        information,
        atol=1e-12,
    ),
    "bandwidths": Workload("LWR, 20 τ, LOO, 2,000 rows", "statsmodels KernelReg", 2000, 10, 100, bandwidths),
    # The peer stops at libsvm's default tolerance, where a row on the boundary can fall on either side.
    "svm_folds": Workload("RBF SVM, 11 C, 10-fold, 2,000 × 100", GRID, 2000, 10, 100, svm_folds, atol=1 / 2000),
    "svm_loo": Workload(
        "RBF SVM, 5 C, LOO, 500 × 30, unscaled, fixed gamma", GRID, 500, 30, 300, svm_loo, atol=1 / 500
    ),
    "logistic": Workload("forward, logistic, breast cancer, 10 steps, 10-fold", SFS, 569, 30, 200, logistic),
    "forest": Workload("forest by `refit`, 3 settings, 10-fold, 1,000 × 20", GRID, 1000, 1 / 1.1, 1, forest),
}
