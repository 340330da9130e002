"""Give each column its role: the target, a feature, the group, the time, the weight, the test flag, or none."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace

from selection.base.errors import SelectionError, listing, notice
from selection.data.parsing.reader import Precedent, Reader, Values
from selection.data.roles.non_features import DOUBTFUL, reason_to_leave_out, target_copies
from selection.data.spec import DataSpec

DROPPED = "data.drop"  # the one reason to leave a column out that is no guess


@dataclass(frozen=True)
class Roles:
    """The names of the columns in each role."""

    target: str
    features: list[str]
    group: str | None
    times: list[str]
    weight: str | None
    flag: str | None  # test.column
    categorical: Collection[str]  # named in data.categorical
    left_out: dict[str, str]  # with the reason
    named: Collection[str] = ()  # by a family, which reads them in its own way

    @property
    def columns(self) -> list[str]:
        """The columns that validation and test files must have too, each once."""
        names = dict.fromkeys([self.target, self.group, *self.times, self.weight, *self.features])
        return [name for name in names if name]


def assign_roles(reader: Reader, spec: DataSpec, test_column: str | None, named: Collection[str]) -> Roles:
    """Find the columns that the config names. Without data.columns, guess which of the others are features."""
    sheet = reader.sheet
    target = sheet.find(str(spec.target), "data.target")
    group = sheet.find(spec.group, "data.group") if spec.group else None
    times = [sheet.find(name, "data.time") for name in spec.time_columns]
    weight = sheet.find(spec.weight, "data.weight") if spec.weight else None
    flag = sheet.find(test_column, "test.column") if test_column else None
    candidates = [name for name in sheet.names if name not in (target, group, *times, weight, flag)]
    features, left_out = requested_features(candidates, sheet.find, spec)
    if target in (*features, group, *times):
        raise SelectionError(f"{target!r} is the target, so it cannot be in data.columns, data.group or data.time.")
    if target in (weight, flag):
        raise SelectionError(f"{target!r} is the target, so it cannot be data.weight or test.column.")
    if flag in features:
        raise SelectionError(f"{flag!r} is test.column, so it cannot be a feature. Take it out of data.columns.")
    categorical = {sheet.find(name, "data.categorical") for name in spec.categorical or ()}
    for name in filter(None, (target, group, *times, weight, flag)):
        reader.check_named_once(name)
        reader.columns[name].check_readable()

    reader.check_rows(categorical)  # before any guess, which a row of totals would mislead
    if spec.columns is None:
        left_out |= _guess_left_out(reader, features, target, {*categorical, *named})
        features = [name for name in features if name not in left_out]
        if not features and times:
            notice(f"There is no other column, so the time column {times[0]!r} is the feature.")
            features = times[:1]
    return Roles(target, features, group, times, weight, flag, categorical, left_out, named)


def requested_features(
    candidates: list[str], find: Callable[[str, str], str], spec: DataSpec
) -> tuple[list[str], dict[str, str]]:
    """Return data.columns, or else the `candidates`, without data.drop; and what was dropped, with that reason.

    `find(name, key)` gives the column that a config key means.
    """
    left_out = {find(name, "data.drop"): DROPPED for name in spec.drop or ()}
    if spec.columns is not None:
        named = [find(name, "data.columns") for name in spec.columns]
        candidates = list(dict.fromkeys(named))
    return [name for name in candidates if name not in left_out], left_out


def without_target_copies(roles: Roles, values: dict[str, Values], spec: DataSpec) -> Roles:
    """Leave out the exact copies of the target, unless data.columns names them. Warn of any other copy."""
    left_out = dict(roles.left_out)
    for name, is_exact in target_copies(values, roles.features, roles.target).items():
        if is_exact and spec.columns is None:
            left_out[name] = "a copy of the target"
        else:
            notice(f"Column {name!r} is a copy of the target, in the same or another coding. data.drop leaves it out.")
    features = [name for name in roles.features if name not in left_out]
    return replace(roles, features=features, left_out=left_out)


def check_has_features(features: list[str], label: str) -> None:
    if not features:
        raise SelectionError(f"{label} has no column left to predict from. Name the features in data.columns.")


def with_stored_features(roles: Roles, precedent: Precedent) -> Roles:
    """Return the roles with the features that a stored run used, for its replay."""
    now_left_out = [f"{name!r} ({roles.left_out[name]})" for name in precedent.features if name in roles.left_out]
    if now_left_out:
        notice(f"The stored run used {listing(now_left_out)}, and so does its replay. A new run would leave that out.")
    return replace(roles, features=precedent.features, left_out=precedent.left_out)


def _guess_left_out(reader: Reader, features: list[str], target: str, wanted: Collection[str]) -> dict[str, str]:
    """Return the columns that seem not to be features, such as ids, each with the reason."""
    guessable = [name for name in features if name not in wanted and name not in reader.sheet.repeated_names]
    reasons = {name: reason_to_leave_out(reader.columns[name], reader.columns[target]) for name in guessable}
    left_out = {name: reason for name, reason in reasons.items() if reason}
    if len(left_out) == len(features):  # then the user means to predict from one, such as a day 1, 2, 3, …
        return {name: reason for name, reason in left_out.items() if reason not in DOUBTFUL}
    return left_out
