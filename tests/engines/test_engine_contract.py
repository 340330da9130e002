"""Every registered engine, with each strategy and each feature method, gives what refitting gives, and really runs.

An engine is tried on each shipped family that it serves.
"""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from helpers import searched
from pairs import by_pairs
from refitting import assert_same, both, fast_share, mixed_data
from sklearn.base import clone, is_classifier
from sklearn.linear_model import Ridge

from selection import Family, SelectionError, engines
from selection.base.section import config_keys
from selection.config.families import TASKS, build_family, for_task
from selection.config.folders import options
from selection.config.schema import FamilySpec
from selection.config.source import family_file
from selection.core.strategies import STRATEGIES
from selection.engines import ENGINES
from selection.engines.least_squares import LeastSquares
from selection.search.methods import METHODS
from selection.search.procedure import Procedure


def served_families():
    """By "engine-family", each with the first values of its grid, and set to converge."""
    found = {}
    for name in options("families"):
        for task in TASKS:
            family = build_family(name, for_task(name, FamilySpec(**family_file(name)), task), None)
            for engine in ENGINES.values():
                if type(family.estimator) in engine.serves and is_taken_on(engine, small := cut_down(family, engine)):
                    found[f"{engine.name}-{name}-{'classes' if is_classifier(small.estimator) else 'numbers'}"] = (
                        engine,
                        small,
                    )
    return found


def cut_down(family, engine):
    settings = family.estimator.get_params()
    estimator = clone(family.estimator).set_params(**engine.converged_options(settings))
    grid = {key: values[1:3] or values for key, values in family.grid.items()}
    if engine.name == "staged":  # each tree takes a millisecond
        grid = {key: values[:1] for key, values in grid.items()}
        grid["max_iter" if "max_iter" in settings else "n_estimators"] = [1, 3]
    elif engine.name == "neighbours":
        grid = {"n_neighbors": [4, 1]}
    return replace(family, estimator=estimator, grid=grid)


def is_taken_on(engine, family):
    """Two engines may serve one class, each with other options."""
    procedure = Procedure.of([family])
    return engine(procedure.on(*data_for(family, 30), None, 3).problem, procedure.grids[0]).decline() is None


def data_for(family, rows):
    return mixed_data(rows, classes=2 if is_classifier(family.estimator) else 0)


SERVED = served_families()


@cache
def go_together(label, method):
    """A method that names a default family may refuse the others."""
    family, kind = SERVED[label][1], METHODS[method]
    if kind.default_family in (None, family.name):
        return True
    try:
        Procedure.of([family], features=kind()).on(*data_for(family, 30), None, 3)
    except SelectionError:
        return False
    return True


@pytest.mark.parametrize("name", ENGINES)
def test_it_serves_a_shipped_family(name):
    assert ENGINES[name] in [engine for engine, _ in SERVED.values()]


@by_pairs(
    label=SERVED, method=METHODS, strategy=STRATEGIES, allowed=lambda label, method, _: go_together(label, method)
)
def test_it_equals_refit_and_really_runs(label, strategy, method):
    engine, family = SERVED[label]
    kind = STRATEGIES[strategy]
    cv = kind(folds=2) if "folds" in config_keys(kind) else kind()
    groups = np.arange(48) // 12 if kind.needs_groups or not config_keys(kind) else None  # for few folds
    loss = "brier" if hasattr(family.estimator, "predict_proba") else None
    fast, slow = both(family, *data_for(family, 48), groups, cv=cv, features=METHODS[method](), loss=loss)
    assert_same(fast, slow, rtol=engine.audit_tolerance)
    assert fast.paths[0].engine == engine.name and fast_share(fast) >= 0.75


@pytest.mark.parametrize("label", SERVED)
def test_it_equals_refit_on_single_rows_with_missing_values(label):
    engine, family = SERVED[label]
    X, y = data_for(family, 20)
    assert_same(*both(family, X, y, cv="loo"), rtol=engine.audit_tolerance)
    X.loc[::6, "a"] = np.nan
    assert_same(*both(family, X, y, cv="loo"), rtol=engine.audit_tolerance)


@pytest.mark.parametrize("label", SERVED)
def test_it_declines_an_option_that_it_does_not_declare(label):
    engine, family = SERVED[label]
    problem = Procedure.of([family]).on(*data_for(family, 30), None, 3).problem
    options = family.estimator.get_params().keys() - set(engine.ignored_options)
    for option in options & set(engine.path_parameters) if engine.passes_options_on else options:
        (grid,) = Procedure.of([replace(family, grid={option: "unheard of"})]).grids
        assert f"does not model {option}=" in engine(problem, grid).decline()


@pytest.mark.parametrize("label", SERVED)
def test_its_cost_is_at_most_refittings(label):
    engine, family = SERVED[label]
    procedure = Procedure.of([family])
    problem = procedure.on(*data_for(family, 30), None, 3).problem
    assert 1 <= engine(problem, procedure.grids[0]).cost() <= 3 * procedure.grid_points


@pytest.mark.parametrize(("fits", "chosen"), [(2, "rival"), (4, "least_squares")])
def test_the_cheapest_engine_that_serves_a_family_is_chosen(monkeypatch, fits, chosen):
    class Rival(LeastSquares):
        name = "rival"

        def cost(self):
            return fits

    monkeypatch.setattr(engines, "ENGINES", {**ENGINES, "rival": Rival})
    selection = searched([Family(Ridge(), {"alpha": [10, 1]})], *mixed_data(30), cv=3)  # one path in each of 3 folds
    assert selection.winner.engine == chosen
