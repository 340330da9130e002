"""List the methods that have been corrected since an earlier release, and what each may change in a replay.

A replay of an old run is compared with it field by field, by paths such as `nested.low`. A difference is excused if
a correction applies to the run and covers the field. A "format" is the version of the layout of a stored run.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from selection.assess.study import Study
from selection.core.pipelines import parts
from selection.core.svm_scores import final_svm

_OF_THE_FINAL_MODEL = r"best\.training_error|nested|test|surrogates|bound\.(test_set|conformal|vc|float64|margin)"
_ALL_BUT_THE_WINNER = r"(?!best\.(family|params|features))"
# A replay takes its splits as they were stored, so it matches, and repeats this fault.
DIVIDED_TIMES = "a time split now keeps the rows of one time on one side, which this run's splits do not"


@dataclass(frozen=True)
class Correction:
    """One corrected method."""

    text: str  # for the user
    fields: str  # a pattern for the start of each field's path that it may change
    applies: Callable[[Study], bool] = lambda study: True
    changes_search: bool = False  # it may change a fold error or the winner; that is not excused, but it is named
    last_format: int = 1  # the last whose runs lack the correction

    def explains(self, field: str) -> bool:
        return re.match(self.fields, field) is not None


def _has_a_column_empty_in_training(study: Study) -> bool:
    table, splits = study.problem.table, study.data.splits
    if not table.has_missing.any():
        return False
    known = table.values[:, table.has_missing] == table.values[:, table.has_missing]  # NaN is unequal to itself
    trainings = [train for train, _ in splits.folds] if not splits.folds.leaves_one_out else []
    if splits.outer:
        for (outer, _), inner in zip(splits.outer, splits.inner, strict=True):
            in_order = np.sort(outer)
            trainings += [in_order[train] for train, _ in inner]
    return bool((known.sum(axis=0) < 2).any() or any(not known[train].any(axis=0).all() for train in trainings))


def _ranks_svm_scores(study: Study) -> bool:
    grids = study.search.procedure.grids
    return study.problem.output == "score" and any(final_svm(grid.estimator) is not None for grid in grids)


def _has_a_reordered_grid(study: Study) -> bool:
    grids = study.search.procedure.grids
    return study.selection.rule == "one_se" and any(
        grid.simplest_first != sorted(grid.simplest_first) for grid in grids
    )


def _has_sparse_outer_winners(study: Study) -> bool:
    nested = study.parts["nested"]
    return bool(nested) and any(fold["used_features"] != fold["features"] for fold in nested["folds"])


def _has_newly_seeded_parts(study: Study) -> bool:
    grids = study.search.procedure.grids
    splitters = (getattr(part, "cv", None) for grid in grids for part in parts(grid.estimator))
    return any(grid.swapped for grid in grids) or any(hasattr(each, "random_state") for each in splitters)


def _has_groups(study: Study) -> bool:
    return study.problem.groups is not None


def _holds_out_groups_once(study: Study) -> bool:
    splits = study.data.splits
    return _has_groups(study) and any(len(folds) == 1 for folds in (splits.folds, splits.outer or splits.folds))


_CORRECTIONS = [
    Correction("the bootstrap estimate and its interval, which a hopeless candidate could inflate", "bootstrap"),
    Correction("the nested estimate's interval, which was too narrow", r"nested\.(low|high)"),
    Correction("the test for ties, which a hopeless candidate could pass", r"candidates\[\d+\]\.tied_with_best"),
    Correction("the test_set bound on a clipped loss, which is now the tighter betting bound", r"bound\.test_set"),
    Correction("a clipped bound is now set beside the clipped baseline", r"bound\.\w+\.(vacuous|rows_needed)"),
    Correction("bounds now weight groups as the error beside them does", "bound", _has_groups),
    Correction(
        "rows that repeat across a split now void a guarantee",
        "bound",
        lambda study: bool(study.data.repeats_across_folds or study.data.test_rows_seen),
    ),
    Correction(
        "a winner that its engine scored converged is now refitted to convergence",
        _OF_THE_FINAL_MODEL + r"|bound\.binomial",
        lambda study: any(map(study.selection.is_solved_further, study.selection.candidates)),
    ),
    Correction(
        "nested CV's stability now counts the features that a sparse winner really uses",
        r"nested\.(stability|frequency)",
        _has_sparse_outer_winners,
    ),
    Correction(
        "the standard error of one split now counts groups, and not rows",
        r"(best|nested|candidates\[\d+\]|path\[\d+\])\.se",
        _holds_out_groups_once,
    ),
    Correction(
        "rule=one_se on one split now takes its standard error over groups, and not rows",
        _ALL_BUT_THE_WINNER,
        lambda study: study.selection.rule == "one_se" and _holds_out_groups_once(study),
        changes_search=True,
    ),
    Correction(
        "rule=one_se now finds the simplest value in any order of the grid",
        _ALL_BUT_THE_WINNER,
        _has_a_reordered_grid,
        changes_search=True,
    ),
    Correction(
        "an SVM's scores that differ only by solver noise are now tied",
        _ALL_BUT_THE_WINNER,
        _ranks_svm_scores,
        changes_search=True,
    ),
    Correction(
        "the seed now reaches estimators that are grid values, and the shuffles inside a step",
        _ALL_BUT_THE_WINNER,
        _has_newly_seeded_parts,
        changes_search=True,
    ),
    Correction(
        "a column that is empty in a fold's training rows is now left out of its predictions",
        _ALL_BUT_THE_WINNER,
        _has_a_column_empty_in_training,
        changes_search=True,
    ),
    Correction(
        "the intervals, which were too wide after cross-validation on many rows, and too narrow on few skewed losses",
        r"(bootstrap|nested|test)\.(low|high)",
        last_format=2,
    ),
]


def corrections_since(stored_format: int, study: Study) -> list[Correction]:
    """Return the corrections that a run of this format lacks, and that apply to its replay, `study`."""
    return [each for each in _CORRECTIONS if stored_format <= each.last_format and each.applies(study)]
