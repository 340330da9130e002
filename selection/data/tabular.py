"""Build a `Dataset` from a `Sheet`: give the columns their roles, parse them, and keep the usable rows.

Each column is parsed as one kind: number, category, date, hours or clock. The `Schema` records this for the first
file, and further files (validation rows, test rows, new rows to predict) are parsed the same way.
"""

from collections.abc import Collection, Sequence
from functools import partial

import numpy as np
import pandas as pd

from selection.base.errors import SelectionError, listing, notice
from selection.core.result import DataFacts
from selection.data.checks.notices import notice_numbers, notice_reading
from selection.data.dataset import Dataset, Rows
from selection.data.formats.files import file_hash, part_hash, read_file
from selection.data.formats.libsvm import SparseFile
from selection.data.parsing.bad_columns import read_all
from selection.data.parsing.categories import holds_class_codes, holds_text_codes, is_declared_categorical
from selection.data.parsing.column import Column
from selection.data.parsing.dates import disguised_date
from selection.data.parsing.mixed_columns import is_text_among_numbers, mixed_column_error
from selection.data.parsing.reader import Precedent, Reader, Schema, Values, uses_old_rules
from selection.data.parsing.times import are_clock_times
from selection.data.parsing.units import is_sign
from selection.data.roles.columns import (
    Roles,
    assign_roles,
    check_has_features,
    with_stored_features,
    without_target_copies,
)
from selection.data.roles.rows import usable_rows, with_flagged_test
from selection.data.roles.target import TargetType, choose_target_type
from selection.data.sheet import FEW_LEVELS, Sheet, default_name, find_name, list_names
from selection.data.spec import DataSpec, TestSpec

_TIME_SAMPLE_TEXTS = 1000
_MOST_UNUSED = 20


def table_dataset(
    sheet: Sheet,
    spec: DataSpec,
    implied_task: str | None,
    test: TestSpec,
    precedent: Precedent | None = None,
    named: Collection[str] = (),
) -> Dataset:
    if spec.target is None:
        names = list_names(sheet.names)
        raise SelectionError(f"data.target is not set. Name the column to predict, one of: {names}.")
    schema = Schema(separator=sheet.facts.get("separator"))
    reader = Reader(sheet, spec, schema, precedent)
    roles = assign_roles(reader, spec, test.column, named)
    if precedent:
        roles = with_stored_features(roles, precedent)
    if sheet.header_is_suspect:
        notice(
            f"{sheet.label}: the first row looks like data, and was read as the header. "
            "data.header=false reads it as data, and data.header=true ends this notice."
        )
    if spec.header is False and sheet.names[0] == default_name(0):
        schema.headerless = [len(sheet.names), sheet.names.index(roles.target)]

    kinds = precedent.kinds if precedent else _asked_kinds(reader, roles, implied_task)
    learn = partial(_learn_column, reader=reader, roles=roles, known_kinds=kinds)
    values = read_all(roles.columns, learn, spec, set(roles.features))
    roles = without_target_copies(roles, values, spec)
    notice_reading(reader, roles, values)
    check_has_features(roles.features, sheet.label)

    target_type = choose_target_type(values[roles.target], roles.target, spec.task, implied_task)
    rows, dropped = usable_rows(values, sheet, roles, target_type, spec.missing)
    dataset = Dataset(
        label=sheet.label,
        rows=rows,
        features=roles.features,
        target=roles.target,
        task=target_type.task,
        schema=schema,
        dropped=dropped,
        left_out=roles.left_out,
        guessed=_guesses(sheet, schema),
        unused=_unused_columns(reader, roles),
        group=roles.group,
        weight=roles.weight,
        old_rules=uses_old_rules(precedent),
    )
    if roles.flag:
        dataset = with_flagged_test(dataset, reader.columns[roles.flag], test.value)
    if spec.valid_path:
        dataset.valid = _held_out_rows(spec.valid_path, "data.valid_path", reader, roles, target_type)
    if spec.test_path:
        dataset.test = _held_out_rows(spec.test_path, "data.test_path", reader, roles, target_type)
    return dataset


def table_like(
    path: str, key: str, spec: DataSpec, schema: Schema, features: list[str], kept: list[str]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the `features` of new rows to predict, and their `kept` columns as text."""
    reader = _further_reader(path, key, spec, schema, features, kept)
    values = reader.follow(features, "the model uses")
    notice_numbers(reader, values)
    frame = pd.DataFrame(values, pd.RangeIndex(len(reader.sheet.row_numbers)))
    _notice_absent_rows(reader.sheet)
    names = [reader.sheet.find(name, "keep") for name in kept]
    for name in names:
        reader.check_named_once(name)
    return frame, pd.DataFrame({name: reader.columns[name].as_written() for name in names}, frame.index)


def labelled_table(path: str, key: str, spec: DataSpec, schema: Schema, run: DataFacts, features: list[str]) -> Dataset:
    """Return later rows with their target and these `features`, and with the `run`'s other roles that they have."""
    target = run["target"]
    reader = _further_reader(path, key, spec, schema, [target, *features])
    sheet = reader.sheet
    if not sheet.matches(target):
        raise SelectionError(
            f"{sheet.label} lacks the target, {target!r}, and so cannot be scored. Its columns: "
            f"{list_names(sheet.names)}. Give the target that name, or use selection predict."
        )

    def if_present(name: str | None, or_else: str) -> str | None:
        if name and not sheet.matches(name):
            notice(f"{sheet.label} has no column {name!r}, so {or_else}.")
            return None
        return name

    group = if_present(run["group"], "its rows are taken to be independent")
    weight = if_present(run["weight"], "its rows count the same")
    times = [find_name(name, list(schema.kinds), "data.time", run["source"]) for name in spec.time_columns]
    times = [name for name in times if if_present(name, "its rows are taken to be in time order")]
    roles = Roles(target, features, group, times, weight, None, (), {})
    values = reader.follow(roles.columns, "the model uses")
    notice_numbers(reader, values)
    rows, dropped = usable_rows(values, sheet, roles, TargetType.of_run(run), spec.missing)
    hashes = {"path": part_hash(file_hash(path, key), sheet.part) if sheet.part else file_hash(path, key)}
    return Dataset(
        sheet.label,
        rows,
        features,
        target,
        run["task"],
        schema,
        hashes,
        dropped,
        {},
        dict(sheet.facts),
        group=group,
        weight=weight,
    )


def _asked_kinds(reader: Reader, roles: Roles, implied_task: str | None) -> dict[str, str]:
    """Return the kinds that the task or a family fixes.

    A regression's target is a number, even if padded or stored as text. Labels such as "5 stars" stay as they are
    written in any other target, and in a column that a family encodes itself.
    """
    is_regression = (implied_task if reader.spec.task == "auto" else reader.spec.task) == "regression"
    as_written = [name for name in roles.features if name in roles.named] + ([] if is_regression else [roles.target])
    kinds = {name: "category" for name in as_written if _holds_labels(reader.columns[name])}
    if is_regression and roles.target not in roles.categorical and reader.columns[roles.target].is_numeric:
        kinds[roles.target] = "number"
    return kinds


def _holds_labels(column: Column) -> bool:
    """Whether a column holds a few different times, or a few amounts whose unit is a word."""
    if column.plain or not column.is_readable or len(column.distinct.texts) > FEW_LEVELS:
        return False
    unit = column.without_unit[1]
    return column.holds_times or (unit is not None and not is_sign(unit))


def _learn_column(name: str, reader: Reader, roles: Roles, known_kinds: dict[str, str]) -> Values:
    """Parse one column of the first file, and record its kind in the schema."""
    reader.check_named_once(name)
    kind = known_kinds.get(name) or _kind(name, reader, roles)
    if name == roles.target and kind == "date":
        raise SelectionError(f"The target {name!r} holds dates. Predict a number or a class.")
    is_numbered_group = name == roles.group and reader.columns[name].is_numeric
    as_spelled = name in roles.categorical or is_numbered_group
    return reader.learn(name, kind, as_spelled=as_spelled, is_label=name in (roles.target, roles.group))


def _kind(name: str, reader: Reader, roles: Roles) -> str:
    """Choose a column's kind: by its role if that settles it, and else by its cells."""
    column = reader.columns[name]
    if name in roles.times[:1]:
        return _time_kind(column, reader.spec.date_format)
    if name in roles.times:
        return _finer_time_kind(column, reader.columns[roles.times[0]])
    if name == roles.weight:
        bare = column.without_unit[0]
        if not bare.is_numeric and not np.isfinite(bare.unchecked_numbers(bare.likeliest_style())).any():
            raise SelectionError(f"{column} holds no numbers. Name the column of row weights in data.weight.")
        return "number"
    if name in roles.categorical or name == roles.group:
        return "category"
    if name == roles.target:
        return _target_kind(column, reader)
    return "category" if holds_text_codes(column) else reader.guess_kind(name)


def _target_kind(column: Column, reader: Reader) -> str:
    if holds_class_codes(column) or is_declared_categorical(column):
        return "category"
    kind = reader.guess_kind(column.name)
    if kind == "category" and reader.spec.task != "classification" and is_text_among_numbers(column):
        raise mixed_column_error(column)  # or its slips would make each number a class
    return kind


def _time_kind(column: Column, date_format: str | None) -> str:
    """Choose the kind of the first data.time column, refusing numbers that may be dates, like 01.2000."""
    if not column.is_numeric or date_format:
        return "date"
    texts = column.distinct.texts
    pattern = disguised_date(texts[:_TIME_SAMPLE_TEXTS])
    if pattern:
        raise SelectionError(
            f"{column}: {texts[0]!r} could be a date, which would sort in another order than "
            f"a number. Set \"data.date_format='{pattern}'\" or whichever format fits, or write plain numbers."
        )
    return "number"


def _finer_time_kind(column: Column, first: Column) -> str:
    """Choose the kind of a later data.time column, which breaks ties in the `first`."""
    if column.is_numeric:
        return "number"
    if column.is_typed_date or (column.is_date and not are_clock_times(column.distinct.texts)):
        if first.is_numeric:
            raise SelectionError(f"{column} holds dates, so it must come first in data.time.")
        return "date"
    return "clock"


def _unused_columns(reader: Reader, roles: Roles) -> pd.DataFrame:
    """Return the first columns that have no role. A dropped id still shows which rows are of one subject."""
    taken = {*roles.columns, roles.flag}
    names = [name for name in reader.sheet.names if name not in taken][:_MOST_UNUSED]
    columns = [reader.columns[name] for name in names if reader.columns[name].is_readable]
    values = {each.name: each.distinct.codes if each.plain_numbers is None else each.plain_numbers for each in columns}
    return pd.DataFrame(values, reader.sheet.row_numbers)


def _guesses(sheet: Sheet, schema: Schema) -> dict[str, str]:
    guesses = dict(sheet.facts)
    if schema.decimal == "comma":
        guesses["decimal"] = "comma"
    if schema.date_formats:
        guesses["date_format"] = ", ".join(schema.date_formats.values())
    return guesses


def _held_out_rows(path: str, key: str, first: Reader, roles: Roles, target_type: TargetType) -> Rows:
    """Read the rows of a validation or test file."""
    spec = first.spec.model_copy(update={"skip_rows": None})  # it numbers the rows of the first file
    reader = _further_reader(path, key, spec, first.schema, roles.columns, precedent=first.precedent)
    sheet = reader.sheet
    values = reader.follow(roles.columns, f"{first.sheet.label} has and {key} needs")
    notice_numbers(reader, values)
    extra = [name for name in sheet.names if not first.sheet.matches(name)]
    if extra:
        notice(f"{sheet.label} has columns that {first.sheet.label} lacks, and that are ignored: {listing(extra)}.")
    rows, dropped = usable_rows(values, sheet, roles, target_type, spec.missing)
    for reason, count in dropped.items():
        notice(f"{sheet.label}: {count} rows were dropped for {reason}.")
    return rows


def _further_reader(
    path: str,
    key: str,
    spec: DataSpec,
    schema: Schema,
    wanted: list[str],
    as_text: Sequence[str] = (),
    precedent: Precedent | None = None,
) -> Reader:
    """Open a further file, and return a reader that follows the first file's `schema`."""
    # Levels must be read as they are spelled, even if in this file they all look like numbers.
    with_levels = spec.model_copy(update={"categorical": [*schema.levels, *as_text]})
    sheet = read_file(path, key, with_levels, wanted, uses_old_rules(precedent))
    if isinstance(sheet, SparseFile):
        raise SelectionError(f"{sheet.label} is LIBSVM, but the training data are a table. Use the same format.")
    reader = Reader(sheet, spec, schema, precedent)
    categorical = [match for name in spec.categorical or () for match in reader.sheet.matches(name)]
    reader.check_rows(categorical)
    return reader


def _notice_absent_rows(sheet: Sheet) -> None:
    numbers = sheet.row_numbers
    absent = np.setdiff1d(np.arange(numbers[0], numbers[-1]), numbers)
    if len(absent):
        notice(f"{sheet.label}: row {listing(absent)} is empty or skipped, and gets no line in the predictions.")
