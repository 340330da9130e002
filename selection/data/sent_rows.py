"""Read the rows that are sent to a served model as `predict` reads a file: in the way that the training rows were."""

from typing import Any

import pandas as pd

from selection.data.formats.arrow import arrow_sheet
from selection.data.frames import arrow_table
from selection.data.parsing.dates import ISO
from selection.data.parsing.reader import Reader, Schema
from selection.data.sheet import MISSING
from selection.data.spec import DataSpec
from selection.encoding import Prepare

READING = "reading.json"  # in a stored model's folder, with what `how_to_read` gives


def how_to_read(schema: Schema, spec: DataSpec, names: list[str]) -> dict[str, Any]:
    """Return what a stored model must know to read these columns, as JSON. Their levels are in the model itself."""
    by_column = {
        part: {name: value for name, value in getattr(schema, part).items() if name in names}
        for part in ("kinds", "units", "date_formats")
    }
    # A program that sends 1.234 means a decimal point, even if the training file had commas.
    decimal = None if "comma" in (spec.decimal_style, schema.decimal) else "point"
    keys = spec.model_dump(include={"na_values", "default_na"})
    # A caller sees no notice, so the order of day and month is not guessed again.
    patterns = set(by_column["date_formats"].values()) - {ISO}
    keys["date_format"] = patterns.pop() if len(patterns) == 1 else None
    return {"schema": by_column | {"decimal": decimal}, "data": keys}


def read_sent_rows(rows: pd.DataFrame, prepare: Prepare, stored: dict[str, Any] | None) -> pd.DataFrame:
    """Return the columns that the model's first step takes. `stored` is from `how_to_read`, if the model has that."""
    names = list(prepare.names_ or ())
    levels = {names[feature]: known for feature, known in prepare.levels_.items()}
    stored = stored or _as_the_model_shows(prepare, names, levels)
    sheet = arrow_sheet(arrow_table(rows[[name for name in names if name in rows]].reset_index(drop=True)), "the input")
    reader = Reader(sheet, DataSpec(**stored["data"]), Schema(**stored["schema"], levels=levels))
    # One row cannot show whether 0.5 is a fraction, so a bare number among percentages is taken as it is.
    bare = {name for name, column in reader.columns.items() if column.plain and not column.duration_unit}
    reader.schema.units = {name: unit for name, unit in reader.schema.units.items() if name not in bare}
    return pd.DataFrame(reader.follow(names, "the model uses"), pd.RangeIndex(len(rows)))


def _as_the_model_shows(prepare: Prepare, names: list[str], levels: dict[str, list[str]]) -> dict[str, Any]:
    """Stand in for `how_to_read`, which a model of format 2 lacks."""
    kinds = dict.fromkeys(names, "number") | dict.fromkeys(levels, "category")
    kinds |= {names[feature]: "date" for feature in prepare.dates_}
    known = {level for each in levels.values() for level in each}
    return {"schema": {"kinds": kinds}, "data": {"default_na": False, "na_values": sorted(set(MISSING) - known)}}
