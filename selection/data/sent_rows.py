"""Read the rows that are sent to a served model as `predict` reads a file: in the way that the training rows were."""

from typing import Any

import pandas as pd

from selection.data.formats.arrow import arrow_sheet
from selection.data.frames import arrow_table
from selection.data.parsing.reader import Reader, Schema
from selection.data.sheet import MISSING
from selection.data.spec import DataSpec
from selection.encoding import Prepare

_KEYS = {"na_values", "default_na", "date_format"}  # the others say how a file is written, and MLflow has parsed it


def how_to_read(schema: Schema, spec: DataSpec, names: list[str]) -> dict[str, Any]:
    """Return what a stored model must know to read these columns, as JSON. Their levels are in the model itself."""
    by_column = {
        part: {name: value for name, value in getattr(schema, part).items() if name in names}
        for part in ("kinds", "units", "date_formats")
    }
    # 1.234 has a decimal point when a program sends it, whatever the training file had.
    decimal = None if "comma" in (spec.decimal_style, schema.decimal) else "point"
    return {"schema": by_column | {"decimal": decimal}, "data": spec.model_dump(include=_KEYS)}


def read_sent_rows(rows: pd.DataFrame, prepare: Prepare, stored: dict[str, Any] | None) -> pd.DataFrame:
    """Return the columns that the model's first step takes. `stored` is from `how_to_read`, if the model has that."""
    names = list(prepare.names_ or ())
    levels = {names[feature]: known for feature, known in prepare.levels_.items()}
    stored = stored or _as_the_model_shows(prepare, names, levels)
    sheet = arrow_sheet(arrow_table(rows[[name for name in names if name in rows]].reset_index(drop=True)), "the input")
    reader = Reader(sheet, DataSpec(**stored["data"]), Schema(**stored["schema"], levels=levels))
    return pd.DataFrame(reader.follow(names, "the model uses"), pd.RangeIndex(len(rows)))


def _as_the_model_shows(prepare: Prepare, names: list[str], levels: dict[str, list[str]]) -> dict[str, Any]:
    """Stand in for `how_to_read`, which a model of format 2 lacks."""
    kinds = dict.fromkeys(names, "number") | dict.fromkeys(levels, "category")
    kinds |= {names[feature]: "date" for feature in prepare.dates_}
    known = {level for each in levels.values() for level in each}
    return {"schema": {"kinds": kinds}, "data": {"default_na": False, "na_values": sorted(set(MISSING) - known)}}
