"""The engine for nearest neighbours: one query for the largest k, in order of distance, answers every smaller k.

Where the k-th neighbour is as far as the next, which of them counts depends on scikit-learn's search. That
matters only if their targets differ, and then the estimator is asked again, for those rows and that k.
"""

from numbers import Integral
from typing import Any, ClassVar

import numpy as np
from scipy import sparse
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

from selection.core.outputs import model_output
from selection.engines.fitting import FoldRows
from selection.engines.paths import PathEngine, PathOutcome

_TIED = 1e-9  # squared distances or shares of the vote that are this close, relatively, count as equal


class Neighbours(PathEngine):
    name = "neighbours"
    serves = (KNeighborsClassifier, KNeighborsRegressor)
    unsafe_because = "a k past half of the training rows"
    options: ClassVar = {
        "n_neighbors": lambda count: isinstance(count, Integral) and int(count) >= 1,
        "weights": lambda weights: weights in ("uniform", "distance"),
        "metric": lambda metric: metric != "precomputed",
    }
    passes_options_on = takes_raw_columns = True
    path_parameters = ("n_neighbors",)

    def obstacle(self) -> str | None:
        return "each k needs a query of its own" if len(self.paths()) == len(self.grid) else None

    def along_path(self, rows: FoldRows, points: list[int]) -> PathOutcome:
        counts = np.array([self.grid.settings[point]["n_neighbors"] for point in points])
        # From half of the rows on, scikit-learn searches in another way.
        safe = counts < len(rows.y) // 2
        most = int(counts[safe].max())
        model = self.grid.build(points[0]).set_params(n_neighbors=most).fit(rows.train, self.problem.labelled(rows.y))
        distances, nearest = model.kneighbors(rows.test, most + 1)
        targets = rows.y[nearest]
        last = np.minimum(counts, most) - 1  # the index of each point's last neighbour
        weights = _weights(distances) if model.weights == "distance" else np.ones(distances.shape)
        predictions, unclear = self._outputs(targets, weights, last, model.weights == "distance")
        unclear |= _ties_that_matter(distances, targets, _squared_norms(rows.test))[:, last].T
        for index in np.flatnonzero(safe & unclear.any(axis=1)).tolist():
            # A tree answers each row by itself, while brute force rounds by blocks of rows.
            asked = unclear[index] if model._fit_method != "brute" else slice(None)
            model.set_params(n_neighbors=int(counts[index]))
            predictions[index, asked] = model_output(model, rows.test[asked], self.problem.output, self.problem.classes)
        return predictions, safe

    def _outputs(
        self, targets: np.ndarray, weights: np.ndarray, last: np.ndarray, is_weighted: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the predictions, (points, rows, …), and a mask of the votes that rounding decides."""
        problem, totals = self.problem, weights.cumsum(axis=1)[:, last].T
        unclear = np.zeros(totals.shape, bool)
        if not problem.class_count:
            return (weights * targets).cumsum(axis=1)[:, last].T / totals, unclear
        shares = _votes(targets, weights, last, problem.class_count)
        shares /= totals[:, :, None]
        if problem.output != "label":
            return shares[:, :, 1] if problem.output == "score" else shares, unclear
        if is_weighted:
            unclear = np.diff(np.sort(shares)[:, :, -2:])[:, :, 0] < _TIED
        return shares.argmax(axis=-1).astype(float), unclear


def _votes(targets: np.ndarray, weights: np.ndarray, last: np.ndarray, classes: int) -> np.ndarray:
    """Return each class's weight among the neighbours up to each index in `last`: (points, rows, classes)."""
    votes, so_far = np.empty((len(last), len(targets), classes)), np.zeros((len(targets), classes))
    rows = np.arange(len(targets))
    for index in range(last.max() + 1):
        so_far[rows, targets[:, index]] += weights[:, index]
        votes[last == index] = so_far
    return votes


def _weights(distances: np.ndarray) -> np.ndarray:
    """Return inverse distances, as scikit-learn does: neighbours at distance zero take all the weight."""
    return np.where(distances[:, :1] == 0, distances == 0, 1 / distances)


def _squared_norms(X: Any) -> np.ndarray:
    return np.asarray((X.multiply(X) if sparse.issparse(X) else np.square(X)).sum(axis=1)).reshape(-1, 1)


def _ties_that_matter(distances: np.ndarray, targets: np.ndarray, norms: np.ndarray) -> np.ndarray:
    """Return a mask, (rows, k): the k-th neighbour ties with the next, in a run of ties whose targets may differ."""
    squares = np.square(distances)
    tied = np.diff(squares) <= _TIED * squares[:, 1:] + 1e-13 * norms
    if not tied.any():
        return tied
    is_mixed = tied & (np.diff(targets) != 0)
    is_mixed[:, -1] = tied[:, -1]  # the run goes on past the query
    runs = np.cumsum(~tied, axis=1) + np.arange(len(tied))[:, None] * (tied.shape[1] + 1)
    return np.asarray(tied & (np.bincount(runs.ravel(), is_mixed.ravel()) > 0)[runs])
