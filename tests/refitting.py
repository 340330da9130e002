"""Set a search beside the same search without shortcuts."""

import numpy as np
import pandas as pd
from helpers import searched


def mixed_data(rows, classes=0, seed=0, missing=False):
    random = np.random.default_rng(seed)
    X = pd.DataFrame({"a": random.normal(3, 2, rows), "b": random.normal(size=rows)})
    X["kind"] = np.resize(["p", "q", "r"], rows)
    y = X["a"] / 2 + X["b"] ** 2 + (X["kind"] == "q") + random.normal(size=rows)
    if missing:
        X.loc[::7, "a"] = np.nan
        X.loc[::5, "kind"] = None
    return X, pd.qcut(y, classes, labels=list("xyz")[:classes]).astype(str) if classes else y


def both(family, X, y, groups=None, **options):
    return [searched([family], X, y, groups, engine=mode, **options) for mode in ("auto", "refit")]


def archive(selection, field):
    return np.concatenate([getattr(scores, field) for scores in selection.paths[0].archive])


def assert_same(fast, slow, rtol=1e-8):
    floor = 1e-12 * slow.scoring.baseline
    np.testing.assert_allclose(archive(fast, "fold_errors"), archive(slow, "fold_errors"), rtol=rtol, atol=floor)
    assert (fast.winner.params, fast.winner.subset) == (slow.winner.params, slow.winner.subset)


def fast_share(selection):
    return 1 - archive(selection, "refitted").mean() / len(selection.problem.folds)
