"""Text files that are wide, or have long cells, line breaks in cells, or spaces between them."""

import csv
import io

import numpy as np
import pandas as pd
import pytest
from helpers import write
from hypothesis import given
from hypothesis import strategies as st
from reading import CLEAN, FRAME, assert_clean, lines, message, read, saved

from selection import SelectionError
from selection.data.load import load_like
from selection.data.spec import DataSpec

RANDOM = np.random.default_rng(0)
NUMBERS = pd.DataFrame(RANDOM.normal(size=(12, 4)).round(2), columns=list("abcy"))


def test_a_wide_table_below_notes():
    frame = pd.DataFrame(RANDOM.normal(size=(12, 7000))).add_prefix("g").rename(columns={"g3": "y"})
    frame.iloc[9, 5000] = np.nan
    dataset = read(lines(*["a note"] * 30) + frame.to_csv())
    np.testing.assert_array_equal(dataset.rows.X, frame.drop(columns="y"))


@pytest.mark.parametrize("decimal", [".", ","])
def test_columns_that_are_parsed_together_keep_their_own_kinds(decimal):
    frame = pd.DataFrame(RANDOM.normal(size=(12, 40)).round(2)).add_prefix("g")
    frame = frame.assign(g7=["a", "b"] * 6, g20=[*"12121", *"ababcbc"], g21=[1, 20] * 6, y=NUMBERS["y"])
    dataset = read(frame.to_csv(index=False, sep=";", decimal=decimal))
    assert dataset.rows.X.to_dict("list") == frame.drop(columns="y").to_dict("list")


@given(
    notes=st.lists(st.text('ab ,;"\n', max_size=14).map(lambda text: f"x{text}x"), min_size=4, max_size=8),
    place=st.integers(0, 2),
    separator=st.sampled_from(",;\t"),
)
def test_any_text_that_is_well_quoted_comes_back(notes, place, separator):
    frame = NUMBERS[["a", "y"]].head(len(notes))
    frame.insert(place, "note", notes)
    dataset = read(frame.to_csv(index=False, sep=separator), categorical=["note"])
    assert dataset.rows.X["note"].tolist() == [" ".join(note.split()) for note in notes]
    assert dataset.rows.y.tolist() == frame["y"].tolist()


def test_a_line_in_a_cell_may_have_as_many_commas_as_a_row():
    frame = FRAME.assign(address=["Flat 2\nHigh St, Northby, Kent, UK\nN1", "Mill Lane"] * 4)
    assert_clean(read(frame.to_csv(index=False), drop=["address"]))


@pytest.mark.parametrize(
    "rows",
    [
        ['1,",0.5', "2,b,1.5", '3,",2.5'],  # ditto marks
        ['1,"a,0.5', '2,"b",1.5'],
        ['1,"a,0.5', "2,b,1.5"],
    ],
)
@pytest.mark.parametrize("separator", ", ")
def test_a_stray_quote_takes_in_no_rows(rows, separator):
    text = lines("a,kind,y", *["7,c,3.5", "8,d,4.5"] * 3, *rows).replace(",", separator)
    assert "row 8: a quote is opened" in message(text)


def test_a_long_cell():
    before = csv.field_size_limit()
    assert_clean(read(FRAME.assign(text=["line\n" * 40_000, "b"] * 4).to_csv(index=False), drop=["text"]))
    assert csv.field_size_limit() == before


@pytest.mark.parametrize("form", ["{}", "{}x", "x{}", "${}x", "0{}.5.5", "1:{}:", "{} 1 x"])
@pytest.mark.parametrize("replaced", ["size", "2.25", "tea"])
def test_a_cell_of_60_000_digits_is_read_or_refused_in_few_words(form, replaced):
    try:
        assert read(CLEAN.replace(replaced, form.format("7" * 60_000), 1)).rows.y.tolist() == FRAME["y"].tolist()
    except SelectionError as error:
        assert "row 3" in str(error) and len(str(error)) < 500


def test_spaces_without_a_header_or_a_known_name():
    dataset = read(NUMBERS.to_string(index=False, header=False), header=False, target="c3")
    np.testing.assert_array_equal(dataset.rows.X, NUMBERS[["a", "b", "c"]])
    assert "'a', 'b', 'c', 'y'" in message(NUMBERS.to_csv(index=False, sep=" "), target="yy")


@pytest.mark.parametrize("header", ["y  a  b  model", "y a b\tmodel", None])
def test_one_tab_among_spaces(header):
    rows = [f'{row.y}   {row.a}  {row.b}\t"kit {"xy"[row.Index % 2]}"' for row in NUMBERS.itertuples()] * 6
    dataset = read(lines(header, *rows)) if header else read(lines(*rows), header=False, target="c0")
    assert dataset.rows.X.iloc[0].tolist() == [*NUMBERS.loc[0, ["a", "b"]], "kit x"]


def test_spaces_within_cells_separate_nothing():
    dataset = read(lines(*(f"{i} 250\t{i}.5" for i in range(1, 9))), header=False, target="c1")
    assert dataset.rows.X["c0"].tolist() == [i * 1000 + 250 for i in range(1, 9)]
    schema = read(lines(*["New York,1.5", "San Diego,2.5"] * 3), header=False, target="c1").schema
    new = load_like(write("new.csv", "New York\nSan Diego\n"), DataSpec(header=False), schema, ["c0"], [])[0]
    assert new["c0"].tolist() == ["New York", "San Diego"]


@pytest.mark.parametrize("codec", ["utf-16-be", "utf-16-le"])
def test_utf_16_when_named(codec):
    for mark, name in (
        ("\ufeff", "utf-16"),
        ("\ufeff", codec),
        ("", codec),
        ("\ufeff", codec[:-3] + codec[-2:].upper()),
    ):
        assert_clean(read((mark + CLEAN).encode(codec), encoding=name))


@pytest.mark.parametrize("names", [(2001, 2002, 2005), (1100, 1102, 1104, 1106), (9, 8.1, 7, 6.3, 5, 4, 3.5, 2, 1)])
def test_years_and_wavelengths_are_names(names, caplog):
    frame = pd.DataFrame(RANDOM.normal(size=(9, len(names))), columns=list(map(str, names)))
    assert len(read(frame.to_csv(index=False), target=str(names[-1])).rows) == 9
    assert not caplog.text


def test_a_repeated_name_matters_only_where_it_is_used():
    content = pd.concat([FRAME, pd.DataFrame([["p", "q"]] * 8, columns=["flag"] * 2)], axis=1).to_csv(index=False)
    assert_clean(read(content, columns=["size", "kind"]))
    assert_clean(read(content, drop=["flag"]))
    for keys in ({}, {"columns": ["flag"]}, {"group": "flag"}, {"target": "flag"}):
        assert "more than one column named 'flag'" in message(content, **keys)
    assert len(read(CLEAN, test_path=write("test.csv", content)).test) == 8
    write("test.csv", content.replace("flag", "size"))
    assert "more than one column named 'size'" in message(CLEAN, test_path="test.csv")


GENES = FRAME.set_axis([f"GSM{i}" for i in range(8)]).T.rename_axis("gene")


@pytest.mark.parametrize(
    "content",
    [
        GENES.to_csv(),
        GENES.rename_axis(None).to_csv(sep="\t"),
        GENES.to_csv(index_label=False, sep="\t"),  # as R writes it
        lines("!Series_title\tA study", GENES.to_csv(sep="\t") + "!series_matrix_table_end"),
        FRAME[["y", "size", "kind"]].T.to_csv(header=False),  # the target is the first line
        saved(lambda file: GENES.to_excel(file, startcol=1, startrow=1)),
        GENES.astype(str).to_parquet(),
    ],
    ids=["csv", "no corner", "r", "geo", "no sample names", "excel", "parquet"],
)
def test_features_in_rows(content):
    assert_clean(read(content, transpose=True))


def test_a_bare_matrix_with_features_in_rows():
    np.savetxt(text := io.StringIO(), NUMBERS.T)
    dataset = read(text.getvalue(), transpose=True, header=False, target="c3")
    np.testing.assert_array_equal(dataset.rows.X, NUMBERS[["a", "b", "c"]])


def test_a_column_of_descriptions_is_a_row_once_transposed():
    genes = NUMBERS.T
    genes.insert(0, "description", ["kinase", "unknown", "actin", None])
    assert "'data.skip_rows=[2]'" in message(genes.to_csv(), transpose=True)
    np.testing.assert_array_equal(read(transpose=True, skip_rows=[2]).rows.X, NUMBERS[["a", "b", "c"]])


@pytest.mark.parametrize("save", ["to_csv", "to_parquet"])
@pytest.mark.parametrize("place", [3, 250])  # among the rows that may be the header, and below them
def test_features_in_rows_are_told_of_the_key(place, save, caplog):
    genes = pd.DataFrame(np.arange(900).reshape(300, 3) / 7, columns=list("pqr")).add_prefix("gene", axis=0)
    content = getattr(genes.rename(index={f"gene{place}": "y"}), save)()
    assert "data.transpose=true" in message(content) + caplog.text


@pytest.mark.parametrize("separator", [" ", ",", "\t"])
def test_the_row_names_of_a_table_that_was_sorted_in_r(separator):
    frame = FRAME.set_axis(list("37158246"))
    assert_clean(read(frame.to_csv(sep=separator, index_label=False, quoting=csv.QUOTE_NONNUMERIC, na_rep="NA")))


def test_the_headers_of_joined_files_are_settled_by_skipping_them():
    assert message(NUMBERS.to_csv(index=False) * 2).endswith(f"'data.skip_rows=[{len(NUMBERS) + 2}]'")
