"""Formats that store their columns' types keep them, and one that is not read is named."""

import datetime
import decimal
import gzip
import json
import pickle
import shutil
import sqlite3
import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyreadstat
import pytest
from helpers import write
from pyarrow import feather, parquet
from reading import CLEAN, FRAME, SAME, Y, assert_clean, lines, message, read, saved, workbook, zipped
from scipy import io as scipy_io

from selection.data.load import load, load_like
from selection.data.parsing.reader import Precedent
from selection.data.spec import DataSpec

ZIPS = ["01067", "10115", "01067", "80331"] * 2
WRITERS = {
    "parquet": lambda frame: frame.to_parquet("d.csv"),
    "feather": lambda frame: frame.to_feather("d.csv"),
    "jsonl": lambda frame: frame.to_json("d.csv", orient="records", lines=True),
    "dta": lambda frame: frame.to_stata("d.csv", write_index=False, version=118),
    "sav": lambda frame: pyreadstat.write_sav(frame, "d.csv"),
    "zsav": lambda frame: pyreadstat.write_sav(frame, "d.csv", compress=True),
    "por": lambda frame: pyreadstat.write_por(frame, "d.csv"),
    "xpt": lambda frame: pyreadstat.write_xport(frame, "d.csv", file_format_version=5),
}


@pytest.mark.parametrize("writer", WRITERS)
def test_text_stays_text_and_numbers_stay_numbers(writer, caplog):
    WRITERS[writer](pd.DataFrame({"ZIP": ZIPS, "GRADE": list("12121233"), "SIZE": FRAME["size"], "Y": Y}))
    dataset = read()
    assert dataset.rows.X["ZIP"].tolist() == ZIPS and dataset.schema.kinds["GRADE"] == "category"
    np.testing.assert_allclose(dataset.rows.X["SIZE"], FRAME["size"], rtol=1e-12)
    assert "'ZIP', 'GRADE' are stored as text" in caplog.text
    cut = Path("d.csv").read_bytes()[:150]
    assert "d.csv" in message(cut)


def test_measurements_that_are_stored_as_text_are_numbers():
    frame = pd.DataFrame(
        {"size": FRAME["size"].astype(str), "change": ["-1", "2"] * 4, "case": list("13572468"), "y": Y}
    )
    dataset = read(frame.to_parquet())
    assert dataset.schema.kinds == dict.fromkeys(["y", "size", "change"], "number")
    assert dataset.left_out == {"case": "different in every row"}
    all_text = pd.DataFrame({"zip": ZIPS, "age": ["31", "45"] * 4, "y": list(map(str, Y))})
    assert read(all_text.to_parquet()).schema.kinds == {"y": "number", "zip": "category", "age": "number"}


def test_a_target_of_digits_in_text_is_classes_unless_regression_is_asked():
    content = FRAME.assign(y=list("12121233")).to_parquet()
    assert read(content).rows.y.tolist() == list("12121233")
    assert read(content, task="regression").rows.y.tolist() == [1, 2, 1, 2, 1, 2, 3, 3]


def test_each_type_of_a_data_frame():
    columns = {
        "category": pd.Categorical([10, 20] * 4),
        "category of text": pd.Categorical(["1.5", "2.5"] * 4),
        "flag": [True, False] * 4,
        "nullable flag": pd.array([True, None, False, True] * 2),
        "text": pd.array(["a", None, "b", "a"] * 2, "string"),
    }
    numbers = {
        "nullable": pd.array([1, None, 5, 2] * 2, "Int8"),
        "single": np.float32([0.1, 0.7] * 4),
        "half": np.float16([0.5, 2] * 4),
        "decimal": [decimal.Decimal("1.25"), decimal.Decimal("7.50")] * 4,
    }
    others = {"when": pd.date_range("2024-01-01", periods=8, tz="UTC"), "nothing": None, "y": Y}
    dataset = read(pd.DataFrame(columns | numbers | others).to_parquet())
    assert dataset.schema.kinds == dict.fromkeys(columns, "category") | dict.fromkeys([*numbers, "y"], "number")
    assert dataset.left_out == {"when": "dates", "nothing": "empty"}
    np.testing.assert_array_equal(dataset.rows.X[list(numbers)], pd.DataFrame(numbers).astype(float))


def test_a_saved_index_can_be_named():
    content = FRAME.assign(site=list("aabbccdd"), visit=[1, 2] * 4).set_index(["site", "visit"]).to_parquet()
    assert read(content).left_out == {"site": "a row index", "visit": "a row index"}
    dataset = read(content, group="site", columns=["visit", "size"])
    assert dataset.features == ["visit", "size"] and dataset.rows.groups.tolist() == list("aabbccdd")


@pytest.mark.parametrize("kind", [pa.binary(), pa.large_binary(), pa.binary(2), pa.list_(pa.uint8())])
def test_a_column_of_bytes_or_lists_can_be_dropped(kind):
    cell = [255, 0] if pa.types.is_list(kind) else b"\xff\x00"
    parquet.write_table(pa.Table.from_pandas(FRAME).append_column("image", pa.array([cell] * 8, kind)), "d.csv")
    assert "column 'image' holds" in message(None) and "data.drop" in message(None)
    assert_clean(read(drop=["image"]))


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.filterwarnings("ignore:Feather V1")
def test_both_versions_of_feather(version):
    feather.write_feather(FRAME.astype({"kind": object}), "d.csv", version=version)
    assert_clean(read())


def test_labels_of_stata():
    frame = pd.DataFrame(
        {"sex": np.int8([1, 2] * 4), "age": np.int8([30, 41, 99, 52] * 2), "y": np.int8([1, 1, 2, 3] * 2)}
    )
    labels = {"sex": {1: "male", 2: "female"}, "age": {99: "refused"}, "y": {1: "low", 2: "fair", 3: "high"}}
    frame.to_stata("d.csv", write_index=False, value_labels=labels)
    dataset = read(na_values=["99"])
    assert dataset.rows.X["sex"].tolist() == ["male", "female"] * 4
    assert dataset.rows.y.tolist() == ["low", "low", "fair", "high"] * 2
    np.testing.assert_array_equal(dataset.rows.X["age"], [30, 41, np.nan, 52] * 2)
    assert read(task="regression").rows.y.tolist() == frame["y"].tolist()
    assert read(categorical=["age"]).schema.levels["age"] == ["30", "41", "refused", "52"]

    # A new file is read by the first one's kinds, whichever of its own values have labels.
    frame.iloc[[2]].to_stata("new.dta", write_index=False, value_labels=labels)
    assert load_like("new.dta", DataSpec(), dataset.schema, ["sex", "age"], [])[0].to_numpy().tolist() == [["male", 99]]


def test_labels_missing_codes_and_dates_of_spss(caplog):
    days = [datetime.date(2024, 1, 9 - day) for day in range(1, 9)]
    frame = pd.DataFrame({"smokes": [0.0, 1, 9, 1] * 2, "hours": [3.0, 5, 97, 8] * 2, "day": days, "y": Y})
    labels = {"smokes": {0: "no", 1: "yes", 9: "not asked"}, "hours": {97: "varies"}}
    pyreadstat.write_sav(frame, "d.csv", variable_value_labels=labels, missing_ranges={"smokes": [9]})
    dataset = read(time="day")
    assert dataset.rows.y.tolist() == Y[::-1]
    assert dataset.schema.levels["smokes"] == ["no", "yes"] and dataset.rows.X["smokes"].isna().sum() == 2
    assert "97 ('varies') in 'hours'" in caplog.text


def test_arff_as_weka_writes_it():
    head = lines(
        "% a comment",
        "@RELATION 'a name'",
        "@ATTRIBUTE\t'petal size'\tINTEGER [0,10] % in cm",
        "@attribute code{1, 2, 'no idea'}",
        '@attribute day date "yyyy-MM-dd"',
        "@attribute y real",
        "@data",
    )
    dataset = read(
        head + lines("1.5,2,2024-01-03,1", "?, 'no idea',2024-01-02,2.5", "% note", "{2 2024-01-01, 3 4}") * 2
    )
    assert dataset.rows.X["code"].tolist() == ["2", "no idea", "1"] * 2 and dataset.left_out == {"day": "dates"}
    np.testing.assert_array_equal(dataset.rows.X["petal size"], [1.5, np.nan, 0] * 2)
    assert "line 9" in message(head + lines("1,2,2024-01-03,1", "1,50%,2024-01-03,1"))
    assert "no rows" in message(head)
    assert "'code{v0," in message(head.replace("1, 2, 'no idea'", ",".join(f"v{i}" for i in range(60)) + ",no idea"))


def test_json_lines_with_missing_values_and_mixed_values():
    rows = [{"a": 1, "y": 0.5}, {"y": 1.5, "a": "NA", "tags": ["x"]}, {"a": 2.125, "y": 2.5}, {"y": 3.5}]
    text = lines(*map(json.dumps, rows[:2]), "", *map(json.dumps, rows[2:]))
    assert "'tags' holds lists" in message(text)
    dataset = read(drop=["tags"])
    np.testing.assert_array_equal(dataset.rows.X["a"], [1, np.nan, 2.125, np.nan])
    assert dataset.rows.numbers.tolist() == [1, 2, 4, 5]
    assert "row 6 is not valid JSON" in message(text + '{"a": ')
    assert "row 1 is not valid JSON" in message("# exported today\n" + text)


def test_a_folder_of_parts():
    Path("d").mkdir()
    for part, row in zip([0, 1, 2, 9, 10, 11, 20, 100], range(8), strict=True):
        FRAME.iloc[[row]].to_parquet(f"d/part.{part}.parquet", index=False)
    write("d/_SUCCESS", "")
    dataset = read(name="d")
    assert_clean(dataset)
    assert read(name=str(shutil.copytree("d", "moved"))).hashes == dataset.hashes

    FRAME.iloc[[0]].to_parquet("d/part.100.parquet", index=False)
    assert read(name="d").hashes != dataset.hashes
    FRAME.drop(columns="size").to_parquet("d/part.100.parquet")
    assert "part.100.parquet has the column 'size'" in message(None, name="d")
    write("d/part.100.parquet", "")
    assert "d/part.100.parquet is a damaged Parquet file" in message(None, name="d")
    assert "a folder without Parquet parts" in message(None, name=".")


def test_folders_named_for_a_value_are_a_column():
    frame = FRAME.assign(zip=[*ZIPS[:-1], "a/b c"])
    frame.to_parquet("d", partition_cols=["zip"])
    rows = read(name="d").rows
    assert rows.X["zip"][rows.y.argsort()].tolist() == frame["zip"].tolist()


@pytest.mark.parametrize("state", ["hidden", "veryHidden"])
def test_a_visible_sheet_comes_before_a_hidden_one(state, caplog):
    old, new = ([["a", "y"], *([i * i, i + start] for i in range(4))] for start in (0.5, 10.5))
    assert read(workbook(**{state: old, "shown": new})).rows.y[0] == 10.5
    assert read(sheet=state).rows.y[0] == 0.5
    assert read(workbook(**{"shown": [["notes"]], state: old})).rows.y[0] == 0.5
    assert f"the hidden sheet '{state}'" in caplog.text


def test_a_decimal_comma_is_for_the_text_in_a_workbook_and_not_for_its_numbers():
    rows = [["typed", "mixed", "y"], [1.234, "1.234", 0.5], [2.5, "2,5", 1.5], [3, 1.234, 2.75]]
    dataset = read(workbook(shown=rows), decimal="comma")
    assert dataset.rows.X.to_dict("list") == {"typed": [1.234, 2.5, 3], "mixed": [1234, 2.5, 1.234]}


def tarred(file):
    with tarfile.open(fileobj=file, mode="w:gz") as archive:
        archive.add(write("inner.csv", CLEAN))


def database(file):
    connection = sqlite3.connect(":memory:")
    FRAME.to_sql("d", connection)
    file.write(connection.serialize())
    connection.close()


@pytest.mark.parametrize(
    ("save", "name"),
    [
        (lambda file: np.save(file, Y), "a NumPy array"),
        (lambda file: np.savez(file, y=Y), "a NumPy array"),
        (lambda file: pickle.dump(FRAME, file), "a Python pickle"),
        (lambda file: scipy_io.savemat(file, {"y": Y}), "a MATLAB file"),
        (lambda file: file.write(FRAME.to_json().encode()), "a JSON document"),
        (lambda file: file.write(FRAME.to_json(orient="records").encode()), "a JSON document"),
        (lambda file: file.write(FRAME.to_json(orient="split", indent=2).encode()), "a JSON document"),
        (lambda file: file.write(FRAME.to_html().encode()), "an HTML page"),
        (lambda file: file.write(pa.compress(CLEAN.encode(), "zstd")), "Zstandard"),
        (lambda file: file.write(gzip.compress(b"X\n\0\0\0\x03\0\x04")), "an R data file"),
        (lambda file: file.write(b"\x89HDF\r\n\x1a\n"), "an HDF5 file"),
        (tarred, "a tar archive"),
        (database, "an SQLite database"),
    ],
)
def test_a_format_that_is_not_read_is_named(save, name):
    assert f"{name}, a format that is not read" in message(saved(save))


@pytest.mark.parametrize("name", ["PAR1", "FEA1", "ORCID", "BZh9", "CDF", "X", "[mm]", "{a}", "%", "<5"])
def test_a_column_name_is_no_signature(name):
    assert read(CLEAN.replace("size", name)).features == [name, "kind"]


def test_an_archive_must_hold_one_table():
    assert "holds 'a.csv', 'b.csv'" in message(zipped({"a.csv": CLEAN, "b.csv": CLEAN}))
    for form in ("bzip2", "xz", "zip"):
        assert f"damaged {form}" in message(SAME[form][:-9])


@pytest.mark.parametrize("writer", ["parquet", "jsonl", "dta"])
def test_rows_can_be_skipped(writer):
    total = pd.DataFrame({"size": [FRAME["size"].sum()], "kind": ["Total"], "y": [sum(Y)]})
    WRITERS[writer](pd.concat([FRAME, total], ignore_index=True))
    assert "'data.skip_rows=[9]'" in message(None)
    assert_clean(read(skip_rows=[9]))
    assert "leaves no row" in message(None, skip_rows=list(range(1, 10)))


def test_a_replay_skips_the_rows_that_its_run_did():
    kinds = pa.array(FRAME["kind"].tolist(), pa.string_view())  # as Polars writes text
    feather.write_feather(pa.table({"kind": kinds, "y": Y}), "d.csv")
    run = read(skip_rows=[3])
    assert run.rows.y.tolist() == Y[:2] + Y[3:]
    spec = DataSpec(path="d.csv", target="y", skip_rows=[3])
    for guessed, rows in ((run.guessed, 7), ({}, 8)):
        assert len(load(spec, 0, precedent=Precedent(run.features, {}, run.schema.kinds, guessed)).rows) == rows


@pytest.mark.parametrize("unit", ["s", "ms", "ns"])
def test_durations_are_in_the_unit_of_the_first_file(unit, caplog):
    waits = pd.to_timedelta([5, 1, 7, 2] * 2, unit="s")
    dataset = read(FRAME.assign(wait=waits.as_unit("ms")).to_parquet())
    assert "'wait' in milliseconds" in caplog.text
    pd.DataFrame({"wait": waits.as_unit(unit)}).to_parquet("new.parquet")
    new = load_like("new.parquet", DataSpec(), dataset.schema, ["wait"], [])[0]
    np.testing.assert_allclose([dataset.rows.X["wait"], new["wait"]], [[5000, 1000, 7000, 2000] * 2] * 2)


def test_an_index_of_even_steps_can_be_named():
    frame = FRAME.set_axis(pd.RangeIndex(2008, 2000, -1, name="year"))
    for content in (frame.to_parquet(), saved(frame.to_feather)):
        assert read(content).left_out == {"year": "a row index"}
        assert read(time="year").rows.y.tolist() == Y[::-1]
    assert_clean(read(frame.rename_axis("size").to_parquet()))
