"""What Polars, pandas, Weka, SPSS, SAS, Stata and spreadsheets write, where the library that reads it needs help."""

import struct

import numpy as np
import pandas as pd
import pyarrow as pa
import pyreadstat
import pytest
from helpers import write
from pyarrow import feather
from reading import ARFF_HEAD, FRAME, KIND, Y, assert_clean, lines, message, read, saved, zipped

from selection.data.load import load, load_like
from selection.data.parsing.reader import Precedent, Schema
from selection.data.spec import DataSpec


def replayed(kinds, **keys):
    """The rows that a replay reads, of a run of format 2 whose features had these kinds."""
    precedent = Precedent(list(kinds), {}, kinds | {"y": "number"}, {}, old_rules=True)
    return load(DataSpec(path="d.csv", target="y", **keys), 0, precedent=precedent)


def test_categories_as_polars_writes_them():
    codes = pa.array([kind == "tea" for kind in KIND]).cast(pa.uint32())
    kinds = pa.DictionaryArray.from_arrays(codes, pa.array(["café", "tea"], pa.string_view()))
    feather.write_feather(pa.table({"size": FRAME["size"], "kind": kinds, "y": Y}), "d.csv")
    assert_clean(read())


@pytest.mark.parametrize("right", [True, False])
def test_the_intervals_of_pandas_cut_are_its_own_labels(right):
    frame = FRAME.assign(band=pd.cut(FRAME["size"], [-5, 1.5, 2000], right=right))
    expected = read(frame.to_csv(index=False)).rows.X
    for content in (saved(frame.to_feather), frame.astype({"band": "interval"}).to_parquet()):
        pd.testing.assert_frame_equal(read(content).rows.X, expected)
    assert pd.read_parquet("d.csv")["band"].dtype == "interval"  # pandas still has its type


@pytest.mark.parametrize(
    ("writer", "display"), [("write_sav", "TIME11.2"), ("write_sav", "DTIME11"), ("write_xport", "TIME8.")]
)
def test_durations_keep_their_whole_days(writer, display):
    hours = [0.5, 26, np.nan, 100.25, -1.5, 2, 3, 4]
    frame = pd.DataFrame({"stay": np.multiply(hours, 3600), "y": Y})
    getattr(pyreadstat, writer)(frame, "d.csv", variable_format={"stay": display})
    np.testing.assert_array_equal(read().rows.X["stay"], hours)
    assert replayed({"stay": "category"}).rows.X["stay"][1] == "02:00:00.000000"


@pytest.mark.parametrize(
    ("display", "counts", "first"),
    [
        ("%tdDD/NN/CCYY", 21915, "2020-01-01"),
        ("%-tdMon_dd", -1, "1959-12-31"),
        ("%tcCCYY-NN-DD_HH:MM", 21915 * 86_400_000 + 5_400_000, "2020-01-01 01:30"),
        ("%tm", 721, "2020-02-01"),
        ("%tqCCYY!qq", 241, "2020-04-01"),
    ],
)
def test_stata_dates_in_any_display_format(display, counts, first):
    stored = counts + np.array([0, 7, np.nan, 3, 2, 9, 4, 5])
    pyreadstat.write_dta(FRAME.assign(day=stored), "d.csv", variable_format={"day": display})
    assert read().left_out == {"day": "dates"}
    days = read(columns=["day"]).rows.X["day"]
    assert days[0] == pd.Timestamp(first, tz="UTC") and days.isna().sum() == 1

    # A model or a run that took them for numbers still gets those.
    np.testing.assert_array_equal(replayed({"day": "number"}).rows.X["day"], stored)
    np.testing.assert_array_equal(
        load_like("d.csv", DataSpec(), Schema({"day": "number"}), ["day"], [])[0]["day"], stored
    )


def test_numbers_that_are_labelled_with_themselves(caplog):
    frame = pd.DataFrame({"age": [31.0, 45, 52, 45] * 2, "trust": [1.0, 2, 3, 3] * 2, "y": Y})
    labels = {"age": {31: "31", 45: "45.0", 52: "052"}, "trust": {1: "none", 2: "2", 3: "full"}}
    pyreadstat.write_sav(frame, "d.csv", variable_value_labels=labels)
    assert read().rows.X.to_dict("list") == frame[["age", "trust"]].to_dict("list")
    assert "1 ('none') in 'trust'" in caplog.text and "'age'" not in caplog.text
    assert replayed({"age": "category"}).schema.levels["age"] == ["31", "45.0", "052"]


SITES = ["north", None, None, "south", None, "east"]  # merged over the blanks


def ods():
    def text(value, height=1):
        marks = f'table:number-rows-spanned="{height}" office:value-type="string"'
        return f"<table:table-cell {marks}><text:p>{value}</text:p></table:table-cell>"

    def row(cells, repeats=1):
        margin = '<table:table-cell table:number-columns-repeated="2"/>'
        return f'<table:table-row table:number-rows-repeated="{repeats}">{margin}{cells}</table:table-row>'

    rows = row("", repeats=3) + row(text("site") + text("y"))
    for site, height, y in zip(SITES, [3, 0, 0, 2, 0, 1], Y, strict=False):
        rows += row((text(site, height) if site else "<table:covered-table-cell/>") + text(y))
    spaces = (
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for name in ("office", "table", "text")
    )
    table = f'<office:spreadsheet><table:table table:name="data">{rows}</table:table></office:spreadsheet>'
    document = (
        f"<office:document-content {' '.join(spaces)}><office:body>{table}</office:body></office:document-content>"
    )
    kind = "application/vnd.oasis.opendocument.spreadsheet"
    return zipped({"mimetype": kind, "META-INF/manifest.xml": "<manifest/>", "content.xml": document})


def xlsb():
    def record(kind, body=b""):
        return bytes([kind] if kind < 128 else [kind % 128 + 128, kind // 128]) + bytes([len(body)]) + body

    def text(value):
        return struct.pack("<I", len(value)) + value.encode("utf-16-le")

    cells = b""
    for row, pair in enumerate([("site", "y"), *zip(SITES, Y, strict=False)]):
        cells += record(0, struct.pack("<I21x", row))
        for column, cell in enumerate(pair):
            if cell is not None:
                kind, value = (6, text(cell)) if isinstance(cell, str) else (5, struct.pack("<d", cell))
                cells += record(kind, struct.pack("<I4x", column) + value)
    merged = b"".join(record(176, struct.pack("<4I", top, bottom, 0, 0)) for top, bottom in ((1, 3), (4, 5)))
    sheet = record(129) + record(148, struct.pack("<4I", 0, 6, 0, 1)) + record(145) + cells + record(146)
    sheet += record(177, struct.pack("<I", 2)) + merged + record(178) + record(130)
    book = record(131) + record(156, struct.pack("<2I", 0, 1) + text("rId1") + text("data")) + record(144) + record(132)
    links = '<Relationships><Relationship Id="rId1" Type="x/worksheet" Target="worksheets/sheet1.bin"/></Relationships>'
    return zipped({"xl/workbook.bin": book, "xl/_rels/workbook.bin.rels": links, "xl/worksheets/sheet1.bin": sheet})


@pytest.mark.parametrize("content", [ods, xlsb])
def test_a_cell_that_is_merged_down_holds_for_each_row(content):
    assert read(content()).rows.X["site"].tolist() == pd.Series(SITES).ffill().tolist()


def test_a_replay_reads_as_its_run_did():
    write("d.csv", ods())
    assert replayed({"site": "category"}).rows.X["site"].isna().sum() == 3
    write("d.csv", FRAME.assign(flag=[True, False] * 4).to_csv(index=False))
    write("test.csv", lines("flag,y", "1,2", "0,3"))
    assert replayed({"flag": "category"}, test_path="test.csv").test.X["flag"].tolist() == ["1", "0"]


@pytest.mark.parametrize(
    "row",
    [
        "{}\t{}\t{}",
        "  {}  '{}' ,\t{}  % measured, 'twice'",
        "{},{},{}, {{1}}",
        "{{0\t{} , 1 {}\t2 {}}} % sparse",
        "{{0 {},1 {},2 {}}},{{1}}",
    ],
)
def test_arff_rows_as_weka_reads_them(row):
    head = ARFF_HEAD.replace("@data", "@DATA % one a line\n  % size, kind, y").replace("café}", "café} % of drink")
    assert_clean(read(head + lines(*(row.format(*cells) for cells in FRAME.astype(object).fillna("?").to_numpy()))))


def test_a_percent_sign_in_an_arff_value_starts_no_comment():
    head = lines("@relation p", "@attribute y real", "@attribute a string", "@data")
    assert read(head + lines("1.5,%a", "2.5, %b % note", "3.5,50%") * 2).schema.levels["a"] == ["%a", "%b", "50%"]


def test_arff_row_weights_are_a_column_for_data_weight(caplog):
    content = ARFF_HEAD + lines("1,tea,2,{0.5}", "", "% none", "2,café,4.5", "{0 3,2 7} {4}", "5,tea,1")
    assert read(content).features == ["size", "kind"] and "data.weight=row_weight" in caplog.text
    assert read(weight="row_weight").rows.weights.tolist() == [0.5, 1, 4, 1]


def test_a_wide_sparse_arff_file(monkeypatch):
    monkeypatch.setattr("selection.base.limits.UNPACKED_BYTES", 10**5)
    head = lines("@relation w", *(f"@attribute w{i} real" for i in range(900)), "@attribute y real", "@data")
    rows = lines(*(f"{{{row} 2, 900 {row}.5}}" for row in range(6)))
    np.testing.assert_array_equal(read(head + rows).rows.X, 2 * np.eye(6, 900))
    assert "past the limit" in message(head + rows * 500)
