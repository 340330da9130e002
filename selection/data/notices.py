"""What a user should know of how a table's columns were read."""

import numpy as np

from selection.base.errors import listing, notice
from selection.core.table import level_name
from selection.data.bad_columns import override
from selection.data.codes import holds_text_codes, is_declared_categorical, with_leading_zeros
from selection.data.meaning import Reader, Values
from selection.data.roles import DROPPED, Roles
from selection.data.row_labels import keeps_step
from selection.data.sentinels import notice_sentinels


def notice_reading(reader: Reader, roles: Roles, values: dict[str, Values]) -> None:
    """Of the first file."""
    guessed = [f"{name!r} ({reason})" for name, reason in roles.left_out.items() if reason != DROPPED]
    if guessed:
        notice(f"Left out: {listing(guessed)}. data.columns names the features to use.")
    if units := [f"{name!r} in {unit}" for name, unit in reader.schema.units.items()]:
        notice(f"{reader.sheet.label}: read as numbers, each in its own unit: {listing(units)}.")
    features = {name: values[name] for name in roles.features}
    _notice_text_codes(reader, [name for name in features if name not in roles.categorical])
    _notice_labelled_numbers(reader, features | {roles.target: values[roles.target]})
    if reader.spec.columns is None:
        _notice_padded_numbers(reader, [name for name in features if reader.schema.kinds[name] == "number"])
    if reader.spec.columns is None and len(features) > 1:
        _notice_serial_features(features, values[roles.target], reader)
    notice_numbers(reader, features | {roles.target: values[roles.target]})


def notice_numbers(reader: Reader, values: dict[str, Values]) -> None:
    """Of any file."""
    numbers = {name: column for name, column in values.items() if isinstance(column, np.ndarray)}
    notice_sentinels(numbers, reader.sheet.label, reader.spec)


def _notice_text_codes(reader: Reader, names: list[str]) -> None:
    columns = [reader.columns[name] for name in names if name in reader.schema.levels]
    codes = [each.name for each in columns if not is_declared_categorical(each) and holds_text_codes(each)]
    if codes:
        notice(
            f"{reader.sheet.label}: the digits in {listing(map(repr, codes))} are stored as text, so they are "
            "categories. If they are amounts, store them as numbers. data.categorical ends this notice."
        )


def _notice_padded_numbers(reader: Reader, names: list[str]) -> None:
    if padded := with_leading_zeros([reader.columns[name] for name in names]):
        notice(
            f"{reader.sheet.label}: the digits in {listing(map(repr, padded))} have leading zeros, and are used as "
            f"numbers. If they are codes, set {override('categorical', padded, reader.spec)}."
        )


def _notice_labelled_numbers(reader: Reader, values: dict[str, Values]) -> None:
    """Among numbers without a label, one that has a label often stands for a refusal or a gap."""
    found = []
    for name, labels in reader.sheet.declared.value_labels.items():
        if isinstance(values.get(name), np.ndarray):
            codes = [code for code in map(level_name, np.unique(values[name])) if code in labels]
            found += [f"{code} ({labels[code]!r}) in {name!r}" for code in codes]
    if found:
        notice(
            f"{reader.sheet.label}: these have labels, and are used as numbers: {listing(found)}. "
            "data.na_values counts a number as missing, and data.categorical takes a column by its labels."
        )


def _notice_serial_features(features: dict[str, Values], target: Values, reader: Reader) -> None:
    """Years and ids look alike, and it only matters where the target keeps step with them."""
    in_step = [name for name, each in features.items() if isinstance(each, np.ndarray) and keeps_step(each, target)]
    if in_step:
        notice(
            f"{listing(map(repr, in_step))} is like a row number, and in the target's own order. If it was given to "
            f"sorted rows, leave it out with {override('drop', in_step, reader.spec)}."
        )
