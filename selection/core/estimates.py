"""The estimates of a winner's error on new rows, in the one order in which a run prefers them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

EstimateKind = Literal["bootstrap", "nested", "test"]
RowsKind = Literal["cv", "nested", "test"]


@dataclass(frozen=True)
class HeldOutRows:
    """A set of rows that a model was scored on and not fitted on, and the estimate that they give."""

    kind: RowsKind  # in `metrics_source`
    level: str  # in the stored tables
    words: str  # how a report names the rows
    estimate: EstimateKind  # its field in a result
    estimate_words: str  # how a report names the estimate


TEST_ROWS = HeldOutRows("test", "test", "the test rows", "test", "test rows")
OUTER_FOLDS = HeldOutRows("nested", "outer", "the outer folds", "nested", "nested")
OWN_FOLDS = HeldOutRows("cv", "cv", "the held-out rows", "bootstrap", "bias-corrected")

# The least optimistic come first: test rows score the final model itself, outer folds score the
# same procedure on fewer rows, and the run's own folds chose the winner.
PREFERRED = (TEST_ROWS, OUTER_FOLDS, OWN_FOLDS)
BY_KIND = {rows.kind: rows for rows in PREFERRED}
BY_ESTIMATE = {rows.estimate: rows for rows in PREFERRED}


def estimates_in(result: Mapping[str, Any]) -> dict[EstimateKind, Any]:
    """Return the estimates that a result has, by their kinds. The first is the one to report."""
    return {kind: result[kind] for kind in BY_ESTIMATE if result.get(kind)}


def rows_to_rank_by(result: Mapping[str, Any]) -> HeldOutRows | None:
    """Return the rows of a result's first estimate that may decide between runs, as that of the test rows may not."""
    defined = (kind for kind, part in estimates_in(result).items() if part["error"] is not None)
    return next((BY_ESTIMATE[kind] for kind in defined if kind != TEST_ROWS.estimate), None)


def best_rows(result: Mapping[str, Any]) -> HeldOutRows:
    """Return the rows of a result's first estimate. A run without any still has its own folds."""
    return next((BY_ESTIMATE[kind] for kind in estimates_in(result)), OWN_FOLDS)
