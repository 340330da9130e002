"""A caution for rows that repeat subjects, so that a model is rewarded for recognizing them."""

from dataclasses import replace

import numpy as np

from selection.assess.cautions.markers import likeliest_marker
from selection.assess.cautions.trial import is_worse, winner_again
from selection.assess.study import Study
from selection.base.errors import listing, without_notices
from selection.core.problem import Problem
from selection.core.strategies.base import Sample
from selection.core.strategies.shuffled import KFold
from selection.data.parsing.bad_columns import setting


def subjects(study: Study) -> str | None:
    """Warn if the winner is worse on values of the likeliest marker that it has not seen."""
    dataset, winner = study.data.dataset, study.selection.winner
    has_own_split = dataset.group or dataset.valid or study.options.time_ordered  # which says what a new row is
    if has_own_split or study.problem.table.is_sparse or not (suspect := likeliest_marker(study)):
        return None
    marker, along = suspect
    trial = winner_again(study, _kept_together(study, marker.codes), winner.subset)
    if not trial or not is_worse(study, trial):
        return None
    seems, fix = "seems", f"set {setting('group', marker.names[0])}"
    if len(marker.names) > 1:
        seems, fix = "together seem", "add a column that tells them apart, and name it in data.group"
    constant = f", with {listing(map(repr, along), 4)} constant within each" if along else ""
    return (
        f"{listing(map(repr, marker.names))} {seems} to mark {len(marker.sizes):,} repeated subjects{constant}. With "
        f"each one's rows kept together, the cross-validated {study.reading.name} of {winner.family} is "
        f"{study.figure(trial.error)}, and not {study.figure(winner.error)}. To predict for new subjects, {fix}."
    )


def _kept_together(study: Study, groups: np.ndarray) -> Problem:
    """Return the run's problem with these groups, in about as many folds."""
    problem = study.problem
    folds = int(np.clip(len(problem.folds) // problem.folds.repeats, 3, 10))
    labels = problem.y if problem.class_count else None
    sample = Sample(len(groups), labels, groups, study.seed, is_ranked=study.loss.pools_ranks)
    with without_notices():
        return replace(problem, groups=groups, folds=KFold(folds).split(sample))
