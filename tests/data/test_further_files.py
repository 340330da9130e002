"""Test files and new rows are read as the training file was."""

import pytest
from helpers import write
from reading import CLEAN, SAME, lines, message, read

from selection import SelectionError
from selection.data.load import load_like
from selection.data.spec import DataSpec


def test_a_further_file_is_read_as_the_first(caplog):
    write("test.csv", lines("Y;extra;KIND;size", "1,5;0;Tea;2,5"))
    test = read(CLEAN, test_path="test.csv").test
    assert test.X.to_numpy().tolist() == [[2.5, "tea"]] and "extra" in caplog.text
    write("test.csv", lines("y,kind", "1,tea"))
    assert "lacks the column 'size'" in message(CLEAN, test_path="test.csv")
    write("test.csv", lines("y,kind,size", "1,tea,big"))
    assert "'big' (row 2)" in message(CLEAN, test_path="test.csv")


def test_new_rows_without_a_header_keep_their_places():
    dataset = read(lines(*(f"{i}.5,{i % 3},{i * i}" for i in range(9))), header=False, target="c0")
    spec = DataSpec(header=False)
    for content in ("9,1,2\n", ",1,2\n", "1,2\n"):
        assert load_like(write("new.csv", content), spec, dataset.schema, ["c1", "c2"], [])[0].to_numpy().tolist() == [
            [1, 2]
        ]
    with pytest.raises(SelectionError, match="4 columns and no header"):
        load_like(write("new.csv", "0,9,1,2\n"), spec, dataset.schema, ["c1"], [])


def test_the_first_files_decimal_mark_binds_only_files_saved_alike():
    schema = read(SAME["decimal commas"]).schema
    for content, size in (("size,kind\n12.125,tea\n", 12.125), ("size;kind\n12.125;tea\n", 12125)):
        assert load_like(write("new.csv", content), DataSpec(), schema, ["size"], [])[0]["size"][0] == size


def test_the_training_file_is_no_test_file():
    assert "the same file" in message(CLEAN, test_path="d.csv")
