"""Identifiers, legends, rows that describe the columns and codebooks are no data. Measurements are kept."""

import numpy as np
import pandas as pd
import pytest
from helpers import write
from reading import lines, message, read, saved, workbook

from selection.data.load import load, load_like
from selection.data.parsing.reader import Precedent
from selection.data.spec import DataSpec

RANDOM = np.random.default_rng(0)
TABLE = pd.DataFrame({"a": RANDOM.normal(size=40).round(2), "y": RANDOM.choice(["no", "yes"], 40)})
SIX_DIGITS = RANDOM.choice(900_000, 40, replace=False) + 100_000


def with_column(name, values):
    return read(TABLE.assign(**{name: values}).to_csv(index=False))


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("CustomerID", SIX_DIGITS),
        ("account no", RANDOM.permutation(800)[:40] + 100),
        ("Policy No.", SIX_DIGITS * 1.0),
        ("ID_client", [f"{number:08}" for number in SIX_DIGITS // 70]),
        ("card_number", [f"400000000000{number}1" for number in SIX_DIGITS]),
    ],
)
def test_an_account_number_is_left_out_unless_it_is_named(name, values, caplog):
    assert with_column(name, values).left_out == {name: "an account number or id"} and "data.columns" in caplog.text
    assert read(columns=[name]).features == read(drop=["a"]).features == [name]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("salary", SIX_DIGITS),
        ("account_balance", SIX_DIGITS),
        ("Number of visitors", SIX_DIGITS),
        ("Reynolds number", SIX_DIGITS + 0.5),
        ("store_id", SIX_DIGITS[:10].tolist() * 4),
        ("pressure", [f"{100 + row % 39}/80" for row in range(40)]),
        ("town", [f"town {row % 30}" for row in range(40)]),
        ("late", [1.5, 2.5, 0.5] + [None] * 37),
    ],
)
def test_what_may_measure_something_is_kept(name, values, caplog):
    assert with_column(name, values).features == ["a", name] and not caplog.text


@pytest.mark.parametrize(
    ("name", "values"),
    [("pid", SIX_DIGITS), ("cell number", SIX_DIGITS // 100), ("atomic number", RANDOM.permutation(80)[:40] + 10)],
)
def test_a_doubtful_id_is_kept_with_a_notice(name, values, caplog):
    assert with_column(name, values).features == ["a", name] and f"{name!r} may be an id" in caplog.text


def test_names_that_nearly_all_differ_are_left_out():
    names = [f"Smith, Ann {'x' * (row % 39)}" for row in range(40)]
    assert with_column("who", names).left_out == {"who": "different in nearly every row"}


@pytest.mark.parametrize("rows", [40, 400])
def test_empty_columns(rows):
    header, *body = pd.concat([TABLE] * (rows // 40)).to_csv(index=False).splitlines()
    assert read(lines(header + ",,", *body)).features == ["a"]
    assert read(lines(header + ",e,Unnamed: 3,", *(row + ", ,NA," for row in body))).left_out.keys() == {
        "e",
        "Unnamed: 3",
    }


LEGEND = [["y", "the outcome"], ["1", "male"], ["2", "female"], ["Total", "40"], ["a", "a reading"]]
LEGEND += [[str(code), f"region {code}"] for code in range(10)]


@pytest.mark.parametrize("names", [["", "", ""], ["", "Key", "Meaning"], ["", ""]], ids=["blank", "named", "touching"])
@pytest.mark.parametrize("text_only", [False, True])
def test_a_legend_beside_the_table_is_left_out(names, text_only, caplog):
    table = TABLE.assign(a=np.where(TABLE["a"] > 0, "high", "low")) if text_only else TABLE
    notes = [[""] * (len(names) - 2) + (LEGEND[row] if row < 15 else ["", ""]) for row in range(40)]
    rows = [["a", "y", *names], *(row + beside for row, beside in zip(table.to_numpy().tolist(), notes, strict=True))]
    content = lines(*(",".join(map(str, row)) for row in rows))
    for form in (content, workbook(data=rows), pd.read_csv(write("first.csv", content)).to_parquet()):
        dataset = read(form)
        assert (
            dataset.rows.X.to_dict("list") == {"a": table["a"].tolist()}
            and dataset.rows.y.tolist() == table["y"].tolist()
        )
        assert list(dataset.left_out.values()).count("notes beside the table") == 2


@pytest.mark.parametrize("values", [[1.5, 2.5] + [None] * 38, ["yes", None, None, None] * 10, ["low", "high"] * 20])
def test_data_after_a_blank_column_are_kept(values):
    assert read(TABLE.assign(**{"": None, "more": values}).to_csv(index=False)).features == ["a", "more"]


def test_a_measurement_of_the_first_rows_is_no_legend():
    early = pd.DataFrame({"": None, "dose": [5, 10, 20] * 4, "arm": ["low", "high"] * 6, "mass": np.arange(12) / 3})
    assert read(TABLE.join(early).to_csv(index=False)).features == ["a", "dose", "arm", "mass"]
    noted = early[["", "mass"]].assign(note=[f"note {row}" for row in range(12)])
    assert read(TABLE.join(noted).to_csv(index=False)).features == ["a", "mass"]


SURVEY = pd.DataFrame({name: RANDOM.choice(["Never", "Seldom", "Daily"], 50) for name in ("q1", "q2", "y")})


@pytest.mark.parametrize(
    "described",
    [
        [["Response", "Response", "Response"]],
        [["Do you run?", "", "Do you swim?"]],
        [["Do you run?", "Do you walk?", "Do you swim?"], ["QID1", "QID2", "QID3"], ["a", "b", "c"]],
    ],
)
def test_rows_that_describe_the_columns_are_named(described):
    frame = pd.concat([pd.DataFrame(described, columns=SURVEY.columns), SURVEY])
    rows = list(range(2, 2 + len(described)))
    for content in (frame.to_csv(index=False, sep="\t"), saved(lambda file: frame.to_excel(file, index=False))):
        text = message(content)
        assert f"row {', '.join(map(str, rows))} seem to" in text and f"data.skip_rows={rows}".replace(" ", "") in text
        assert read(skip_rows=rows).rows.y.tolist() == SURVEY["y"].tolist()
    run = read(categorical=list(SURVEY))
    precedent = Precedent(run.features, {}, run.schema.kinds, run.guessed)
    assert len(load(DataSpec(path="d.csv", target="y"), 0, precedent=precedent).rows) == len(run.rows) == len(frame)


def test_a_survey_with_dates_and_numbers_gets_the_same_advice():
    mixed = SURVEY.assign(start=pd.date_range("2024-03-01", periods=50).astype(str), age=np.arange(50) % 9 + 20)
    described = pd.DataFrame([[f"What is {name}?" for name in mixed], [f'{{"id":"{name}"}}' for name in mixed]])
    content = pd.concat([described.set_axis(mixed.columns, axis=1), mixed]).to_csv(index=False)
    assert "'data.skip_rows=[2,3]'" in message(content)


def test_ticked_boxes_do_not_hide_such_a_row():
    boxes = {name: RANDOM.choice([name, ""], 50) for name in ("Bus", "Car", "Bike", "Train")}
    header, *body = SURVEY.assign(**boxes).to_csv(index=False).splitlines()
    assert "'data.skip_rows=[2]'" in message(lines(header, "Response,Response,Response,Bus,Car,Bike,Train", *body))


def test_rare_answers_in_the_first_row_are_data():
    frame = SURVEY.assign(name=[f"person {row}" for row in range(50)])
    frame.loc[0, ["q1", "q2"]] = "Hourly"
    dataset = read(frame.to_csv(index=False))
    new = load_like(write("new.csv", frame[["q1", "q2"]].to_csv()), DataSpec(), dataset.schema, ["q1", "q2"], [])[0]
    assert len(dataset.rows) == len(new) == 50


@pytest.mark.parametrize(
    "codebook",
    [
        [["Name", "Label"], ["y", "outcome"], ["a", "reading"]],
        [["y", "outcome"], ["a", "reading"]],
        [["No", "Name", "Code"], [1, "y", "no"], [2, "a", 1], [2, "a", 2]],
        [["a", "y"], ["a reading", "the outcome"], ["mm", "0 = no, 1 = yes"]],
        [["Target:", "y"]],
    ],
    ids=["listed", "no header", "with codes", "across", "a note"],
)
def test_the_sheet_with_the_target_above_data_is_read(codebook):
    data = [["Study 4"], ["mm", "text"], ["a", "y"], *TABLE.to_numpy().tolist()]
    dataset = read(workbook(Variables=codebook, Answers=data, Copy=data[2:]))
    assert dataset.guessed["sheet"] == "Answers" and len(dataset.rows) == 40
