"""Flagged test rows; and a gap, a window and the last value under time order."""

import numpy as np
import pandas as pd
import pytest
from helpers import LEAN, refusal, untracked
from pytest import approx
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import TimeSeriesSplit

ROWS = 120
RANDOM = np.random.default_rng(2)
X = RANDOM.normal(size=(ROWS, 1))
Y = X[:, 0] + RANDOM.normal(size=ROWS).cumsum()
HOURS = pd.date_range("2024-01-20 05:00", periods=ROWS, freq="h")
KEYS = "data.path=t.csv", "data.target=y", "families=[linear]"


def save(shuffled=False, **columns):
    frame = pd.DataFrame({"x": X[:, 0], "y": Y, **columns})
    (frame.sample(frac=1, random_state=0) if shuffled else frame).to_csv("t.csv", index=False)


def error(train, test):
    return np.square(LinearRegression().fit(X[train], Y[train]).predict(X[test]) - Y[test]).mean()


@pytest.mark.parametrize(
    ("flags", "value"),
    [(["train", "Test", "valid"], "test"), ([0, 1, 0], "1"), ([False, True, False], "true"), (["", "x", ""], "x")],
)
def test_flagged_rows_are_test_rows_and_their_flag_is_no_feature(flags, value):
    save(part=np.resize(flags, ROWS))
    result, is_test = untracked(*KEYS, "test.column=part", f"test.value={value}"), np.arange(ROWS) % 3 == 1
    assert result["test"]["error"] == approx(error(~is_test, is_test))
    assert (result["data"]["features"], result["data"]["rows"], result["data"]["selection_rows"]) == (["x"], 120, 80)


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        (("test.column=part",), "test.value is not set"),
        (("test.value=a",), "needs test.column"),
        (("test.column=part", "test.value=c"), "Its values: 'a', 'b'"),
        (("test.column=part", "test.value=a", "test.fraction=0.2"), "both give a test set"),
        (("test.column=part", "test.value=a", "data.group=unit"), "shares the group"),
        (("test.column=part", "test.value=a", "data.columns=[x,part]"), "cannot be a feature"),
        (("cv=time", "cv.gap=20"), "cv.gap=20 leaves the first fold none"),
        (("data.time=[unit,part]",), "time of day"),
    ],
)
def test_a_split_that_cannot_work_is_refused(keys, words):
    save(part=np.resize(["a", "b"], ROWS), unit=np.arange(ROWS) // 4)
    assert words in refusal(*KEYS, *keys)


def test_flagged_rows_from_the_past_draw_a_notice():
    save(part=np.resize(["a", "b"], ROWS), t=HOURS)
    result = untracked(*KEYS, "test.column=part", "test.value=a", "data.time=t", "cv=time")
    assert any("not that of a forecast" in notice for notice in result["notices"])


@pytest.mark.slow
@pytest.mark.parametrize(("gap", "window"), [(0, None), (5, None), (0, 30), (4, 25)])
def test_a_gap_and_a_window_hold_in_every_split(cli, store, gap, window):
    save(shuffled=True, t=HOURS)
    keys = "data.time=t", "cv=time", "cv.folds=2", f"cv.gap={gap}", f"cv.window={window or 'null'}"
    result = cli.json(*KEYS, *keys, "cv@outer=time", "outer.folds=3", "test.fraction=0.2", *LEAN)
    used, tested = np.arange(96 - gap), np.arange(96, ROWS)

    def last_value_error(test):
        return np.square(Y[test] - Y[test - 1 - gap]).mean()

    for folds, found, part in (2, result["best"]["cv_error"], "baseline"), (3, result["nested"]["error"], "nested"):
        splits = list(TimeSeriesSplit(folds, gap=gap, max_train_size=window).split(used))
        assert found == approx(np.mean([error(*split) for split in splits]))
        assert result[part]["last_value_error"] == approx(np.mean([last_value_error(test) for _, test in splits]))
    assert result["test"]["error"] == approx(error(used[-(window or ROWS) :], tested))
    assert result["test"]["last_value_error"] == approx(last_value_error(tested))
    assert "bit for bit" in cli("reproduce", result["run_id"])


def test_the_last_value_is_never_from_the_same_time():
    save(day=np.arange(ROWS) // 4)
    result, rows = untracked(*KEYS, "data.time=day", "cv=time"), np.arange(20, ROWS)
    assert result["baseline"]["last_value_error"] == approx(np.square(Y[rows] - Y[rows // 4 * 4 - 1]).mean())
    assert "last_value" in [caution["name"] for caution in result["cautions"]]
    assert untracked(*KEYS)["baseline"]["last_value_error"] is None


@pytest.mark.parametrize("clock", ["%H:%M", "%H:%M:%S", "%H.%M.%S", "%I:%M %p", "%H", "%H%M"])
def test_a_date_and_a_time_of_day_order_the_rows(clock):
    save(shuffled=True, day=HOURS.strftime("%d/%m/%Y"), clock=HOURS.strftime(clock))
    result = untracked(*KEYS, "data.time=[day,clock]", "cv=time")
    assert result["best"]["cv_error"] == approx(np.mean([error(*split) for split in TimeSeriesSplit(5).split(X)]))
    assert result["data"]["features"] == ["x"]


def test_the_hour_cannot_come_before_the_date():
    save(day=HOURS.date, hour=HOURS.hour)
    assert "must come first" in refusal(*KEYS, "data.time=[hour,day]", "cv=time")


def test_the_gap_surrounds_flagged_rows_wherever_they_are():
    save(when=HOURS, part=np.where((np.arange(ROWS) >= 30) & (np.arange(ROWS) < 50), "test", "train"), shuffled=True)
    result = untracked(*KEYS, "data.time=when", "cv=time", "cv.gap=4", "test.column=part", "test.value=test")
    assert result["test"]["error"] == approx(error(np.r_[:26, 54:ROWS], np.r_[30:50]))
    assert "cv.gap leaves out 8 rows beside the test rows." in result["notices"]


def test_the_outer_folds_have_their_own_gap_for_the_last_value():
    save()
    result = untracked(*KEYS, "cv=time", "cv@outer=time", "outer.gap=3", "outer.folds=2")
    assert result["nested"]["last_value_error"] == approx(np.square(Y[40:] - Y[36:-4]).mean())
    assert "not independent" in next(each["warning"] for each in result["bounds"] if each["name"] == "cv_normal")
