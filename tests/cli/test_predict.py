"""`predict` carries ids through, and says truly what became of missing values and unseen levels."""

import io

import numpy as np
import pandas as pd
import pytest
from helpers import write
from pytest import approx

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("store")]
RANDOM = np.random.default_rng(0)
ROWS = pd.DataFrame(
    {
        "x": RANDOM.normal(5, 1, 90),
        "sex": ["f", "m"] * 45,
        "site": ["a", "b", "c"] * 30,
        "ward": ["u", "u", "v", None, "w"] * 18,
    }
)
ROWS["y"] = ROWS["x"] + 3 * (ROWS["sex"] == "m") + 2 * (ROWS["site"] == "b") + ROWS["ward"].isna()


def trained(cli, *settings):
    ROWS.to_csv("t.csv", index=False)
    return cli.json("data.path=t.csv", "data.target=y", "tracking.plots=false", "cv.folds=3", *settings)["run_id"]


def predicted(cli, run_id, *rows):
    write("new.csv", "\n".join(["x,sex,site,ward", *rows]))
    return pd.read_csv(io.StringIO(cli("predict", run_id, "new.csv")))["prediction"].tolist()


def test_ids_come_through_as_they_were_written(cli):
    run_id = trained(cli, "families=[linear]", "data.columns=[x]")
    ids = ["007", "NA", "12345678901234567890", "1.10", "", "=A1"]
    write("new.csv", 'x;Case ID;"Name, full"\n' + "".join(f"{row};{each};n{row}\n" for row, each in enumerate(ids)))
    out = pd.read_csv(
        io.StringIO(cli("predict", run_id, "new.csv", "keep=[case id,'Name, full',x]", "interval=0.8")),
        dtype=str,
        keep_default_na=False,
    )
    assert list(out) == ["Case ID", "Name, full", "x", "prediction", "low", "high"]
    assert out["Case ID"].tolist() == [*ids[:-1], "'=A1"] and out["x"].tolist() == list("012345")
    for cells in (
        ["007", "010"],
        ["12345678901234567890", "12345678901234567891"],
        ["1.10", "1e3"],
    ):  # all of them numbers
        write("new.csv", "id,x\n" + "".join(f"{each},1\n" for each in cells))
        assert [line.split(",")[0] for line in cli("predict", run_id, "new.csv", "keep=id").splitlines()[1:]] == cells
    assert "keep" in cli.fails("predict", run_id, "new.csv", "keep=[idd]") and "'id'" in cli.err
    assert "column of the output" in cli.fails(
        "predict", run_id, write("new.csv", "x,prediction\n1,2\n"), "keep=[prediction]"
    )


def test_what_a_linear_model_is_said_to_do_is_what_it_does(cli):
    run_id = trained(cli, "families=[linear]")
    gap, mean = predicted(cli, run_id, ",f,a,u", f"{ROWS['x'].mean()},f,a,u")
    assert (
        gap == approx(mean)
        and "1 of 2 rows have missing values in 'x'. Each is filled in with the column's mean" in cli.err
    )
    unseen, blank, female = predicted(cli, run_id, "5,other,a,u", "5,,a,u", "5,f,a,u")
    assert unseen == blank == female and cli.err.count("Each is treated as 'f'") == 2
    unseen, *known = predicted(cli, run_id, *(f"5,f,{site},u" for site in "zabc"))
    assert unseen == approx(np.mean(known)) and "in 1 row: 'z'. Each is treated as none of the known levels" in cli.err
    blank, named = predicted(cli, run_id, "5,f,a,", "5,f,a,u")
    assert blank == approx(named + 1) and "in 'ward'. Each is a level of its own" in cli.err


def test_boosting_is_said_to_get_them_as_missing(cli):
    run_id = trained(cli, "families=[boosting]", "families.boosting.grid.max_iter=[20]")
    unseen, blank, _ = predicted(cli, run_id, "5,f,a,z", "5,f,a,", ",f,a,u")
    assert unseen == blank and cli.err.count("passed to the model as missing") == 2 and "mean" not in cli.err


def test_values_far_outside_the_training_range_get_a_notice(cli):
    run_id = trained(cli, "families=[linear]")
    predicted(cli, run_id, f"{ROWS['x'].max() + 1},f,a,u")
    assert not cli.err
    predicted(cli, run_id, "5,f,a,u", "5000,f,a,u", "-20,f,a,u")
    assert "2 of 3 rows have values far outside the training range" in cli.err and "'x' reaches 5,000" in cli.err


@pytest.mark.parametrize(("strength", "used"), [(0.95, ["x"]), (2, [])])
def test_columns_that_a_lasso_has_dropped_are_not_asked_for(cli, strength, used):
    run_id = trained(cli, "families=[lasso]", f"families.lasso.grid.strength=[{strength}]")
    expected = predicted(cli, run_id, "5,f,a,u", "6,m,b,v")
    write("few.csv", "id,x\n1,5\n2,6\n" if used else "id\n1\n2\n")
    assert pd.read_csv(io.StringIO(cli("predict", run_id, "few.csv")))["prediction"].tolist() == approx(expected)
    assert not cli.err and (expected[1] > expected[0]) == bool(used)


def test_rows_that_a_users_steps_refuse_get_a_message_with_the_column(cli):
    words = "[w, {_target_: sklearn.feature_extraction.text.CountVectorizer, analyzer: char}, site]"
    steps = f"steps: {{columns: {{_target_: sklearn.compose.ColumnTransformer, transformers: [{words}]}}}}"
    write("conf/families/words.yaml", f"estimator: {{_target_: sklearn.linear_model.Ridge}}\n{steps}")
    run_id = trained(cli, "families=[words]", "data.columns=[site]")
    write("new.csv", "id,site\n1,a\n2,\n")
    error = cli.fails("predict", run_id, "new.csv")
    assert "missing values in 'site'" in error and "Fill or remove any blank cells" in error
