"""Plots come from what a run stored, and show its numbers."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import client
from matplotlib.figure import Figure
from pytest import approx
from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from selection.report.plots import draw_all
from selection.report.tables import StoredTables

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("store")]
ONE_FEATURE = "data=breast_cancer", "families=[logistic]", "data.columns=[worst area]", "tracking.model=false"


def artifacts(cli, *overrides):
    return Path(client().download_artifacts(cli.json(*overrides)["run_id"], ""))


def redraw(folder):
    result = json.loads((folder / "result.json").read_bytes())
    draw_all(result, StoredTables(folder / "tables"), Path("again"))
    return result


def test_the_stored_result_and_tables_give_the_same_pictures(cli):
    folder = artifacts(cli, *ONE_FEATURE, "features=forward", "cv@outer=holdout")
    redraw(folder)
    first, again = (
        {file.name: file.read_bytes() for file in each.iterdir()} for each in (folder / "plots", Path("again"))
    )
    assert first == again and len(first) == 7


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


def test_each_candidates_dots_are_its_own_fold_errors(cli, monkeypatch):
    folder, figures = (
        artifacts(cli, "experiments=forward_search", "families=[ridge,linear]", "tracking.model=false"),
        {},
    )
    monkeypatch.setattr(Figure, "savefig", lambda figure, file, **_: figures.update({file.stem: figure}))
    result = redraw(folder)
    dots = figures["fold_errors"].axes[0].lines[0].get_xdata().reshape(-1, 10)
    assert dots.mean(axis=1) == approx(sorted(each["cv_error"] for each in result["candidates"]))


def test_no_bound_is_drawn_beside_a_baseline_in_other_units(cli, monkeypatch):
    folder, figures = artifacts(cli, *ONE_FEATURE, "loss=auc_error", "test.fraction=0.2"), {}
    monkeypatch.setattr(Figure, "savefig", lambda figure, file, **_: figures.update({file.stem: figure}))
    result = redraw(folder)
    auc, rate = figures["bounds"].axes
    assert (auc.get_xlabel(), set(auc.lines[0].get_xdata())) == ("auc_error", {0.5})
    assert not any("guarantee" in label.get_text() for label in auc.get_yticklabels())
    expected = [bound["baseline"] for bound in result["bounds"] if bound["of"] == "zero_one"]
    assert (rate.get_xlabel(), rate.lines[0].get_xdata().tolist()) == ("zero_one", expected)
    assert expected == approx([212 / 569] * 3, abs=0.06)
