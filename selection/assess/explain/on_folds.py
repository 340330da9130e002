"""Measure importance in a run that has only its own folds, by refitting the winner without some of them."""

from dataclasses import replace

import numpy as np

from selection.assess.probing.shuffles import Importances, Shuffles
from selection.assess.probing.workload import MERGED_FOLDS
from selection.assess.study import Study
from selection.base.errors import SelectionError, without_notices
from selection.core.folds import Folds

_FEWEST_ROWS = 20


def importances(study: Study) -> Importances | None:
    """Return the importances on as many of the last folds as there is time to refit for."""
    work, folds, winner = study.workload, study.problem.folds, study.selection.winner
    assert work
    one_repeat = len(folds) // folds.repeats
    if one_repeat > MERGED_FOLDS and not folds.training and not winner.step.fold_subsets:
        parts = [range(first, one_repeat, MERGED_FOLDS) for first in range(MERGED_FOLDS)]
        folds = Folds.holding_out(folds.rows, [np.concatenate([folds.test(fold) for fold in part]) for part in parts])
    least, enough = 1 + np.searchsorted(folds.sizes[::-1].cumsum(), [_FEWEST_ROWS, work.rows])
    chosen = list(range(len(folds)))[-np.clip(work.refits, least, enough) :]
    problem = replace(study.problem, folds=folds)
    selection, shuffles = (
        replace(study.selection, problem=problem),
        Shuffles.drawn(work, folds.only(chosen), study.seed),
    )
    by_fold = []
    for place, fold in enumerate(chosen):
        try:
            with without_notices():  # of a model that nobody will use
                model = study.model if folds.score_only else selection.refit(fold)
        except SelectionError:  # the fewer rows may not do for it
            return None
        by_fold.append(shuffles.predictions(model, place, study.data.with_validation, problem.output, problem.classes))
    evidence = study.evidence_of(problem.on_folds(chosen), np.empty(0))
    return shuffles.importances(evidence, by_fold, study.options.delta)
