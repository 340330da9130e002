"""Files as people save them give the clean file's values, or a message that names the cause."""

import gzip

import pandas as pd
import pytest
from reading import CLEAN, FRAME, HEADER, ROWS, SAME, assert_clean, lines, message, read


@pytest.mark.parametrize("form", SAME)
def test_the_same_values_as_the_clean_file(form):
    assert_clean(read(SAME[form], name="dé (1).TXT"))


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
        (lines("a,y", *(f"{i}.5 {'mc'[i % 2]}m,{i}" for i in range(20))), ["'0.5 mm' (row 2), '1.5 cm'", "unit"]),
        (lines(*ROWS), ["no column 'y'", "data.header=false"]),
        (CLEAN.replace("size", "Y").replace(",y", ",Y "), ["more than one column"]),
        (lines("a,y", "1,cat", "2,Cat", "3,dog", "4,dog"), ["'Cat' and 'cat'", "case"]),
        (lines("a,y", "1,cat", "2,cat"), ["only one value"]),
        (lines(HEADER), ["no rows"]),
        ("", ["empty"]),
        (bytes(range(256)), ["not text"]),
        (b"PK\x03\x04 broken", ["workbook"]),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], ["gzip"]),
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
