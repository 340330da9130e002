"""Memory decides how many folds run at once."""

import tracemalloc

import joblib
import numpy as np
import pytest
from helpers import untracked
from sklearn.linear_model import LogisticRegression

from selection import Family
from selection.base import resources
from selection.engines import base
from selection.engines.memory import fold_bytes
from selection.search.procedure import Procedure


def logistic_search(rows, n_jobs):
    X = np.random.default_rng(0).normal(size=(rows, 20))
    family = Family(LogisticRegression(), {"C": [0.1, 1]}, scale=True)
    return Procedure.of([family], n_jobs=n_jobs).on(X, X[:, 0] + X[::-1, 1] > 0, None, 10)


@pytest.mark.parametrize(("room_in_folds", "at_once"), [(1000, 64), (5, 4), (0.5, 1)])
def test_on_64_cores_only_as_many_folds_run_as_fit(monkeypatch, room_in_folds, at_once):
    monkeypatch.setattr(joblib._parallel_backends, "cpu_count", lambda: 64)  # noqa: SLF001
    search, asked = logistic_search(500, -1), []
    each = fold_bytes(search.problem, search.procedure.grids[0])
    monkeypatch.setattr(resources, "free_memory", lambda: room_in_folds * each + 1)

    def in_turn(work, items, n_jobs, *_, **__):
        asked.append(joblib.effective_n_jobs(n_jobs))
        return map(work, items)

    monkeypatch.setattr(base, "parallel_map", in_turn)
    search.run()
    assert asked == [at_once]


def test_a_logistic_fold_takes_about_its_forecast():
    logistic_search(200, 1).run()  # compiles
    search = logistic_search(30_000, 1)
    tracemalloc.start()
    search.run()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert 0.75 < peak / fold_bytes(search.problem, search.procedure.grids[0]) < 1.25


def test_a_dry_run_expects_more_memory_for_a_larger_model():
    small, large = (
        untracked("data=digits", "families=[forest]", f"families.forest.grid={{n_estimators:{trees}}}", "dry_run=true")
        for trees in (10, 10_000)
    )
    assert 0.2e9 < small["memory"] < 1e9 < large["memory"]
