"""Decode the categorical columns of an Arrow table, whichever library wrote them."""

import json
from collections.abc import Iterator
from contextlib import contextmanager

import pandas as pd
import pyarrow as pa

from selection.data.parsing.cells import is_text
from selection.data.sheet import Cells

_INTERVAL = "pandas.interval"
_BRACKETS = {"right": ("(", "]"), "left": ("[", ")"), "both": ("[", "]"), "neither": ("(", ")")}  # by the closed side


def decoded(field: pa.Field, cells: pa.ChunkedArray) -> Cells:
    """Return categories as their values, and the intervals of pandas.cut as pandas prints them."""
    if pa.types.is_dictionary(field.type):
        kind = field.type.value_type
        if is_text(kind):  # Arrow cannot decode the type of text that Polars writes
            return cells.cast(pa.dictionary(field.type.index_type, pa.large_string())).cast(pa.large_string())
        cells = pa.chunked_array([chunk.dictionary_decode() for chunk in cells.chunks], kind)
    marks = field.metadata or {}
    if marks.get(b"ARROW:extension:name") != _INTERVAL.encode():
        return cells
    left, right = _BRACKETS[json.loads(marks[b"ARROW:extension:metadata"])["closed"]]
    texts = [ends and f"{left}{ends['left']}, {ends['right']}{right}" for ends in cells.to_pylist()]
    return pa.array(texts, pa.string())


@contextmanager
def intervals_as_records() -> Iterator[None]:
    """Keep pandas from rebuilding its intervals while a file is read, since it fails on those of pandas.cut."""
    try:
        pa.unregister_extension_type(_INTERVAL)
    except KeyError:  # pandas registers it on first use
        yield
        return
    try:
        yield
    finally:
        pa.register_extension_type(pa.array(pd.arrays.IntervalArray.from_breaks([0, 1])).type)
