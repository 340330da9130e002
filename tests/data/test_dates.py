"""A time column sorts the rows, or asks for its format."""

import numpy as np
import pandas as pd
import pytest
from reading import lines, message, read


@pytest.mark.parametrize(
    "spelling", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y %H:%M", "%d %b %Y", "%B %d, %Y", "%Y%m%d", "%Y/%m/%d"]
)
def test_dates_sort_the_rows(spelling):
    days = pd.to_datetime(["2024-02-01", "2023-12-25", "2024-01-02", "2024-01-02", "2024-11-03"])
    frame = pd.DataFrame({"when": days.strftime(spelling), "x": 1, "y": [3.5, 0.5, 1.5, 2.5, 4.5]})
    assert read(frame.to_csv(index=False), time="when").rows.y.tolist() == [0.5, 1.5, 2.5, 3.5, 4.5]


def test_day_and_month_that_cannot_be_told_apart():
    content = lines("when,x,y", "01/02/2024,1,0.5", "02/01/2024,2,1.5", "03/03/2024,4,2.5")
    assert "data.date_format" in message(content, time="when")
    assert read(time="when", date_format="%d/%m/%Y").rows.y.tolist() == [1.5, 0.5, 2.5]
    assert "'soon' (row 5)" in message(content + "soon,1,1\n", time="when", date_format="%d/%m/%Y")


@pytest.mark.parametrize("spelling", ["%m.%Y", "%d%m%Y", "%y/%m/%d", "%y-%m-%d"])
def test_dates_that_would_sort_wrongly_ask_for_a_format(spelling):
    days = pd.date_range("2020-01-18", periods=30, freq="35D" if "d" not in spelling else "24D")
    days = days[days.day <= 28]
    content = pd.DataFrame({"when": days.strftime(spelling), "x": 1, "y": np.arange(len(days)) + 0.5})[::-1].to_csv(
        index=False
    )
    assert "data.date_format" in message(content, time="when")
    assert (np.diff(read(time="when", date_format=spelling).rows.y) == 1).all()
