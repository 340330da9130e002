"""Try a suspicion out: cross-validate the winner once more, on other folds or features, and see if it is worse."""

from dataclasses import replace

import numpy as np

from selection.assess.evidence import Evidence
from selection.assess.study import Study
from selection.base.errors import without_notices
from selection.core.folds import weights_of
from selection.core.problem import Problem
from selection.core.table import Subset
from selection.engines.base import Batch
from selection.search.cv_error import resampled_counts
from selection.search.scoring import Evaluator

_RESAMPLES, _MOST_UNITS = 200, 2_000
_MATERIAL, _BY_CHANCE = 0.1, 0.05


def winner_again(study: Study, problem: Problem, subset: Subset) -> Evidence | None:
    """Return the winner's held-out predictions on other folds or features. None if it cannot be fitted there.

    Its settings were tuned to what is now taken away, so its family's are all tried again if that is quick.
    """
    winner, search = study.selection.winner, study.search
    family = min(study.selection.paths.index(winner.path), len(search.seconds) - 1)  # a blend comes after them all
    is_quick = search.seconds[family] / search.evaluations <= study.seconds_for_refits
    grid = winner.path.grid if is_quick else winner.path.grid.only([winner.point])
    problem = replace(problem, keeps_outputs=False, n_jobs=search.workers[family])
    with without_notices():
        step = Evaluator(problem, grid, study.scoring, search.procedure.engine).best_of(Batch([subset]))
    if step.predictions is None or not np.isfinite(step.least_error):
        return None
    return study.evidence_of(problem, step.predictions[study.scoring.first_best(step.errors)])


def is_worse(study: Study, trial: Evidence) -> bool:
    """Whether the trial's error is above the winner's by a tenth, and not by chance.

    Chance is judged by a paired bootstrap of the trial's rows or groups, among the rows that both have held out.
    """
    own, scoring = study.evidence["cv"], study.scoring
    if not trial.error - own.error > _MATERIAL * abs(own.error) + scoring.rounding(own.error):
        return False
    rows, in_own, in_trial = np.intersect1d(own.problem.folds.held_out, trial.problem.folds.held_out, False, True)
    units = np.unique(trial.problem.held_out_units[in_trial], return_inverse=True)[1] % _MOST_UNITS
    counts = resampled_counts(np.random.default_rng(own.seed), units.max() + 1, _RESAMPLES)
    predictions = np.array([own.predictions[in_own], trial.predictions[in_trial]])
    weights = weights_of(own.problem.weights, rows)
    excess = np.diff(study.loss.resampled(own.problem.y[rows], predictions, counts, units, weights)).ravel()
    return bool((excess <= 0).mean() <= _BY_CHANCE)
