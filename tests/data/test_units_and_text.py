"""Numbers with a unit and times are numbers, slips stop a run, and columns of many different words are text."""

import numpy as np
import pandas as pd
import pytest
from helpers import write
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from reading import lines, message, numbered, read, saved

from selection import SelectionError
from selection.data.load import load_like
from selection.data.parsing.times import in_hours
from selection.data.parsing.units import find_amounts
from selection.data.spec import DataSpec


def column(cells):
    return numbered("{}", [cell.replace('"', '""') for cell in cells])


def new_rows(schema, *cells):
    return load_like(write("new.csv", column(cells)), DataSpec(), schema, ["a"], [])[0]["a"].tolist()


@pytest.mark.parametrize(
    ("cells", "numbers", "unit"),
    [
        (["4GB", "8GB", "16GB", "64GB"], [4, 8, 16, 64], "GB"),
        (["74,5 PS", "1.200 PS", "88 PS", "0"], [74.5, 1200, 88, 0], "PS"),
        (["1 day", "2 days", "30 Days", "7 days"], [1, 2, 30, 7], "day"),
        (["−3.5 °C", "12°C", "+4 °c", "0.25 °C"], [-3.5, 12, 4, 0.25], "°C"),
        (["1,200 Sq. Ft.", "950 sq. ft", "80.5 sq. ft", "7 sq. ft"], [1200, 950, 80.5, 7], "Sq. Ft."),
        (["45 m²", "61 m2", "7.5 m²", "1e3 m²"], [45, 61, 7.5, 1000], "m2"),
        (["5 mg/dL", "6 mg/dl", "7 mg/dL", "8 mg/dL"], [5, 6, 7, 8], "mg/dL"),
        (["Rs. 500", "Rs 20", "75", "Rs. 1,250.50"], [500, 20, 75, 1250.5], "Rs."),
        (['13.3"', '15.6"', '17"', '14"'], [13.3, 15.6, 17, 14], '"'),
        (["6:30 PM", "12:15 am", "9 a.m.", "12:45 pm"], [18.5, 0.25, 9, 12.75], "hours (6:30 PM is 18.5)"),
        (["₹1,50,000", "₹12,34,567.5", "₹9,000", "₹5"], [150000, 1234567.5, 9000, 5], "₹"),
        (["7.3 l/100km", "8 l/100km", "9 L/100km", "11 l/100km"], [7.3, 8, 9, 11], "l/100km"),
        (["02:30:00", "26:00:00", "0:00:36", "-1:30:00"], [2.5, 26, 0.01, -1.5], "hours"),
        (["1 hr 30 mins", "8,784h", "45m", "2h15"], [1.5, 8784, 0.75, 2.25], "hours"),
        (["PT1H30M", "P1DT2H", "PT36S", "P2D"], [1.5, 26, 0.01, 48], "hours"),
        (["1:12.0", "0:36.0", "30:00.0", "6:00.00"], [0.02, 0.01, 0.5, 0.1], "hours"),
    ],
)
@pytest.mark.parametrize("repeats", [1, 60])
def test_a_number_with_one_unit_is_a_number(cells, numbers, unit, repeats, caplog):
    assert read(column(cells * repeats)).rows.X["a"][:4].tolist() == approx(numbers)
    assert f"'a' in {unit}" in caplog.text


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.timedeltas(pd.Timedelta(days=-400).to_pytimedelta(), pd.Timedelta(days=400).to_pytimedelta()))
def test_lengths_of_time_as_python_and_pandas_write_them(length):
    hours = length.total_seconds() / 3600
    assert in_hours([str(length), str(pd.Timedelta(length))]) == approx([hours, hours], abs=1e-9)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.floats(-1e9, 1e9), st.sampled_from(["kg", " km/h", "°", " miles per hour", "E", " eV", "%"]))
def test_a_unit_leaves_its_number_as_it_is(number, unit):
    amounts = find_amounts([f"{number!r}{unit}"])
    assert (float(amounts.texts[0]), amounts.unit) == (number, unit.strip())


def test_times_in_a_workbook_and_in_parquet():
    lengths = pd.to_timedelta([30, 1560, 90, 15] * 2, unit="min")
    frame = pd.DataFrame({"at": (pd.Timestamp(0) + lengths).time, "y": np.arange(8) / 3})
    for content in (frame.to_parquet(), saved(frame.to_excel)):
        assert read(content).rows.X["at"][:4].tolist() == [0.5, 2, 1.5, 0.25]


@pytest.mark.parametrize(
    ("odd", "usual", "words"),
    [
        ("{} km/kg", "{}.5 kmpl", "'0 km/kg' (row 2), '1.5 kmpl' (row 3)"),
        ("{} mW", "{} MW", "more than one unit"),
        ("{} Mb", "{} MB", "more than one unit"),
        ("{} mM", "{} mm", "more than one unit"),
        ("{} Mbps", "{} MBps", "more than one unit"),
        ("{} min", "{} h", "more than one unit"),
        ("{}.5", "{}k", "more than one unit"),
        ("{}.5 kg", "{}.5", "holds numbers, but also '0.5 kg'"),
        ("<{}", "{}", "holds numbers, but also '<0'"),
        ("{},5", "{}.5", "holds numbers, but also '0,5'"),
        ("59:{:02}", "1:{:02}:30", "'59:00' could be hours or minutes"),
        ("14{:02}", "14:{:02}", "holds times, but also '1400'"),
    ],
)
def test_mixed_units_are_refused(odd, usual, words):
    assert words in message(column([(usual if row % 4 else odd).format(row) for row in range(40)]))


def test_measurements_in_many_units_are_not_taken_for_names():
    assert "more than one unit" in message(column([f"{i}.5 {['kg', 'g', 'lb', 'oz'][i % 4]}" for i in range(40)]))


@pytest.mark.parametrize(("template", "last"), [("{}.5 bhp", 29.5), ("7:{:02}", 7 + 29 / 60)])
def test_a_slip_among_amounts_is_named(template, last):
    content = column(["null bhp", *map(template.format, range(30))])
    assert "but also 'null bhp' (row 2)" in message(content)
    assert read(na_values=["null bhp"]).rows.X["a"][30] == approx(last)


@pytest.mark.parametrize(
    "cells",
    [
        ["5 mg", "10 mg", "20 mg"],
        ["08:00", "12:00", "18:00"],
        ["5 mg", "10 mg", "20 mg", "40 mg", "placebo"],
        ["< 1 year", "1 year", *(f"{years} years" for years in range(2, 10)), "10+ years"],
        ["1st", "2nd", "3rd", *(f"{place}th" for place in range(4, 14))],
        ["1A", "1B", "2A", "2B"],
        [f"{row}{seat}" for row in range(1, 5) for seat in "ABCDEF"],
        [f"{number} Mill Lane" for number in range(20)],
        [f"{letter}{number}.1" for letter in "CDEF" for number in range(10, 15)],
        [f"{name} {version}.0" for name in ("Ant", "Bee", "Cat", "Dog") for version in range(5)],
        [f"10.0.{number}.1" for number in range(20)],
    ],
    ids=lambda cells: cells[-1],
)
def test_levels_and_codes_stay_text(cells):
    assert read(column(cells * 3)).schema.levels["a"] == cells


@pytest.mark.parametrize("code", ["STON/O2. {}", "C{}", "{}-0012"])
def test_many_different_codes_among_numbers_are_text(code, caplog):
    cells = [(code if row % 4 == 0 else "{}").format(53000 + row) for row in range(1, 41)]
    assert read(column(cells * 2)).schema.levels["a"] == cells
    assert "is read as text" in caplog.text
    frame = pd.DataFrame({"a": cells, "b": [1, 2] * 20, "y": np.sqrt(range(40))})
    assert read(frame.to_csv(index=False)).left_out == {"a": "different in every row"}


@pytest.mark.parametrize(
    ("numbers", "slips"),
    [(range(30), 5), ([1, 2, 3, 4, 5] * 60, 8), (range(92), 8), ([f".{number}" for number in range(30)], 12)],
    ids=["few", "rare", "a tenth", "decimals"],
)
def test_slips_still_stop_the_run(numbers, slips):
    assert "but also 'x' (row 2)" in message(
        column(["x" * size for size in range(1, slips + 1)] + [*map(str, numbers)])
    )


def test_words_never_make_classes_of_a_numeric_target_unasked():
    content = lines("a,y", *(f"{row % 7},{row % 20 if row % 4 else 'x' * (row % 28 + 1)}" for row in range(84)))
    assert "'y' holds numbers, but also 'x'" in message(content)
    assert read(task="classification").task == "classification"


def test_labels_with_a_unit_stay_as_written_in_the_target():
    frame = pd.DataFrame({"a": np.sqrt(range(20)), "y": ["1 star", "2 stars", "3 stars", "4 stars"] * 5})
    assert read(frame.to_csv(index=False), positive="4 stars").rows.y.tolist() == frame["y"].tolist()
    assert read(task="regression").rows.y.tolist() == [1, 2, 3, 4] * 5


def test_new_rows_are_in_the_unit_of_the_training_rows():
    schema = read(numbered("{} CC")).schema
    assert new_rows(schema, "998 cc") == new_rows(schema, "998") == [998]
    with pytest.raises(SelectionError, match="is in L, but in training it was in CC"):
        new_rows(schema, "1.2 L")
    with pytest.raises(SelectionError, match="holds text"):
        new_rows(schema, "1:30", "2:30")

    schema = read(numbered("{}h 30m")).schema
    assert new_rows(schema, "45m") == new_rows(schema, "0:45") == new_rows(schema, "0.75") == [0.75]
    pd.DataFrame({"a": pd.to_timedelta([45], unit="min")}).to_parquet("new.parquet")
    assert load_like("new.parquet", DataSpec(), schema, ["a"], [])[0]["a"].tolist() == [0.75]
    with pytest.raises(SelectionError, match="holds times, but also '5 kg'"):
        new_rows(schema, "5 kg")


def test_new_dates_keep_the_order_of_day_and_month(caplog):
    schema = read(numbered("{}/01/2024"), columns=["a"]).schema
    for cell in ("06/03/2024", "06-03-24", "06.03.2024 00:00", "2024-03-06"):
        assert new_rows(schema, cell) == [pd.Timestamp("2024-03-06", tz="UTC")]
    assert not caplog.text
    assert new_rows(schema, "06/03/2024", "06/23/2024")[0].month == 6 and "is read as %m/%d/%Y" in caplog.text


def test_amounts_that_become_text_get_a_notice(caplog):
    read(column([f"{row} kg" if row % 4 else f"approx {row}" for row in range(40)] * 2))
    assert "is read as text" in caplog.text and "'approx 0' (row 2)" in caplog.text


def test_true_and_false_are_one_and_zero():
    flags, numbers = (read(column(cells * 4)).schema for cells in (["TRUE", "FALSE"], ["1", "0"]))
    assert new_rows(flags, "1", "0.0", "true") == ["TRUE", "FALSE", "TRUE"]
    np.testing.assert_array_equal(new_rows(numbers, "False", "NA", "TRUE"), [0, np.nan, 1])
    write("test.csv", lines("a,y", "1,1", "2,0"))
    assert read(lines("a,y", *(f"{i},{i > 3}" for i in range(8))), test_path="test.csv").test.y.tolist() == [
        "True",
        "False",
    ]
