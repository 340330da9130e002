"""Cautions: checks for the usual ways in which an estimate misleads. Each returns a warning with a remedy, or None."""

from collections.abc import Callable
from typing import Any

from selection.assess.base import Assessment, Strictness
from selection.assess.cautions import extrapolation, leak, rows, shift, subjects, winner
from selection.assess.scored_model import ScoredModel
from selection.assess.study import Study
from selection.core.result import Caution

# The gravest first.
_CHECKS: dict[str, Callable[[Study], str | None]] = {
    "leak": leak.leak,
    "subjects": subjects.subjects,
    "no_estimate": winner.no_estimate,
    "test_rows_seen": rows.test_rows_seen,
    "repeated_rows": rows.repeated_rows,
    "columns_moved": winner.columns_moved,
    "shift": shift.shift,
    "one_class_folds": rows.one_class_folds,
    "dependent_rows": rows.dependent_rows,
    "no_interval": winner.no_interval,
    "few_groups": rows.few_groups,
    "single_row_groups": rows.single_row_groups,
    "extrapolation": extrapolation.steep_beyond_the_data,
    "heavy_tail": rows.heavy_tail,
    "skewed_target": rows.skewed_target,
    "near_baseline": winner.near_baseline,
    "class_too_rare": rows.class_too_rare,
    "rare_class": rows.rare_class,
    "last_value": winner.worse_than_last_value,
    "grid_edge": winner.grid_edge,
}
# Those that read the held-out rows behind the reported error, and need no search.
_OF_HELD_OUT_ROWS: list[Callable[[ScoredModel], str | None]] = [
    *(rows.test_rows_seen, shift.shift, rows.dependent_rows, winner.no_interval, rows.few_groups),
    *(rows.heavy_tail, winner.near_baseline, rows.rare_class, winner.worse_than_last_value),
]


class Cautions(Assessment):
    """The warnings of all checks that find something. They read the estimates, so this assessment runs last."""

    name = "cautions"

    def applies(self, study: Study) -> bool:
        return True

    def assess(self, study: Study) -> list[Caution]:
        return [{"name": name, "text": text} for name, check in _CHECKS.items() if (text := check(study))]

    def compared(self, part: list[Caution], strictness: Strictness) -> dict[str, Any]:
        # Each turns on a threshold, which the last digits can cross.
        return {self.name: [caution["name"] for caution in part]} if strictness.bit_for_bit else {}


def on_later_rows(scored: ScoredModel, earlier: list[Caution]) -> list[Caution]:
    """Return an evaluation's cautions: those of its own rows, and those of the `earlier` search that still hold."""
    texts = {each["name"]: each["text"] for each in earlier if each["name"] != "no_estimate"}
    names = {check: name for name, check in _CHECKS.items()}
    texts |= {names[check]: check(scored) or "" for check in _OF_HELD_OUT_ROWS}
    return [{"name": name, "text": texts[name]} for name in _CHECKS if texts.get(name)]
