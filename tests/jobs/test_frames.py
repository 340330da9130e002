"""`selection.run(overrides, data=frame)`."""

import os
from decimal import Decimal
from uuid import UUID

import numpy as np
import pandas as pd
import pytest
from helpers import LEAN, client, errors, untracked

import selection

KEYS = ["data.target=y", "families=[ridge]", "cv.folds=4"]


@pytest.fixture
def frame():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"a": random.normal(size=60).round(4), "kind": random.choice(["p", "q", "r"], 60)})
    frame["y"] = (2 * frame["a"] + (frame["kind"] == "q") + random.normal(size=60)).round(4)
    frame.loc[[3, 9], "a"] = np.nan
    return frame


def run(frame, *overrides):
    return selection.run([*KEYS, "tracking.enabled=false", *overrides], data=frame)


def test_a_frame_gives_what_its_file_gives_and_leaves_nothing_behind(frame):
    before = frame.copy()
    result = run(frame)
    assert os.listdir() == [] and frame.equals(before)
    frame.to_csv("table.csv", index=False)
    assert errors(result["candidates"]) == errors(untracked(*KEYS, "data.path=table.csv")["candidates"])


@pytest.mark.parametrize(
    "change",
    [
        lambda frame: frame.set_axis(np.arange(60)[::-1] // 2),
        lambda frame: frame.set_axis([f"sample {row}" for row in range(60)]),
        lambda frame: frame.set_axis(pd.Index(frame["y"].rank(), name="rank")),
        lambda frame: frame.set_index(["kind", "y"], drop=False),
        lambda frame: frame.astype({"a": "Float64", "kind": "category"}),
        lambda frame: frame.astype({"a": pd.SparseDtype(float), "kind": "string"}),
        lambda frame: frame.assign(a=[str(value) if row % 2 else value for row, value in enumerate(frame["a"])]),
        lambda frame: frame.assign(a=[Decimal(str(value)) if value == value else None for value in frame["a"]]),
        lambda frame: frame.assign(kind=pd.cut(frame["kind"].map(ord), 3)),
        lambda frame: frame.assign(kind=frame["kind"].map({"p": 1, "q": "two", "r": (3,)})),
        lambda frame: frame.rename(columns={"a": 0, "kind": 1.5}),
    ],
)
def test_other_types_and_indexes_give_the_same_errors(frame, change):
    result = run(change(frame))
    assert len(result["data"]["features"]) == 2
    assert errors(result["candidates"]) == pytest.approx(errors(run(frame)["candidates"]), rel=1e-9)


def test_whole_numbers_with_a_marker_among_them_stay_numbers(frame):
    counts = [*range(10, 30), *range(20, 39), "?"] + [15] * 20  # as read_excel gives them
    codes = pd.Series(["10115", "80331", np.nan] * 20, dtype=object)
    facts = run(frame.assign(count=counts, code=codes), "dry_run=true")["data"]
    assert "count" in facts["features"] and list(facts["categorical"]) == ["kind", "code"]


def test_ids_of_any_type_are_left_out(frame):
    ids = frame.assign(key=[UUID(int=row) for row in range(60)])
    ids["file"] = pd.Series([f"scan\udce9{row}.png" for row in range(60)], dtype=object)
    assert run(ids, "dry_run=true")["data"]["features"] == ["a", "kind"]


def test_an_index_can_order_the_rows(frame):
    months = pd.period_range("2020-01", periods=60, freq="M")
    result = run(frame.set_axis(months).sample(frac=1, random_state=0), "data.time=index", "cv=time")
    assert errors(result["candidates"]) == errors(run(frame, "cv=time")["candidates"])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda frame: frame.to_numpy(), "a pandas DataFrame, not a numpy.ndarray"),
        (lambda frame: frame.iloc[:0], "0 rows"),
        (lambda frame: frame.rename(columns={"kind": "a"}), "two columns named 'a'"),
        (lambda frame: pd.concat({"top": frame}, axis=1), "levels of column names"),
        (lambda frame: frame.drop(columns="y"), "DataFrame.parquet has no column 'y'"),
    ],
)
def test_a_frame_that_cannot_be_used_is_refused(frame, change, message):
    with pytest.raises(selection.SelectionError, match=message):
        run(change(frame))
    assert os.listdir() == []


def test_a_path_beside_a_frame_is_refused(frame):
    with pytest.raises(selection.SelectionError, match="both give the table"):
        run(frame, "data.path=other.csv")


@pytest.mark.slow
def test_the_run_id_is_enough_to_replay_and_predict(cli, store, frame):
    run_id = selection.run([*KEYS, "tracking.plots=false"], data=frame)["run_id"]
    assert client().get_run(run_id).data.params["data.path"] == "given-frame/DataFrame.parquet"
    assert "bit for bit" in cli("reproduce", run_id)
    (replay,) = client().search_runs(["1"], f"tags.`selection.reproduces` = '{run_id}'")
    assert "bit for bit" in cli("reproduce", replay.info.run_id, "tracking.enabled=false")
    frame.to_csv("new.csv", index=False)
    assert len(cli("predict", run_id, "new.csv").splitlines()) == 61


@pytest.mark.slow
def test_a_sweep_resumes_until_the_frame_changes(store, frame):
    def ids(frame):
        return {result["run_id"] for result in selection.run(["-m", *KEYS, *LEAN, "seed=0,1"], data=frame)}

    first = ids(frame)
    assert ids(frame.copy()) == first and not ids(frame.iloc[1:]) & first
