"""Each metric's interval, and the calibration figures, against DeLong's method, statsmodels and a plain bootstrap."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from helpers import untracked
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from samples import Sample, classes, numbers
from scipy import special, stats
from sklearn import metrics
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from selection.assess.stats import influence

FIRST, LATER = classes(400), classes(600, shares=(0.5,), weights=(0.6, 0.5, 1.0, 0.3), seed=1)
MODEL = make_pipeline(StandardScaler(), LogisticRegression(tol=1e-10, solver="newton-cg")).fit(FIRST.X, FIRST.y)
RISK = MODEL.predict_proba(LATER.X)[:, 1]


def on_later_rows(first, later, *settings):
    later.write("later.csv")
    return untracked(*first.write(), "data.test_path=later.csv", "cv.folds=3", *settings)


def logistic_run(*settings, first=FIRST, later=LATER):
    return on_later_rows(first, later, "families=[logistic]", "families.logistic.grid.C=[1]", *settings)


def logistic_fit(y, X, offset=None, **options):
    return sm.GLM(y, X, sm.families.Binomial(), offset=offset, **options).fit(cov_type="HC0", tol=1e-12)


INDEPENDENT = {
    influence.auc: lambda y, p, w: metrics.roc_auc_score(y, p, sample_weight=w),
    influence.average_precision: lambda y, p, w: metrics.average_precision_score(y, p, sample_weight=w),
    influence.calibration_slope: lambda y, p, w: logistic_fit(
        y, sm.add_constant(special.logit(p)), var_weights=w
    ).params[1],
    influence.calibration_intercept: lambda y, p, w: logistic_fit(
        y, np.ones(60), special.logit(p), var_weights=w
    ).params[0],
}


@pytest.mark.filterwarnings("ignore:cov_type not fully supported")
@pytest.mark.parametrize("statistic", INDEPENDENT, ids=lambda each: each.__name__)
@given(st.integers(0, 10**6))
def test_an_influence_is_the_derivative_of_the_independent_value_by_the_rows_weight(statistic, seed):
    random = np.random.default_rng(seed)
    risk, shares = random.integers(1, 10, 60) / 10, random.dirichlet(np.full(60, 3))  # with ties
    y = random.random(60) < risk
    found, value = statistic(y, risk, shares), lambda weights: INDEPENDENT[statistic](y * 1, risk, weights)
    step = 1e-5 * (np.arange(60) == seed % 60)
    assert found.value == approx(value(shares), abs=1e-6)
    assert found.influence[seed % 60] == approx((value(shares + step) - value(shares - step)) / 2e-5, abs=1e-3)


@pytest.mark.parametrize("loss", ["zero_one", "log_loss", "auc_error"])
def test_the_aucs_is_delongs_whatever_loss_chose(loss):
    wins = (RISK[LATER.y == 1, None] > RISK[LATER.y == 0]).astype(float)
    se = np.sqrt(sum(wins.mean(axis).var(ddof=1) / wins.shape[1 - axis] for axis in (0, 1)))
    result = logistic_run(f"loss={loss}")
    assert result["metric_intervals"]["auc"] == approx(wins.mean() + np.array([-1.96, 1.96]) * se, abs=0.004)
    assert result["metric_intervals"].keys() == result["metrics"].keys()
    if name := {"zero_one": "accuracy", "auc_error": "auc"}.get(loss):  # a report must not give two
        assert result["metric_intervals"][name] == approx([1 - result["test"][end] for end in ("high", "low")])


def test_counts_get_clopper_and_pearsons_and_calibration_is_statsmodels():
    result, y, flagged = logistic_run(), LATER.y == 1, RISK > 0.5
    values, intervals = result["metrics"], result["metric_intervals"]
    for name, hits in {"sensitivity": flagged[y], "specificity": ~flagged[~y], "precision": y[flagged]}.items():
        assert intervals[name] == approx(list(stats.binomtest(int(hits.sum()), len(hits)).proportion_ci()))
    slope = logistic_fit(LATER.y, sm.add_constant(special.logit(RISK)))
    intercept = logistic_fit(LATER.y, np.ones(600), special.logit(RISK))
    for name, fit in (("calibration_slope", slope), ("calibration_intercept", intercept)):
        assert values[name] == approx(fit.params[-1], abs=1e-6)
        assert intervals[name] == approx(fit.conf_int()[-1], abs=2e-3)
    assert values["observed_expected"] == approx(y.sum() / RISK.sum()) and values["observed_expected"] > 1.1


def bootstrap_width(measure, rows):
    random = np.random.default_rng(0)
    return 2 * 1.96 * np.std([measure(random.integers(rows, size=rows)) for _ in range(400)])


def test_the_others_are_about_as_wide_as_a_bootstraps():
    first, later = numbers(300), numbers(600, seed=1)
    y, predicted = later.y, LinearRegression().fit(first.X, first.y).predict(later.X)
    found = on_later_rows(first, later, "families=[linear]")["metric_intervals"] | logistic_run()["metric_intervals"]
    measures = {
        "r2": lambda at: 1 - np.square(y - predicted)[at].mean() / y[at].var(),
        "rmse": lambda at: np.sqrt(np.square(y - predicted)[at].mean()),
        "mae": lambda at: np.abs(y - predicted)[at].mean(),
        "brier": lambda at: np.square(LATER.y - RISK)[at].mean(),
        "f1": lambda at: 2 * (LATER.y * (RISK > 0.5))[at].sum() / (LATER.y + (RISK > 0.5))[at].sum(),
        "observed_expected": lambda at: LATER.y[at].sum() / RISK[at].sum(),
    }
    for name, measure in measures.items():
        assert np.ptp(found[name]) == approx(bootstrap_width(measure, 600), rel=0.15), name


def test_copies_of_a_row_in_one_group_count_once_and_uneven_weights_count_less():
    plain, rows = logistic_run()["metric_intervals"], np.arange(600).repeat(4)
    first, later = Sample(FIRST.X, FIRST.y, -1 - np.arange(400)), Sample(LATER.X[rows], LATER.y[rows], rows)
    grouped = logistic_run(first=first, later=later)["metric_intervals"]
    for file, sample in (("a.csv", FIRST), ("b.csv", LATER)):
        weights = np.where((np.arange(len(sample)) % 4 == 0) | (sample is FIRST), 1, 1e-9)  # a quarter count
        pd.DataFrame(sample.X, columns=sample.names).assign(y=sample.y, w=weights).to_csv(file, index=False)
    files = "data.path=a.csv", "data.test_path=b.csv", "data.target=y", "data.weight=w"
    weighted = untracked(*files, "families=[logistic]", "families.logistic.grid.C=[1]")["metric_intervals"]
    quarter = logistic_run(later=LATER.take(slice(None, None, 4)))["metric_intervals"]
    for name, ends in plain.items():
        assert grouped[name] == approx(ends, abs=0.03 * np.ptp(ends)), name
        assert weighted[name] == approx(quarter[name], abs=0.06 * np.ptp(quarter[name])), name


def test_what_is_undefined_has_no_value_and_no_interval():
    y = np.arange(40) % 2
    apart = Sample(np.c_[y * 10 + np.arange(40) / 100, np.arange(40) % 7], y)
    result = untracked(*apart.write(), "families=[logistic]", "families.logistic.grid.C=[1]", "cv.folds=2")
    assert result["metrics"]["calibration_slope"] is result["metric_intervals"]["calibration_slope"] is None
    assert result["metrics"]["auc"] == 1 and 0.7 < result["metric_intervals"]["auc"][0] < 0.95
