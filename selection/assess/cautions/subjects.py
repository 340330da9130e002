"""A caution for rows that repeat subjects, so that a model is rewarded for recognizing them.

A column is a suspect if it has many values that repeat, and the target differs between them with no smooth trend, as
it would for an amount. They must also repeat about evenly, or fix another column, as a person fixes an age. They are
subjects if the winner is worse on values that it has not seen.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import stats

from selection.assess.cautions.trial import is_worse, winner_again
from selection.assess.screen import ranked_target
from selection.assess.study import Study
from selection.base.errors import listing, without_notices
from selection.core.problem import Problem
from selection.core.strategies.base import Sample
from selection.core.strategies.shuffled import KFold
from selection.data.parsing.bad_columns import setting

_MOST_FEATURES = 30  # the most telling
_MOST_CLASSES = 10  # the commonest
_FEWEST_SUBJECTS = 13  # of equal size. Fewer are categories, such as months
_LEAST_ROWS_EACH = 1.5
_BY_CHANCE = 0.001
_LEAST_ROUGH = 0.25  # of the variance between the values: the part that their neighbours do not explain
_COVARIATES, _MOST_SUSPECTS = 3, 5
_EVEN = 0.7  # effective values, as a share of all. Those of a category, such as a district, are less even
_MOSTLY_CONSTANT = 0.8  # Cohen's κ: how often two rows of a subject agree in a column, beyond chance


@dataclass(frozen=True, eq=False)
class _Column:
    name: str
    codes: np.ndarray  # of each row, from 0, in the order of the values
    is_ordered: bool

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.codes)

    @property
    def effective_values(self) -> float:
        """The number of equally frequent values that would repeat as often."""
        return float(len(self.codes) ** 2 / np.square(self.sizes).sum())

    def means(self, variables: np.ndarray) -> np.ndarray:
        """Return the means (variables, values) of an array (variables, rows)."""
        return np.asarray(np.array([np.bincount(self.codes, each) for each in variables]) / self.sizes)


def subjects(study: Study) -> str | None:
    dataset, problem = study.data.dataset, study.problem
    if dataset.group or dataset.valid or study.options.time_ordered or problem.table.is_sparse:
        return None  # the user has said what a new row is
    if not (suspect := _suspect(study)):
        return None
    marker, along = suspect
    trial = winner_again(study, _kept_together(study, marker.codes), study.selection.winner.subset)
    if not trial or not is_worse(study, trial):
        return None
    together = f", with {listing(map(repr, along), 4)} constant within each" if along else ""
    return (
        f"{marker.name!r} seems to mark {marker.codes.max() + 1:,} repeated subjects{together}. With each one's rows "
        f"kept together, the winner's cross-validated {study.reading.name} is {study.figure(trial.error)}, and not "
        f"{study.figure(study.selection.winner.error)}. If it is to predict for new subjects, set "
        f"{setting('group', marker.name)}."
    )


def _suspect(study: Study) -> tuple[_Column, list[str]] | None:
    """Return the column that most likely marks subjects, and the names of those that are constant within them."""
    columns, target = _columns(study), _as_numbers(study.problem)
    covariates = stats.rankdata(np.nan_to_num(study.problem.table.values[:, study.screen[0][:_COVARIATES]]), axis=0)
    strengths = {column: float(f"{_strength(column, target, covariates.T):.6g}") for column in columns}
    for marker in sorted(filter(strengths.get, columns), key=lambda column: -strengths[column])[:_MOST_SUSPECTS]:
        along = [each.name for each in columns if each is not marker and _is_constant_within(each, marker)]
        if along or marker.effective_values >= _EVEN * len(marker.sizes):
            return marker, along
    return None


def _columns(study: Study) -> list[_Column]:
    """Return the columns that are no features, such as a dropped id, and then the most telling features."""
    data, table = study.data, study.problem.table
    unused = data.dataset.unused.reindex(data.used.numbers)
    found = [(name, column.to_numpy(float), column.dtype == float) for name, column in unused.items()]
    for feature in sorted(study.screen[0][:_MOST_FEATURES]):
        found.append((data.dataset.features[feature], table.values[:, feature], feature not in table.levels))
    return [_Column(name, np.unique(values, return_inverse=True)[1], is_ordered) for name, values, is_ordered in found]


def _as_numbers(problem: Problem) -> np.ndarray:
    """Return the target as (variables, rows): its ranks, or its classes' indicators."""
    if not problem.class_count:
        return ranked_target(problem)[None]
    return np.asarray(problem.y == np.argsort(-np.bincount(problem.y))[:_MOST_CLASSES, None], dtype=float)


def _strength(column: _Column, target: np.ndarray, covariates: np.ndarray) -> float:
    """Return how precisely a value's rows give its mean target, or 0 if the values cannot be subjects.

    The `covariates`' slopes within the values are taken out first, as a strong one, such as time, would hide the rest.
    """
    sizes, rows = column.sizes, len(column.codes)
    if rows < _LEAST_ROWS_EACH * len(sizes) or column.effective_values < _FEWEST_SUBJECTS:
        return 0
    varying = covariates - column.means(covariates)[:, column.codes]
    target = target - np.linalg.lstsq(varying @ varying.T, varying @ target.T)[0].T @ covariates
    means = column.means(target)
    between = (np.square(means - target.mean(axis=1, keepdims=True)) @ sizes).sum() / (len(sizes) - 1)
    within = np.square(target - means[:, column.codes]).sum() / (rows - len(sizes)) + 1e-12 * target.var()
    rough, freedom = between, len(sizes) - 1.0
    if column.is_ordered:  # second differences remove a smooth trend, and are worth about half as many free terms
        variances = np.convolve(1 / sizes, [1, 4, 1], "valid")
        rough, freedom = (np.square(np.diff(means, 2)).sum(axis=0) / variances).mean(), freedom / 2
    if rough - within <= _LEAST_ROUGH * (between - within) or not between > within:
        return 0
    is_beyond_chance = stats.f.sf(rough / within, freedom, rows - len(sizes)) < _BY_CHANCE
    return float(sizes.mean() / within) if is_beyond_chance else 0


def _kept_together(study: Study, groups: np.ndarray) -> Problem:
    """Return the run's problem with these groups, in about as many folds."""
    problem = study.problem
    folds = int(np.clip(len(problem.folds) // problem.folds.repeats, 3, 10))
    labels = problem.y if problem.class_count else None
    sample = Sample(len(groups), labels, groups, study.search.procedure.seed, is_ranked=study.loss.pools_ranks)
    with without_notices():
        return replace(problem, groups=groups, folds=KFold(folds).split(sample))


def _is_constant_within(column: _Column, marker: _Column) -> bool:
    def equal_pairs(codes: np.ndarray) -> float:
        counts = np.unique(codes, return_counts=True)[1]
        return float(counts @ (counts - 1))

    rows = len(column.codes)
    within = equal_pairs(marker.codes * rows + column.codes) / equal_pairs(marker.codes)
    by_chance = equal_pairs(column.codes) / (rows * (rows - 1))
    return within - by_chance > _MOSTLY_CONSTANT * (1 - by_chance)
