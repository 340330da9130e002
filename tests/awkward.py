"""Small data with the flaws that break shortcuts."""

import numpy as np
import pandas as pd
from hypothesis import strategies as st

from selection import engines
from selection.base.workers import single_threaded
from selection.engines.base import Batch
from selection.search.procedure import Procedure


def awkward_matrix(random, rows, flaw):
    X = random.normal(size=(rows, 3))
    if flaw == "duplicate column":
        X[:, 2] = X[:, 0]
    elif flaw == "constant column":
        X[:, 1] = 0.1
    elif flaw == "collinear":
        X[:, 2] = X[:, 0] - 2 * X[:, 1]
    elif flaw == "nearly collinear":
        X[:, 2] = X[:, 0] + 10.0 ** -random.integers(2, 9) * X[:, 2]
    elif flaw == "duplicate rows":
        X[rows // 2 :] = X[: rows - rows // 2]
    elif flaw == "ties":
        X = X.round()
    elif flaw == "one row differs":
        X[:, 0] = np.arange(rows) == 3
    elif flaw == "outlier":
        X[0, 0] = 1e4
    elif flaw == "scales":
        X *= [1e-4, 1, 1e3]
    elif flaw == "rare level":
        return pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "kind": ["rare", *np.resize(list("pqr"), rows - 1)]})
    elif flaw == "missing":
        X[random.random(X.shape) < 0.2] = np.nan
    return X


FLAWS = st.sampled_from(
    [
        *("none", "duplicate column", "constant column", "collinear", "nearly collinear", "duplicate rows"),
        *("ties", "one row differs", "outlier", "scales", "rare level", "missing"),
    ]
)
SEEDS, FOLDS = st.integers(0, 10_000), st.sampled_from(["holdout", 3, "loo"])


def raw_predictions(family, X, y, cv, loss=None, modes=("auto", "refit")):
    """Held-out predictions of the engine and of refit, for a forward step, a backward step and all."""
    procedure = Procedure.of([family], loss=loss)
    problem, grid = procedure.on(X, y, None, cv).problem, procedure.grids[0]
    engine = engines.choose_engine(problem, grid, "auto").engine
    assert engine is not None
    steps = (Batch([(0, 1), (0, 2)], (0,), [1, 2]), Batch([(1, 2), (0, 1)], (0, 1, 2), [0, 2]), Batch([(0, 1, 2)]))
    with single_threaded():
        return [
            np.concatenate([engines.predict(problem, grid, each, batch).predictions for batch in steps])
            for each in (engine if mode == "auto" else None for mode in modes)
        ]


WEIGHTS = st.sampled_from([None, "balanced", {0: 1, 1: 3.5}])


def labelled(seed, flaw, classes, separable):
    random = np.random.default_rng(seed)
    X, y = awkward_matrix(random, 18, flaw), random.permutation(np.arange(18) % classes)
    if separable:
        y = np.argsort(np.argsort(np.asarray(X)[:, 0].astype(float))) * classes // 18
    return X, y
