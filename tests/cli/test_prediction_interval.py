import io

import numpy as np
import pandas as pd
import pytest
import reference as ref
from pytest import approx
from samples import classes, numbers, ridges

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("store")]
SAMPLE = numbers(200)


def stored(cli, *settings, sample=SAMPLE):
    return cli.json(*sample.write(), *ridges(1).split(), "tracking.plots=false", *settings)["run_id"]


@pytest.mark.parametrize(
    ("settings", "splits", "source"),
    [
        (["test.fraction=0.25"], ref.split_off_test_rows(SAMPLE, 0.25)[1], "test rows"),
        (["cv@outer=kfold", "outer.folds=3"], ref.k_fold(SAMPLE, 3), "outer folds"),
        ([], ref.k_fold(SAMPLE, 10), "somewhat narrow"),
    ],
)
def test_the_interval_is_a_quantile_of_the_most_honest_residuals(cli, settings, splits, source):
    run_id, new = stored(cli, *settings), numbers(3000, seed=1)
    new.write("new.csv")
    out = pd.read_csv(io.StringIO(cli("predict", run_id, "new.csv", "interval=0.9")))
    residuals = np.sort(np.sqrt(ref.cross_validate(ref.ridge(1), SAMPLE, splits).losses))
    half_width = residuals[int(np.ceil(0.9 * (len(residuals) + 1))) - 1]
    assert out.columns.tolist() == ["prediction", "low", "high"]
    assert (out["high"] - out["prediction"]).to_numpy() == approx(half_width)
    assert (out["prediction"] - out["low"]).to_numpy() == approx(half_width)
    assert ((out["low"] <= new.y) & (new.y <= out["high"])).mean() == approx(0.9, abs=0.08)
    assert "90% prediction interval" in cli.err and source in cli.err


def test_too_few_test_rows_give_way_to_the_folds_and_groups_are_named(cli):
    run_id = stored(cli, "test.fraction=0.05", sample=numbers(200, groups=40))
    cli("predict", run_id, "sample.csv", "interval=0.98")
    assert "These rows chose the winner" in cli.err and "not independent" in cli.err


def test_what_cannot_have_an_interval_is_refused(cli):
    run_id = stored(cli)
    assert "between 0 and 1" in cli.fails("predict", run_id, "sample.csv", "interval=90")
    assert "Use interval=0.99 or less" in cli.fails("predict", run_id, "sample.csv", "interval=0.999")
    labels = cli.json(*classes().write(), "families=[logistic]", "tracking.plots=false")["run_id"]
    assert "for regression" in cli.fails("predict", labels, "sample.csv", "interval=0.9")
