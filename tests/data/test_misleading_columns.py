"""Columns that would mislead in silence (row numbers, codes for a missing value, amounts), or that stop a run."""

import numpy as np
import pandas as pd
import pytest
from helpers import refusal, untracked, write
from reading import lines, message, numbered, read, saved, suggested

from selection import SelectionError
from selection.data.load import load_like
from selection.data.spec import DataSpec

RANDOM = np.random.default_rng(0)
SORTED = pd.DataFrame({"a": RANDOM.normal(size=40).round(2), "y": ["low"] * 20 + ["high"] * 20})
MIXED = SORTED.assign(y=["low", "high"] * 20)
ROWS = np.arange(40)


def with_column(frame, values):
    return frame.assign(n=values).to_csv(index=False)


@pytest.mark.parametrize(
    "content",
    [
        with_column(MIXED, ROWS),
        with_column(MIXED, ROWS + 1.0),
        with_column(MIXED, ROWS + 1).replace(",7\n", ",\n"),
        with_column(SORTED, 5001 + 3 * ROWS),
        with_column(SORTED, 40 - ROWS),
        SORTED.assign(n=ROWS).sample(frac=1, random_state=0).to_csv(index=False),
    ],
    ids=["from 0", "floats", "one blank", "ids", "falling", "shuffled since"],
)
def test_a_row_number_is_left_out_unless_it_is_named(content, caplog):
    assert read(content).left_out == {"n": "a row number"} and "'n' (a row number)" in caplog.text
    assert read(columns=["a", "n"]).features == ["a", "n"]


@pytest.mark.parametrize("values", [ROWS + 1981, ROWS + 18, ROWS / 2, ROWS // 2, RANDOM.permutation(40) + 1])
def test_years_ages_and_ranks_are_features(values, caplog):
    assert read(with_column(MIXED, values)).features == ["a", "n"] and not caplog.text


def test_a_row_number_may_be_the_only_feature():
    assert read(with_column(MIXED[["y"]], ROWS)).features == ["n"]


@pytest.mark.parametrize("frame", [SORTED, SORTED.assign(y=np.sort(RANDOM.normal(size=40)))])
def test_what_may_be_years_in_step_with_the_target_stay_with_a_notice(frame, caplog):
    assert read(with_column(frame, ROWS + 1981)).features == ["a", "n"]
    assert "'data.drop=[n]'" in caplog.text


@pytest.mark.parametrize(
    "frame",
    [
        SORTED.assign(n=ROWS).sample(30, random_state=0),
        SORTED.assign(n=np.where(ROWS == 9, 8, ROWS)),
        SORTED.assign(n=ROWS // 4),
    ],
    ids=["sampled", "one twice", "subjects"],
)
def test_what_remains_of_a_row_number_draws_a_notice(frame, caplog):
    assert read(frame.to_csv(index=False)).features == ["a", "n"]
    assert "'data.drop=[n]'" in caplog.text


@pytest.mark.parametrize("index", [ROWS % 25, [ROWS // 4, ROWS % 9]], ids=["joined", "two levels"])
def test_an_index_whose_values_repeat_is_left_out(index):
    frame = SORTED.set_index(index)
    for content in (frame.to_csv(), frame.reset_index().to_csv(index=False), frame.reset_index().to_parquet()):
        assert read(content).features == ["a"]


@pytest.mark.parametrize(("name", "place", "levels"), [("index", 1, 9), ("level_0", 0, 3), ("c1", 0, 9)])
def test_a_feature_may_be_named_like_an_index(name, place, levels):
    frame = MIXED.copy()
    frame.insert(place, name, ROWS % levels)
    assert name in read(frame.to_csv()).features


def test_padded_digits_are_numbers_with_a_notice(caplog):
    frame = MIXED.assign(month=["01", "11", "12", "12"] * 10, zip=["10115", "01067", "", "80331"] * 10)
    for content in (frame.to_csv(index=False), saved(frame.to_excel)):
        caplog.clear()
        assert read(content).schema.kinds["zip"] == "number" and "'data.categorical=[zip]'" in caplog.text


def test_queries_are_groups(caplog):
    rows = [f"{row % 2} qid:{row // 5 + 8} 1:{value} # qid:0" for row, value in enumerate(SORTED["a"])]
    assert read(lines("# qid:1", *rows), target=None).rows.groups is None and "8 queries" in caplog.text
    assert read(target=None, group="qid").rows.groups.tolist() == (ROWS // 5 + 8).tolist()
    facts = untracked("data.path=d.csv", "data.group=qid", "cv=group", "families=[logistic]", "dry_run=true")
    assert (facts["data"]["groups"], facts["cv"]["folds"]) == (8, 8)
    assert "only 40 of the 41 rows" in message(lines(*rows, "1 1:2"), target=None, group="qid")


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        (RANDOM.normal(10, 8, 34).round(1), [-200]),
        (RANDOM.uniform(2, 600, 34).round(), [-200]),  # not as far as the others are wide
        (RANDOM.normal(size=34), [-999.9]),
        (RANDOM.integers(18, 90, 34), [999]),
        (RANDOM.integers(0, 2, 34), [-999]),
        (RANDOM.integers(1, 6, 34), [-9, -8]),
        (np.linspace(-5, 5, 34).round(1), [-999, 999]),
        (np.linspace(-5, 5, 34).round(1), [-999, 9999]),
    ],
)
def test_a_code_for_a_missing_value_is_named_with_its_override(values, codes, caplog):
    read(with_column(MIXED, [*values, *codes * (6 // len(codes))]), na_values=["none"])
    written = ",".join(str(code) if code % 1 == 0 else f"'{code}'" for code in codes)
    assert f"data.na_values=[none,{written}]" in caplog.text and "in 'n'" in caplog.text
    caplog.clear()
    assert read(na_values=list(map(str, codes))).rows.X["n"].isna().sum() == 6 and not caplog.text


@pytest.mark.parametrize(
    "values",
    [
        [0] * 20 + [*range(1000, 1020)],
        [1, 2, 5, 100] * 10,
        [-1, 1, 1, 1] * 10,
        [-999, *RANDOM.normal(size=39)],
        [97, 98, 99, 98] * 10,
    ],
    ids=["zeros", "doses", "signs", "once", "years"],
)
def test_other_far_values_draw_no_notice(values, caplog):
    read(with_column(MIXED, values))
    assert not caplog.text


@pytest.mark.parametrize("rows", [8, 240])  # past the head, the other columns take another way
@pytest.mark.parametrize(
    ("cells", "numbers", "unit"),
    [
        (["$7,495", "$810", "-$1,200", "$12"], [7495, 810, -1200, 12], "$"),
        (["$1,234.50", "($20.25)", "$ (3.00)", "$-4"], [1234.5, -20.25, -3, -4], "$"),
        (["1.234,50 €", "−2,5\u00a0€", "3 €", "4€"], [1234.5, -2.5, 3, 4], "€"),
        (["R$ 5", "6", "7", "R$ 8"], [5, 6, 7, 8], "R$"),
        (["17.7%", "-0.5 %", "100%", "0%"], [17.7, -0.5, 100, 0], "%"),
    ],
)
def test_amounts_are_numbers_in_their_own_unit(cells, numbers, unit, rows, caplog):

    dataset = read(numbered("{}", cells * (rows // 4)))
    assert dataset.rows.X["a"][:4].tolist() == numbers and f"'a' in {unit}" in caplog.text


@pytest.mark.parametrize("cells", [["$1", "$2", "€3", "$4"], ["5%", "0.07", "8%", "0.02"]])
def test_two_units_in_a_column_are_refused(cells):
    assert "column 'a'" in message(numbered("{}", cells * 3))


@pytest.mark.parametrize(("price", "y"), [("${},495", "0,5"), ("{}.495 €", "0.5")])
def test_money_gets_three_decimals_only_when_asked(price, y):
    content = lines("a;y", *(f"{price.format(row)};{row}{y}" for row in range(1, 7)))
    assert "for decimals or for thousands" in message(content)
    assert read(decimal=y[1]).rows.X["a"][0] == 1.495


def test_text_among_many_amounts_is_named():
    content = numbered("{}", [*(f"${price}" for price in range(12)), "free", "n.d."] * 2)
    assert "also 'free' (row 14), 'n.d.' (row 15)" in message(content)
    np.testing.assert_array_equal(read(na_values=["free", "n.d."]).rows.X["a"][:14], [*range(12), np.nan, np.nan])


def test_ranges_of_amounts_are_levels():
    assert read(numbered("{}", ["$0-$10", "$10-$20", "$20-$50", "$50-$99"] * 3)).schema.kinds["a"] == "category"


def test_new_amounts_are_bare_or_in_the_same_unit():
    schema = read(numbered("{}%")).schema

    def new(*cells):
        return load_like(write("new.csv", lines("a", *cells)), DataSpec(), schema, ["a"], [])[0]["a"].tolist()

    assert new("0.5%") == [0.5] and new("17.5", "0.5") == [17.5, 0.5]
    with pytest.raises(SelectionError, match="could hold fractions"):
        new("0.175")
    with pytest.raises(SelectionError, match=r"is in \$, but in training it was in %"):
        new("$17")


LEVELS = {"beds": ["1", "2", "3", "4plus"] * 10, "Seats (no.)": ["2", "4", "4", "many"] * 10}
STRAYS = {
    "ozone": ["n.d.", *SORTED["a"][1:]],
    "lead": [*SORTED["a"][2:], "can't say, $0", "1.5"],
    "ratio": ["inf", *ROWS[1:] / 3],
}
WEIGHTS = {"weight": [f"{row}.5 {'kg' if row % 3 else 'lb'}" for row in range(20)] * 2}


@pytest.mark.parametrize(("columns", "keys"), [(LEVELS, 1), (STRAYS, 1), (LEVELS | STRAYS | WEIGHTS, 2)])
def test_all_bad_columns_are_named_at_once_and_the_override_settles_them(columns, keys):
    MIXED.assign(code=[1, 2, 3, 4] * 10, **columns).to_csv("d.csv", index=False)
    given = "data.path=d.csv", "data.target=y", "data.categorical=[code]", "families=[logistic]", "dry_run=true"
    text = refusal(*given)
    assert all(f"column {name!r}" in text for name in columns)
    overrides = suggested(next(line for line in text.splitlines() if "settle them with" in line))
    facts = untracked(*given, *overrides)["data"]
    assert len(overrides) == keys and facts["features"] == ["a", "code", *columns] and "code" in facts["categorical"]
    if keys > 1:
        assert untracked(*given, *suggested(text))["data"]["features"] == ["a", "code"]


def test_all_bad_columns_of_a_further_file():
    write("test.csv", lines("a,n,y", "none,1,low", "2,lost,high"))
    text = message(with_column(MIXED, ROWS % 7), test_path="test.csv")
    assert suggested(text) == ["data.na_values=[none,lost]"]


@pytest.mark.parametrize("repeats", [1, 2], ids=["all different", "repeated"])
@pytest.mark.parametrize(("text", "is_free"), [("it was {} times too long for me", True), ("Ann Smith{}", False)])
def test_free_text_is_pointed_to_its_recipe_and_names_are_not(cli, repeats, text, is_free):
    rows = pd.DataFrame({"a": np.sqrt(range(160)), "said": [text.format(row // repeats) for row in range(160)]})
    rows.assign(y=["low", "high"] * 80).to_csv("t.csv", index=False)
    cli("data.path=t.csv", "data.target=y", "families=[logistic]", "dry_run=true")
    notices = " ".join(cli.err.split())
    assert ("'said' is free text" in notices) == is_free and not (is_free and "data.drop" in notices)
