"""A permutation test: how often the whole selection does as well on shuffled targets (Ojala and Garriga 2010).

Each shuffle repeats the search. Where predictions are linear in the target, all shuffles share the folds' work.
"""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from selection import engines
from selection.assess.base import Assessment
from selection.assess.study import Study
from selection.base.errors import SelectionError, notice, without_notices
from selection.base.interrupts import until_interrupted
from selection.base.progress import with_progress, without_progress
from selection.base.workers import parallel_map
from selection.core.problem import Problem
from selection.core.result import Permutation, Shuffled
from selection.core.strategies.base import Sample, Strategy
from selection.search.cv_error import PREDICTIONS_AT_ONCE, cv_errors, standard_errors
from selection.search.procedure import Search

_SHARED_COST = 0.02  # of a search, for each shuffle that shares the folds' work
_MOST_BATCHES = 200


@dataclass(frozen=True)
class Shuffler:
    """The numbered shuffles of a problem's targets: between rows, between whole groups, or within groups."""

    problem: Problem
    cv: Strategy
    seed: int
    is_ranked: bool  # the loss ranks scores across folds, as AUC does, which `cv` allows for

    @cached_property
    def kind(self) -> Shuffled:
        if self.problem.groups is None:
            return "rows"
        return "groups" if self._is_constant_in_groups(self.problem.y) else "within_groups"

    @cached_property
    def share_that_can_change(self) -> float:
        """The share of the rows that have a different target to swap with."""
        blocks, y = self._blocks[self._units], self.problem.y
        varies = np.bincount(blocks, y != y[np.unique(blocks, return_index=True)[1]][blocks]) > 0
        return float(varies[blocks].mean())

    def sources(self, number: int) -> np.ndarray:
        """Return, for each row, the row whose target it gets in the shuffle of this number."""
        random, blocks = np.random.default_rng([self.seed, number]), self._blocks
        drawn = random.permutation(len(blocks))
        sources = np.empty(len(blocks), int)
        sources[self._by_block] = drawn[np.argsort(blocks[drawn], kind="stable")]
        return np.asarray(self._first_rows[sources][self._units])

    def shuffled(self, number: int) -> Problem:
        problem, sources = self.problem, self.sources(number)
        y, weights, folds = problem.y[sources], problem.weights, problem.folds
        # A weight often says how exact or how rare its target is, so it goes along if it can.
        if weights is not None and (self.kind != "groups" or self._is_constant_in_groups(weights)):
            weights = weights[sources]
        # Folds that were balanced for the true classes would favour them over the shuffled ones.
        if problem.class_count and not folds.score_only:
            folds = self.cv.split(Sample(len(y), y, problem.groups, self.seed, is_ranked=self.is_ranked))
        return replace(problem, y=y, weights=weights, folds=folds, keeps_outputs=False)

    @cached_property
    def _units(self) -> np.ndarray:
        """Each row's unit, which is shuffled as a whole: its group, or the row itself."""
        groups = self.problem.groups
        return groups if groups is not None and self.kind == "groups" else np.arange(len(self.problem.y))

    @cached_property
    def _first_rows(self) -> np.ndarray:
        return np.unique(self._units, return_index=True)[1]

    @cached_property
    def _blocks(self) -> np.ndarray:
        """Each unit's block, within which it is shuffled. A validation file's rows stay among themselves."""
        groups, folds = self.problem.groups, self.problem.folds
        if groups is not None and self.kind == "within_groups":
            return groups
        return (self._first_rows >= folds.rows - folds.score_only).astype(int)

    @cached_property
    def _by_block(self) -> np.ndarray:
        return np.argsort(self._blocks, kind="stable")

    def _is_constant_in_groups(self, values: np.ndarray) -> bool:
        groups = self.problem.groups
        assert groups is not None
        return bool((values == values[np.unique(groups, return_index=True)[1]][groups]).all())


class PermutationTest(Assessment):
    """The p-value of the winner's cross-validation error, among the winners' errors on shuffled targets."""

    name = "permutation"

    def applies(self, study: Study) -> bool:
        return study.options.permutations > 0

    def assess(self, study: Study) -> Permutation:
        count, cv = study.options.permutations, study.options.cv
        observed = study.selection.winner.error
        assert cv
        shuffler = Shuffler(study.problem, cv, study.seed, study.loss.pools_ranks)
        if shuffler.share_that_can_change < 0.5:
            notice(
                f"The target varies within groups, so it is shuffled only within them. That can change just "
                f"{shuffler.share_that_can_change:.0%} of the rows, so the permutation test has little power."
            )
        errors = _by_shared_work(study, shuffler, count) if shares_work(study.search) else None
        if errors is None:
            errors = _by_searching(study.search, shuffler, count)
        if failed := int(np.isnan(errors).sum()):
            notice(f"Every candidate failed on {failed:,} shuffled targets. They count as doing as well as the winner.")
        study.shuffled_errors = errors
        as_good = int((~(errors > observed + study.scoring.rounding(observed))).sum())
        typical = float(np.nanmedian(errors)) if failed < count else None
        return {"count": count, "p": (1 + as_good) / (1 + count), "shuffled": shuffler.kind, "median_error": typical}


def shares_work(search: Search) -> bool:
    """Whether the shuffles differ only in targets, which every family's engine can take many of at once."""
    problem, procedure = search.problem, search.procedure
    if problem.class_count or problem.weights is not None or procedure.blends:
        return False
    if search.evaluations > 1 or search.space.sizes != [search.space.features]:
        return False
    chosen = (engines.choose_engine(problem, grid, procedure.engine).engine for grid in procedure.grids)
    return all(engine and engine.serves_other_targets for engine in chosen)


def work_in_searches(search: Search, count: int) -> float:
    """Return the cost of `count` shuffles, as a multiple of one search's."""
    return count * (_SHARED_COST if count and shares_work(search) else 1)


def _by_searching(search: Search, shuffler: Shuffler, count: int) -> np.ndarray:
    """Return the winner's error in each shuffle, by a new search. NaN where every candidate fails."""
    procedure = replace(search.procedure, n_jobs=1, spares_short_work=False)
    batches = np.array_split(np.arange(count), min(count, _MOST_BATCHES))
    n_jobs = search.workers_for_repeats(count)
    work = partial(_winners_errors, replace(search, procedure=procedure), shuffler)
    sizes = list(map(len, batches))
    return np.concatenate(list(parallel_map(work, batches, n_jobs, "shuffles", threads=False, sizes=sizes)))


def _winners_errors(search: Search, shuffler: Shuffler, numbers: np.ndarray) -> np.ndarray:
    errors = np.full(len(numbers), np.nan)
    with without_notices(), without_progress():
        for index, number in enumerate(until_interrupted(numbers.tolist())):
            with suppress(SelectionError):
                errors[index] = replace(search, problem=replace(shuffler.shuffled(number), n_jobs=1)).run().winner.error
    return errors


def _by_shared_work(study: Study, shuffler: Shuffler, count: int) -> np.ndarray | None:
    """Return the winner's error in each shuffle, predicting many at once. None if an engine cannot do so safely."""
    problem, selection, predictors = study.problem, study.selection, []
    for path in selection.paths:
        engine = engines.choose_engine(problem, path.grid, study.search.procedure.engine).engine
        if engine is None or (predictor := engine.for_other_targets()) is None:
            return None
        predictors.append(predictor)
    # The contenders, in the order that breaks ties, among all families' grid points.
    starts = np.cumsum([0, *(len(path.grid) for path in selection.paths)])
    firsts = {path.grid.name: first for path, first in zip(selection.paths, starts, strict=False)}
    order = [firsts[each.family] + each.point for each in selection.contenders()]
    at_once = max(1, PREDICTIONS_AT_ONCE // (len(order) * len(problem.folds.held_out)))
    batches, errors = range(0, count, at_once), []
    for first in with_progress(batches, "shuffles", len(batches)):
        targets = problem.y[[shuffler.sources(number) for number in range(first, min(first + at_once, count))]]
        predictions = np.concatenate([predict(targets) for predict in predictors], axis=1)
        errors += [_chosen_error(study, y, for_y[order]) for y, for_y in zip(targets, predictions, strict=True)]
    return np.array(errors)


def _chosen_error(study: Study, y: np.ndarray, predictions: np.ndarray) -> float:
    """Return the error of the contender that `Selection.choose` would pick, from their predictions of `y`."""
    problem, scoring = replace(study.problem, y=y), study.scoring
    with np.errstate(all="ignore"):
        errors, by_fold = cv_errors(problem, study.loss, predictions)
    errors[~np.isfinite(errors)] = np.nan
    best = scoring.first_best(errors)
    if study.selection.rule == "one_se":
        (se,) = standard_errors(problem, study.loss, predictions[[best]], by_fold[[best]], scoring.seed)
        best = scoring.first_best(errors, allowance=np.nan_to_num(se))
    return float(errors[best])
