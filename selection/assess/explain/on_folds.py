"""Measure importance in a run that has only its own folds, by refitting the winner without some of them."""

from dataclasses import replace

import numpy as np
import pandas as pd

from selection.assess.probing.shuffles import FEWEST_BLOCKS, Importances, Shuffles, strata_of
from selection.assess.probing.workload import MERGED_FOLDS
from selection.assess.study import Study
from selection.base.errors import SelectionError, without_notices
from selection.core.folds import Folds
from selection.core.problem import Problem

_FEWEST_ROWS = 20


def importances(study: Study) -> Importances | None:
    """Return the importances on as many of the last folds as there is time to refit for."""
    work, problem = study.workload, replace(study.problem, folds=_merged(study))
    assert work
    folds, selection = problem.folds, replace(study.selection, problem=problem)
    first = max(min(len(folds) - work.refits, _first_of_enough(problem)), 0)
    strata = np.where(folds.held_out_folds >= first, strata_of(problem, problem.held_out_y), -1)
    shuffles, by_fold = Shuffles.drawn(work, folds, strata, study.seed), []
    for fold in range(first, len(folds)):
        try:
            with without_notices():  # of a model that nobody will use
                model = study.model if folds.score_only else selection.refit(fold)
        except SelectionError:  # the fewer rows may not do for it
            return None
        by_fold.append(shuffles.predictions(model, fold, study.data.with_validation, problem.output, problem.classes))
    return shuffles.importances(study.evidence_of(problem, np.empty(0)), by_fold, study.options.delta)


def _merged(study: Study) -> Folds:
    """Return the run's folds, as fewer and larger ones unless each has its own training rows or features."""
    folds = study.problem.folds
    one_repeat = len(folds) // folds.repeats
    if one_repeat <= MERGED_FOLDS or folds.training or study.selection.winner.step.fold_subsets:
        return folds
    parts = [range(first, one_repeat, MERGED_FOLDS) for first in range(MERGED_FOLDS)]
    return Folds.holding_out(folds.rows, [np.concatenate([folds.test(fold) for fold in part]) for part in parts])


def _first_of_enough(problem: Problem) -> int:
    """Return the fold from which on there are enough rows, and enough groups for an interval."""
    backwards = problem.folds.held_out_folds[::-1]
    units = np.cumsum(~pd.Series(problem.held_out_units[::-1]).duplicated().to_numpy())
    return int(backwards[min(max(_FEWEST_ROWS - 1, int(np.searchsorted(units, FEWEST_BLOCKS))), len(units) - 1)])
