"""Every registered assessment has its field in the result, and a replay holds it to its numbers."""

import copy
from functools import cache

import pytest
from helpers import untracked, write

from selection.assess import ASSESSMENTS
from selection.core.estimates import estimates_in
from selection.core.result import Result
from selection.jobs.replay.differences import Comparer

each_assessment = pytest.mark.parametrize("name", ASSESSMENTS)


@cache
def full_result():
    """A run to which every assessment applies."""
    options = "cv=holdout", "cv@outer=kfold", "outer.folds=2", "test.fraction=0.2", "features=mutual_info"
    logistic = "{_target_: sklearn.linear_model.LogisticRegression}"
    wrapper = f"{{_target_: sklearn.model_selection.FixedThresholdClassifier, estimator: {logistic}}}"
    write("conf/families/flags.yaml", f"estimator: {wrapper}\ngrid: {{threshold: [0.3, 0.5]}}\nscale: true")
    return untracked("data=breast_cancer", "families=[flags]", "features.k=2", "permutations=3", *options)


def numbers_in(value, path=()):
    if isinstance(value, float):
        yield path
    elif isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from numbers_in(item, (*path, key))


def moved(result, path):
    holder = result = copy.deepcopy(result)
    for key in path[:-1]:
        holder = holder[key]
    holder[path[-1]] += 0.01
    return result


@each_assessment
def test_it_fills_a_declared_field(name):
    assert name in Result.__annotations__ and full_result()[name] is not None


@pytest.mark.parametrize("name", [*ASSESSMENTS, "best", "baseline", "candidates", "path", "ranking"])
def test_a_replay_notices_each_of_its_numbers(name):
    tolerance = (
        0 if name in ("metrics", "metric_intervals", "importance", "coefficients") else 1e-6
    )  # the last digits can move these far
    result, comparer = full_result(), Comparer(tolerance, baseline=0.3, same_final_fit=True)
    paths = list(numbers_in(result[name], (name,)))
    assert (paths or name in ("cautions", "metrics_source", "importance_source")) and not comparer.in_results(
        result, result
    )
    for path in paths:
        (field,) = comparer.in_results(result, moved(result, path))
        assert field.removesuffix("]").endswith(str(path[-1]))


@each_assessment
def test_a_replay_notices_that_it_is_gone_and_passes_over_one_that_is_new(name):
    result, comparer = full_result(), Comparer(tolerance=0, baseline=0.3, same_final_fit=True)
    assert comparer.in_results(result, {**result, name: None})
    assert not comparer.in_results({key: part for key, part in result.items() if key != name}, result)


def test_the_run_leads_with_the_estimate_that_is_preferred():
    assert list(estimates_in(full_result())) == ["test", "nested", "bootstrap"]
    assert full_result()["estimate"]["kind"] == "test"
