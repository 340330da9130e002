"""Whether a column is numbers or levels, and which cells and rows are not data."""

import numpy as np
import pandas as pd
import pytest
from helpers import untracked, write
from reading import CLEAN, HEADER, ROWS, lines, message, numbered, read


def test_other_columns_decide_what_a_point_means():
    assert read(lines("a;y", *(f"{i}.250;{i},5" for i in range(1, 9)))).rows.X["a"][0] == 1250
    assert read(lines("a;y", *(f"{i}.250;{i}.5" for i in range(1, 9)))).rows.X["a"][0] == 1.25


@pytest.mark.parametrize("template", ["pH 2.{}", "'0.{}", "[0.{}]", "np.float64(0.{})", "<{}", "${}k"])
def test_wrapped_numbers_never_become_categories(template):
    assert "unit or other marks" in message(numbered(template, [*range(1, 21)] * 2))


def test_few_amounts_placeholders_and_real_codes():
    assert read(numbered("{}%", [5, 10, 15, 20] * 3)).rows.X["a"].tolist() == [5, 10, 15, 20] * 3
    assert "data.na_values" in message(numbered("{}", [".", ".", ".", 1, 2] * 3))
    for template in ("S{}", "{}.jpg", "site-{}"):
        assert read(numbered(template, [*range(20)] * 2)).schema.kinds["a"] == "category"


@pytest.mark.parametrize("rows", [4, 400])
def test_codes_stay_as_written(rows):
    dataset = read(numbered("{}", ["1.1", "1.10", "1.2", "1.1"] * (rows // 4)), categorical=["a"])
    assert dataset.schema.levels["a"] == ["1.1", "1.10", "1.2"]
    write("test.csv", numbered("{}", ["01", "2"] * (rows // 2)))
    dataset = read(numbered("{}", ["01", "02", "3A", "4B", "5C"] * 3), test_path="test.csv")
    assert dataset.test.X["a"].tolist() == ["01", "02"] * (rows // 2)
    assert set(read(lines("a,y", *(f"{i},0{i % 2 + 1}" for i in range(rows)))).rows.y) == {"01", "02"}


@pytest.mark.slow
def test_integer_codes_and_thousands_of_levels():
    random = np.random.default_rng(0)
    code = random.integers(3, size=6000)
    frame = pd.DataFrame(
        {"code": code, "town": random.integers(3000, size=6000), "y": (code == 1) + random.normal(0, 0.1, 6000)}
    )
    frame.to_csv("d.csv", index=False)
    result = untracked("data.path=d.csv", "data.target=y", "data.categorical=[code,town]", "families=[linear]")
    assert result["data"]["categorical"] == ["code", "town"]
    assert result["best"]["cv_error"] == pytest.approx(0.01, rel=0.1)


def test_a_label_that_reads_as_missing_can_be_kept():
    assert set(read(lines("a,y", *(f"{i},{'NA' if i % 2 else 'EU'}" for i in range(8))), default_na=False).rows.y) == {
        "NA",
        "EU",
    }


def test_missing_values():
    content = CLEAN.replace(",7.5", ",")
    assert read(content).dropped == {"no target": 1}
    assert read(missing="drop").dropped == {"no target": 1, "missing values": 1}
    assert "'size' has no value in row 4" in message(content, missing="error")


@pytest.mark.parametrize(
    ("before", "after", "row"),
    [
        ([], [",Total,", ",Source: lab,"], 10),
        ([], ["1,Mean,4", "2,SD,2"], 10),
        ([",Total,32"], [], 2),
        (["1,Subtotal,2"] * 2, [], "2, 3"),
    ],
)
def test_summary_rows_anywhere(before, after, row):
    assert f"row {row} looks like totals" in message(lines(HEADER, *before, *ROWS, *after))
    assert len(read(categorical=["kind"]).rows) >= 8
