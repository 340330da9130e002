"""What is particular to delimited text, Excel, Parquet and LIBSVM."""

import numpy as np
import openpyxl
import pandas as pd
import pytest
from helpers import write
from hypothesis import given
from hypothesis import strategies as st
from reading import KIND, SIZE, Y, assert_clean, message, read
from scipy import sparse


@pytest.mark.slow
@given(
    rows=st.sampled_from([6, 250]),  # past the head, numbers take another way
    separator=st.sampled_from(",;\t"),
    end=st.sampled_from(["\n", "\r\n"]),
    missing=st.sampled_from(["", "NA", "?", " "]),
    seed=st.integers(0, 1000),
)
def test_numbers_come_back_exactly(rows, separator, end, missing, seed):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {"a": random.normal(size=rows) * 10.0 ** random.integers(-9, 9, rows), "y": random.normal(size=rows)}
    )
    frame.loc[rows - 2, "a"] = np.nan
    dataset = read(frame.to_csv(index=False, sep=separator, lineterminator=end, na_rep=missing))
    np.testing.assert_array_equal(dataset.rows.X["a"], frame["a"])
    assert dataset.rows.numbers.tolist() == list(range(2, rows + 2))


def test_excel_sheets_titles_and_dates():
    book = openpyxl.Workbook()
    book.active.append(["notes"])
    for name, offset in (("first", 0), ("second", 100)):
        sheet = book.create_sheet(name)
        sheet.append(["A title"])
        sheet.append([None, "size", "kind", "y", "when"])
        for day, (size, kind, y) in enumerate(zip(SIZE, KIND, Y, strict=True), start=1):
            sheet.append([None, None if np.isnan(size) else size, kind, y + offset, pd.Timestamp(2024, 1, 9 - day)])
    book.save("d.xlsx")
    assert_clean(read(name="d.xlsx"))
    assert read(name="d.xlsx", sheet="Second", time="when").rows.y.tolist() == [y + 100 for y in Y[::-1]]
    assert "'first', 'second'" in message(None, name="d.xlsx", sheet="third")


def test_libsvm_stays_sparse():
    write("test.svm", "-1 1:2 9:1\n+1 2:1\n")
    dataset = read("+1 1:0.5 3:2 \r\n-1 2:1\n+1\n", target=None, test_path="test.svm")
    assert sparse.issparse(dataset.rows.X) and dataset.features == ["c1", "c2", "c3"]
    assert dataset.rows.X.toarray().tolist() == [[0.5, 0, 2], [0, 1, 0], [0, 0, 0]]
    assert dataset.rows.y.tolist() == [1, -1, 1] and dataset.test.X.toarray().tolist() == [[2, 0, 0], [0, 1, 0]]


def test_formats_that_say_more_than_their_cells():
    frame = pd.DataFrame({"g": list("aaabbb"), "b": range(6), "y": np.arange(6) + 0.25})
    frame.set_index(["g", "b"]).to_excel("merged.xlsx")
    assert read(name="merged.xlsx").rows.X["g"].tolist() == list("aaabbb")
    assert read(frame.assign(b=pd.Categorical([1, 2, 3] * 2)).to_parquet()).schema.kinds["b"] == "category"
    assert read("# a b y\n1 2 0.5\n2 1 1.5\n3 5 2.5\n").features == ["a", "b"]
