"""Files as people save them give the clean file's values, or a message that names the cause."""

import gzip

import numpy as np
import openpyxl
import pandas as pd
import pytest
from helpers import refusal, untracked, write
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from selection import SelectionError
from selection.data.load import load, load_like
from selection.data.spec import DataSpec

SIZE = [1.5, 2.25, np.nan, 1234.5, 0.125, 7.0, -3.5, 8.75]
KIND = ["café", "tea", "café", "tea", "tea", "café", "tea", "café"]
Y = [0.5, 1.5, 2.5, 3.5, 4.5, 5.5, 6.5, 7.5]
FRAME = pd.DataFrame({"size": SIZE, "kind": KIND, "y": Y})
CLEAN = FRAME.to_csv(index=False, lineterminator="\n")
HEADER, *ROWS = CLEAN.splitlines()


def read(content=None, name="d.csv", **keys):
    if content is not None:
        write(name, content)
    return load(DataSpec(**{"path": name, "target": "y"} | keys), 0)


def message(content, **keys):
    with pytest.raises(SelectionError) as caught:
        read(content, **keys)
    return str(caught.value)


def assert_clean(dataset):
    assert [name.lower() for name in dataset.features] == ["size", "kind"]
    np.testing.assert_array_equal(dataset.rows.X.iloc[:, 0], SIZE)
    assert dataset.rows.X.iloc[:, 1].tolist() == KIND and dataset.rows.y.tolist() == Y


def lines(*parts):
    return "\n".join(parts) + "\n"


SAME = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "runs of spaces": FRAME.to_string(index=False),
    "decimal commas": FRAME.to_csv(index=False, sep=";", decimal=","),
    "quoted decimal commas": FRAME.to_csv(index=False, decimal=","),
    "thousands": CLEAN.replace("1234.5", '"1,234.5"'),
    "thousands with points": FRAME.to_csv(index=False, sep=";", decimal=",").replace("1234,5", "1.234,5"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "windows-1252": CLEAN.encode("cp1252"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "decomposed accent": CLEAN.replace("é", "e\u0301", 1),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "padded": CLEAN.replace(",", " , "),
    "space before quote": CLEAN.replace(",tea", ', "tea"'),
    "title": lines("Survey, 2024", "", CLEAN),
    "notes": lines("Exported,today", "Target,y", ",,", CLEAN),
    "sep line": lines("sep=;", CLEAN.replace(",", ";")),
    "empty rows": lines(HEADER, *ROWS[:3], "", "   ", ",,", *ROWS[3:], ",,", ""),
    "empty columns": lines(*(f",{line},," for line in CLEAN.splitlines())),
    "question mark": CLEAN.replace("\n,", "\n?,"),
    "NA": CLEAN.replace("\n,", "\n NA ,"),
    "upper case": lines(HEADER.upper(), *ROWS),
    "pandas index": FRAME.to_csv(),
    "pandas index, saved twice": FRAME.to_csv(index_label="Unnamed: 0"),
    "R row names": lines(HEADER, *(f'"{i + 1}",{row}' for i, row in enumerate(ROWS))),
    "a name in every row": FRAME.assign(who=list("abcdefgh")).to_csv(index=False),
    "one text in every row": FRAME.assign(source="export").to_csv(index=False),
    "copy of the target": FRAME.assign(again=Y).to_csv(index=False),
    "gzip": gzip.compress(CLEAN.encode()),
    "parquet": FRAME.set_axis(range(5, 21, 2)).sample(frac=1, random_state=0).sort_index().to_parquet(index=True),
}


@pytest.mark.parametrize("form", SAME)
def test_the_same_values_as_the_clean_file(form):
    assert_clean(read(SAME[form], name="dé (1).TXT"))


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


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (CLEAN.replace("7.0", "n.d."), ["'size'", "'n.d.' (row 7)", "data.na_values"]),
        (CLEAN.replace("3.5\n", "oops\n"), ["'y'", "'oops' (row 5)", "data.na_values"]),
        (lines("a,y", *(f"{i}.5,{i}" for i in range(300)), "x,1", "2,3"), ["'x' (row 302)"]),
        (CLEAN.replace("7.0", "inf"), ["'size'", "row 7", "infinite"]),
        (CLEAN.replace("kind", "size"), ["more than one column named 'size'"]),
        (lines(HEADER, "mm,,kg", *ROWS), ["'mm' (row 2)", "data.skip_rows=[2]"]),
        (lines(HEADER, *ROWS, "1250.625,,32"), ["row 10", "totals"]),
        (lines(HEADER, *ROWS, ",Total,"), ["row 10", "totals"]),
        (lines(HEADER, *ROWS[:4], "1,tea", *ROWS[4:]), ["row 6", "2 fields"]),
        (lines(HEADER, *ROWS[:4], "1,5,tea,2", *ROWS[4:]), ["row 6", "4 fields"]),
        (CLEAN.replace(",tea,1.5", ',tea,"1.5'), ["row 3", "quote"]),
        (lines("a,y", *(f'"{i},250",{i}' for i in range(1, 9))), ["'1,250'", "data.decimal"]),
        (lines("a;y", *(f"{i}.250;{i}" for i in range(1, 9))), ["'1.250'", "data.decimal"]),
        (lines("a,y", *(f"{i}.5 mm,{i}" for i in range(20))), ["'a'", "unit"]),
        (lines(*ROWS), ["no column 'y'", "data.header=false"]),
        (CLEAN.replace("size", "Y").replace(",y", ",Y "), ["more than one column"]),
        (lines("a,y", "1,cat", "2,Cat", "3,dog", "4,dog"), ["'Cat' and 'cat'", "case"]),
        (lines("a,y", "1,cat", "2,cat"), ["only one value"]),
        (lines(HEADER), ["no rows"]),
        ("", ["empty"]),
        (bytes(range(256)), ["not text"]),
        (b"PK\x03\x04 broken", ["workbook"]),
        (gzip.compress(CLEAN.encode())[:-9], ["gzip"]),
    ],
)
def test_a_message_names_the_cause(content, words):
    text = message(content)
    assert all(word in text for word in words), text


def test_each_guess_can_be_overridden():
    assert_clean(read(CLEAN.replace("\n,", "\n-999.0,"), na_values=["-999"]))
    assert_clean(read(CLEAN.replace(",", ":"), separator=":"))
    assert_clean(read(CLEAN.encode("mac-roman"), encoding="mac-roman"))
    assert_clean(read(lines("size,kind,y", HEADER, "mm,,kg", *ROWS), header_row=2, skip_rows=[3]))
    assert read(lines(*ROWS), header=False, target="c2").features == ["c0", "c1"]
    ambiguous = lines("a;y", *(f"{i},250;{i}" for i in range(1, 9)))
    assert [read(ambiguous, decimal=mark).rows.X["a"][0] for mark in ("point", "comma")] == [1250, 1.25]
    assert read(SAME["a name in every row"], columns=["who"]).features == ["who"]


def test_other_columns_decide_what_a_point_means():
    assert read(lines("a;y", *(f"{i}.250;{i},5" for i in range(1, 9)))).rows.X["a"][0] == 1250
    assert read(lines("a;y", *(f"{i}.250;{i}.5" for i in range(1, 9)))).rows.X["a"][0] == 1.25


def test_letter_case_must_be_exact_only_where_two_columns_match():
    assert "exact case" in message(lines("ab,AB,y", "1,2,3", "2,1,4"), drop=["Ab"])
    assert read(drop=["AB"]).features == ["ab"]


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


def test_notices(caplog):
    labels = ["cat"] * 20 + ["dog"] * 20 + ["Cat.", "dog  "]
    dataset = read(pd.DataFrame({"a": range(42), "y": labels}).to_csv(index=False))
    assert set(dataset.rows.y) == {"cat", "dog"} and "'Cat.' as 'cat'" in caplog.text
    assert read(lines("a,y", *(f"{i},{i % 3}" for i in range(30)))).task == "classification"
    assert "data.task=regression" in caplog.text
    read(lines("1.5,2.5,7", "1,2,3.5", "2,1,4.5"), target="7")
    assert "looks like data" in caplog.text
    read(FRAME.assign(other=FRAME["y"] * 3).to_csv(index=False))
    assert "'other' is a copy of the target" in caplog.text


def test_missing_values():
    content = CLEAN.replace(",7.5", ",")
    assert read(content).dropped == {"no target": 1}
    assert read(missing="drop").dropped == {"no target": 1, "missing values": 1}
    assert "'size' has no value in row 4" in message(content, missing="error")


def test_a_further_file_is_read_as_the_first(caplog):
    write("test.csv", lines("Y;extra;KIND;size", "1,5;0;Tea;2,5"))
    test = read(CLEAN, test_path="test.csv").test
    assert test.X.to_numpy().tolist() == [[2.5, "tea"]] and "extra" in caplog.text
    write("test.csv", lines("y,kind", "1,tea"))
    assert "lacks the column 'size'" in message(CLEAN, test_path="test.csv")
    write("test.csv", lines("y,kind,size", "1,tea,big"))
    assert "'big' (row 2)" in message(CLEAN, test_path="test.csv")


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


def test_limits_are_refused_before_any_fit():
    random = np.random.default_rng(0)
    pd.DataFrame(random.normal(size=(300, 100))).add_prefix("x").assign(y=random.normal(size=300)).to_csv(
        "d.csv", index=False
    )
    file = "data.path=d.csv", "data.target=y"
    assert "grid.degree at 1 or below" in refusal(*file, "families=[polynomial]")
    assert "fold errors, past the limit" in refusal(
        *file, "families=[ridge]", "families.ridge.grid.alpha=1..100", "cv=loo", "features=backward"
    )
    assert "past the limit of 10,000" in refusal("families=[ridge]", "families.ridge.grid.alpha=1..999999999999")
    write("wide.svm", "".join(f"{i}.5 {i + 1}:1 200000:1\n" for i in range(2000)))
    assert "dense matrix" in refusal("data.path=wide.svm", "families=[lwr]")


def numbered(template, values=range(1, 21)):
    return lines("a,y", *(f'"{template.format(value)}",{row}.5' for row, value in enumerate(values)))


@pytest.mark.parametrize(
    "template", ["${}.5", "-${}", "USD 2,{}00", "'0.{}", "[0.{}]", "np.float64(0.{})", "4:{:02}", "{} kg"]
)
def test_wrapped_numbers_never_become_categories(template):
    assert "unit or other marks" in message(numbered(template, [*range(1, 21)] * 2))


def test_few_amounts_placeholders_and_real_codes():
    assert "unit or other marks" in message(numbered("{}%", [5, 10, 15, 20] * 3))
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


@pytest.mark.parametrize("spelling", ["%m.%Y", "%d%m%Y", "%y/%m/%d", "%y-%m-%d"])
def test_dates_that_would_sort_wrongly_ask_for_a_format(spelling):
    days = pd.date_range("2020-01-18", periods=30, freq="35D" if "d" not in spelling else "24D")
    days = days[days.day <= 28]
    content = pd.DataFrame({"when": days.strftime(spelling), "x": 1, "y": np.arange(len(days)) + 0.5})[::-1].to_csv(
        index=False
    )
    assert "data.date_format" in message(content, time="when")
    assert (np.diff(read(time="when", date_format=spelling).rows.y) == 1).all()


def test_new_rows_without_a_header_keep_their_places():
    dataset = read(lines(*(f"{i}.5,{i % 3},{i * i}" for i in range(9))), header=False, target="c0")
    spec = DataSpec(header=False)
    for content in ("9,1,2\n", ",1,2\n", "1,2\n"):
        assert load_like(write("new.csv", content), spec, dataset.schema, ["c1", "c2"]).to_numpy().tolist() == [[1, 2]]
    with pytest.raises(SelectionError, match="4 columns and no header"):
        load_like(write("new.csv", "0,9,1,2\n"), spec, dataset.schema, ["c1"])


def test_the_first_files_decimal_mark_binds_only_files_saved_alike():
    schema = read(SAME["decimal commas"]).schema
    for content, size in (("size,kind\n12.125,tea\n", 12.125), ("size;kind\n12.125;tea\n", 12125)):
        assert load_like(write("new.csv", content), DataSpec(), schema, ["size"])["size"][0] == size


def test_formats_that_say_more_than_their_cells():
    frame = pd.DataFrame({"g": list("aaabbb"), "b": range(6), "y": np.arange(6) + 0.25})
    frame.set_index(["g", "b"]).to_excel("merged.xlsx")
    assert read(name="merged.xlsx").rows.X["g"].tolist() == list("aaabbb")
    assert read(frame.assign(b=pd.Categorical([1, 2, 3] * 2)).to_parquet()).schema.kinds["b"] == "category"
    assert read("# a b y\n1 2 0.5\n2 1 1.5\n3 5 2.5\n").features == ["a", "b"]


def test_a_label_that_reads_as_missing_can_be_kept():
    assert set(read(lines("a,y", *(f"{i},{'NA' if i % 2 else 'EU'}" for i in range(8))), default_na=False).rows.y) == {
        "NA",
        "EU",
    }


def test_the_training_file_is_no_test_file():
    assert "the same file" in message(CLEAN, test_path="d.csv")
