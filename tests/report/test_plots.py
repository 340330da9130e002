"""Plots come from what a run stored, and show its numbers."""

import json

import numpy as np
import pandas as pd
import pytest
from helpers import LEAN, write
from matplotlib.figure import Figure
from pages import artifacts_of
from pytest import approx
from samples import classes, numbers
from scipy import stats
from sklearn import metrics
from sklearn.calibration import calibration_curve
from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from selection.report import plots
from selection.report.stored_tables import StoredTables

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("store")]
ONE_FEATURE = "data=breast_cancer", "families=[logistic]", "data.columns=[worst area]", "tracking.model=false"


def artifacts(cli, *overrides):
    return artifacts_of(cli.json(*overrides))


def result_in(folder):
    return json.loads((folder / "result.json").read_bytes())


@pytest.fixture
def axes_of(monkeypatch):
    def drawn(folder, name):
        figures = []
        with monkeypatch.context() as patched:
            patched.setattr(Figure, "savefig", lambda figure, file, **_: figures.append(figure))
            plots.pictures(result_in(folder), StoredTables(folder / "tables"), {name: ["svg"]})
        return figures[0].axes

    return drawn


def test_the_stored_result_and_tables_give_the_same_pictures(cli):
    folder = artifacts(cli, *ONE_FEATURE, "features=forward", "cv@outer=holdout")
    first = {file.stem: file.read_bytes() for file in (folder / "plots").iterdir()}
    again = plots.pictures(result_in(folder), StoredTables(folder / "tables"), dict.fromkeys(plots.STORED, ("png",)))
    assert first == {name: picture.files["png"] for name, picture in again.items()} and len(first) == 7


def test_the_plotted_tables_equal_plain_fits(cli):
    folder = artifacts(cli, *ONE_FEATURE, "families.logistic.grid.C=[1e-3,10]")
    X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    x = X[["worst area"]].to_numpy()
    poor, best = (make_pipeline(StandardScaler(), LogisticRegression(C=C, tol=1e-10)).fit(x, y) for C in (1e-3, 10))
    errors, fit, margins = (
        pd.read_parquet(folder / f"tables/{name}.parquet") for name in ("training_errors", "fit", "margins")
    )
    assert errors["error"].tolist() == approx([1 - poor.score(x, y), 1 - best.score(x, y)])
    assert margins["margin"].to_numpy() == approx(best.decision_function(x) * np.where(y, 1, -1), abs=1e-3)
    curve = fit[fit["part"] == "curve"]
    assert curve["y"].tolist() == best.predict(curve[["x"]].to_numpy()).tolist()


def test_the_winner_is_drawn_between_an_underfitted_and_an_overfitted_curve(cli, axes_of):
    folder = artifacts(cli, "experiments=overfitting", "tracking.model=false")
    rows = pd.read_parquet(folder / "tables/fit.parquet").query("part == 'rows'")
    curves = {line.get_label(): line.get_data() for line in axes_of(folder, "fit")[0].lines}
    degrees = {"simplest: degree 1": 1, "winner": 7, "most flexible: degree 15": 15}
    assert len(rows) == 30
    for label, degree in degrees.items():
        x, y = map(np.asarray, curves[label])
        assert y == approx(np.polynomial.Chebyshev.fit(rows["x"], rows["y"], degree)(x), abs=1e-6)


def test_each_candidates_dots_are_its_own_fold_errors(cli, axes_of):
    folder = artifacts(cli, "experiments=forward_search", "families=[ridge,linear]", "tracking.model=false")
    dots = axes_of(folder, "fold_errors")[0].lines[0].get_xdata().reshape(-1, 10)
    assert dots.mean(axis=1) == approx(sorted(each["cv_error"] for each in result_in(folder)["candidates"]))


def test_the_grids_share_one_scale_that_a_wild_candidate_does_not_stretch(cli, axes_of):
    folder = artifacts(
        cli,
        *numbers(40).write(),
        "data.columns=[x2]",
        "families=[ridge,polynomial]",
        "families.polynomial.grid.degree=[1,2,25]",
        "tracking.model=false",
    )
    result, (ridge, polynomial) = result_in(folder), axes_of(folder, "grid")
    errors = np.sqrt([each["cv_error"] for each in result["candidates"]])
    assert ridge.lines[0].get_ydata() == approx(errors[:6][::-1]) and ridge.get_ylabel() == "RMSE"
    assert ridge.get_ylim() == polynomial.get_ylim() and errors[:8].max() < ridge.get_ylim()[1] < errors[8] / 10


def test_the_curves_are_those_of_the_test_rows_for_the_positive_class(cli, axes_of):
    folder = artifacts(
        cli,
        *classes(300).write(),
        "families=[logistic]",
        "test.fraction=0.4",
        "data.positive=0",
        "tracking.model=false",
    )
    rows, measured = (
        pd.read_parquet(folder / "tables/predictions.parquet").query("level == 'test'"),
        result_in(folder)["metrics"],
    )
    assert metrics.auc(*axes_of(folder, "roc")[0].lines[-1].get_data()) == approx(measured["auc"])
    found, precision = axes_of(folder, "precision_recall")[0].lines[-1].get_data()
    assert -np.diff(found) @ precision[:-1] == approx(measured["average_precision"])
    share, said = calibration_curve(rows["y"] == 0, rows["probability_0"], n_bins=10)
    assert np.array(axes_of(folder, "calibration")[0].lines[-1].get_data()) == approx(np.array([said, share]))
    counts = [int(text.get_text()) for text in axes_of(folder, "confusion")[0].texts]
    assert counts == metrics.confusion_matrix(rows["y"], rows["prediction"]).ravel().tolist()


def test_the_curves_weight_rows_as_the_metrics_do(cli, axes_of):
    keys = classes().write()
    pd.read_csv("sample.csv").assign(w=np.arange(1, 91) ** 2).to_csv("sample.csv", index=False)
    folder = artifacts(cli, *keys, "data.weight=w", "families=[logistic]", *LEAN)
    measured = result_in(folder)["metrics"]
    assert metrics.auc(*axes_of(folder, "roc")[0].lines[-1].get_data()) == approx(measured["auc"])
    found, precision = axes_of(folder, "precision_recall")[0].lines[-1].get_data()
    assert -np.diff(found) @ precision[:-1] == approx(measured["average_precision"])


def test_a_calibration_bar_counts_a_row_once_however_often_it_was_held_out(cli, axes_of):
    constant = "+families.constant.estimator._target_=sklearn.dummy.DummyClassifier"
    folder = artifacts(cli, *classes(shares=(0.65,)).write(), constant, "cv.folds=2", "cv.repeats=3", *LEAN)
    [[(_, low), (_, high)]] = axes_of(folder, "calibration")[0].collections[0].get_segments()
    exact = stats.binomtest(classes(shares=(0.65,)).y.sum(), 90).proportion_ci(method="exact")
    assert (low, high) == approx(tuple(exact))


def test_the_residuals_are_those_of_the_outer_folds(cli, axes_of):
    folder = artifacts(
        cli, *numbers(60).write(), "families=[ridge]", "cv@outer=kfold", "outer.folds=3", "tracking.model=false"
    )
    (predicted, observed), (_, residuals) = (axes.lines[0].get_data() for axes in axes_of(folder, "residuals"))
    assert sorted(observed) == approx(sorted(numbers(60).y)) and residuals == approx(np.subtract(observed, predicted))
    assert np.mean(np.square(residuals)) == approx(result_in(folder)["nested"]["error"])


def test_no_bound_is_drawn_beside_a_baseline_in_other_units(cli, axes_of):
    folder = artifacts(cli, *ONE_FEATURE, "loss=auc_error", "test.fraction=0.2")
    result, (auc, rate) = result_in(folder), axes_of(folder, "bounds")
    assert (auc.get_xlabel(), set(auc.lines[0].get_xdata())) == ("auc_error", {0.5})
    assert not any("guarantee" in label.get_text() for label in auc.get_yticklabels())
    expected = [bound["baseline"] for bound in result["bounds"] if bound["of"] == "zero_one"]
    assert (rate.get_xlabel(), rate.lines[0].get_xdata().tolist()) == ("zero_one", expected)
    assert expected == approx([212 / 569] * 3, abs=0.06)


def test_a_forecast_is_drawn_in_time_order(cli, axes_of):
    folder = artifacts(
        cli, *numbers(60).write(), "families=[linear]", "cv=time", "test.fraction=0.25", "tracking.model=false"
    )
    assert axes_of(folder, "forecast")[0].lines[0].get_ydata() == approx(numbers(60).y[45:])


def test_a_sampled_grid_is_drawn_along_the_parameter_that_matters(cli, axes_of):
    grid = "{min_samples_split: 2..20, ccp_alpha: 'log:100..2000:30'}"
    write("conf/families/tree.yaml", f"{{estimator: {{_target_: sklearn.tree.DecisionTreeRegressor}}, grid: {grid}}}")
    folder = artifacts(cli, "data=diabetes", "families=[tree]", "families.tree.sample=12", "tracking.model=false")
    (axes,), candidates = axes_of(folder, "grid"), result_in(folder)["candidates"]
    assert axes.get_xlabel() == "ccp_alpha"
    expected = [(each["params"]["ccp_alpha"], each["cv_error"] ** 0.5) for each in candidates]
    assert axes.lines[0].get_xydata() == approx(np.array(expected))


def test_bounds_that_are_of_no_use_are_marked_and_the_grid_has_a_legend(cli, axes_of):
    folder = artifacts(cli, *ONE_FEATURE, "test.fraction=0.25")
    result = result_in(folder)
    next(each for each in result["bounds"] if each["name"] == "cv_normal")["warning"] = "It is too narrow."
    (folder / "result.json").write_text(json.dumps(result))
    (axes,) = axes_of(folder, "bounds")
    names = [label.get_text() for label in axes.get_yticklabels()]
    vacuous = {each["name"] for each in result["bounds"] if each["vacuous"] and each["of"] == "zero_one"}
    assert vacuous and {name.split()[0] for name in names if name.endswith("says nothing")} == vacuous
    assert "cv_normal (approximate): not to be relied on" in names
    assert [bool(bar.get_hatch()) for bar in axes.patches] == [":" in name for name in names]
    (legend,) = axes_of(folder, "grid")[0].figure.legends
    assert {"cross-validated", "on the training rows", "the winner"} < {text.get_text() for text in legend.get_texts()}
