"""Run a model selection. A `Procedure` says what competes and how; applied to data, it gives a `Search` to run.

In `Search.run`, the feature method "walks" each family: it scores some subsets of the features at every grid point.
The outcome is a `Selection`. `SelectionCV`, the command line and each outer fold of nested CV all go this way.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from joblib import effective_n_jobs
from sklearn.utils import check_array, check_consistent_length, check_random_state, column_or_1d
from sklearn.utils.multiclass import type_of_target

from selection.base import limits
from selection.base.errors import SelectionError, listing, notice
from selection.base.progress import each_family
from selection.base.resources import affordable
from selection.base.workers import single_threaded
from selection.core.family import Family, classifying, expand
from selection.core.grid import Grid
from selection.core.losses.base import Loss
from selection.core.losses.named import loss_named
from selection.core.problem import Problem
from selection.core.sampling import Draw, is_distribution
from selection.core.strategies import make_folds
from selection.core.strategies.base import Sample
from selection.core.table import as_table
from selection.encoding import column_names
from selection.engines import choose_engine, path_parameters
from selection.engines.base import Batch, Engine
from selection.engines.memory import fold_bytes, held_bytes, worker_bytes
from selection.models.centring import checked_weights
from selection.search.blend import with_blend
from selection.search.feasibility import check_feasible
from selection.search.forecast import Forecast
from selection.search.methods import as_method
from selection.search.methods.base import FeatureMethod, SearchSpace
from selection.search.scoring import Evaluator, Scoring
from selection.search.selection import Path, Selection

_WORTH_WORKERS = 5.0  # seconds on one core, from which work is worth starting workers for


@dataclass(frozen=True)
class Procedure:
    """What competes, and how the winner is chosen. It holds no data, so nested CV can apply it again."""

    grids: list[Grid]
    method: FeatureMethod
    loss: Loss
    rule: str
    engine: str
    seed: int
    n_jobs: int | None
    spares_short_work: bool = False  # short work is done without workers, which take seconds to start
    positive: Any = None  # the label of the class of interest
    keeps_outputs: bool = False  # fits keep all their outputs, to save fitting the winner again for metrics
    blends: bool = False  # a weighted average of each family's best competes too

    @classmethod
    def of(
        cls,
        families: Any,
        *,
        features: Any = None,
        loss: str | Loss | None = None,
        rule: str = "best",
        engine: str = "auto",
        n_jobs: int | None = None,
        random_state: Any = 0,
        draws: Mapping[str, list[Draw]] | None = None,
    ) -> "Procedure":
        """Return the procedure for `SelectionCV`'s arguments, checked. `draws` are a replayed run's sampled points."""
        _check_choice("rule", rule, ("best", "one_se"))
        _check_choice("engine", engine, ("auto", "refit"))
        if not isinstance(random_state, Integral):
            random_state = check_random_state(random_state).randint(2**31)
        seed = int(random_state)
        grids = expand(families, seed, path_parameters, draws)
        _notice_sampling([families] if isinstance(families, Family) else families, grids)
        measure = loss if isinstance(loss, Loss) else loss_named(loss, classifying(grids))
        if measure.needs == "score":
            grids = [replace(grid, is_ranked=True) for grid in grids]
        if rule == "one_se":
            _notice_declared_order(grids)
        return cls(grids, as_method(features), measure, rule, engine, seed, n_jobs)

    @property
    def grid_points(self) -> int:
        return sum(map(len, self.grids))

    def on(self, X: Any, y: Any, groups: Any, cv: Any, weights: Any = None) -> "Search":
        """Return the search on these data, with its folds. Whatever cannot work is refused here, before any fit."""
        names = column_names(X)
        return self.on_problem(build_problem(X, y, groups, cv, self.loss, self.seed, weights), names)

    def on_problem(self, problem: Problem, names: list[Any] | None) -> "Search":
        self.method.check(problem, self.grids)
        space = self.method.space(problem.table.features, names)
        procedure = self._for(problem)
        subsets = self.method.evaluations(space)
        check_feasible(problem, procedure.grids, procedure.loss, subsets, self.method.widest(space))
        outputs_bytes = 8 * self.grid_points * len(problem.folds.held_out) * (1 + problem.class_count)
        is_wanted = self.keeps_outputs or self.blends
        keeps = is_wanted and subsets == 1 and problem.class_count > 0 and outputs_bytes < limits.CACHE_BYTES
        return Search(procedure, replace(problem, n_jobs=self.n_jobs, keeps_outputs=keeps), space, names)

    def _for(self, problem: Problem) -> "Procedure":
        """Return a copy with the positive class settled, so that nested CV keeps it."""
        labels = [] if problem.classes is None else problem.classes.tolist()
        code = positive_code(problem.y, problem.classes, self.positive)
        loss = self.loss.for_classes(problem.classes, code)
        grids = [grid.on(problem.table) for grid in self.grids]
        return replace(self, grids=grids, loss=loss, positive=self.positive if code is None else labels[code])

    def workers_for(self, seconds: float) -> int | None:
        return 1 if self.spares_short_work and seconds < _WORTH_WORKERS else self.n_jobs


def positive_code(y: np.ndarray, classes: np.ndarray | None, named: Any) -> int | None:
    """Return the code of the class of interest: the one `named`, or else the rarer of two."""
    labels = [] if classes is None else classes.tolist()
    if named is None and len(labels) == 2:
        counts = np.bincount(y)
        return 0 if counts[0] < counts[1] else 1
    return labels.index(named) if named in labels else None


def build_problem(X: Any, y: Any, groups: Any, cv: Any, loss: Loss, seed: int, weights: Any = None) -> Problem:
    """Return the `Problem` of raw data: features, targets and groups coded as numbers, and the folds of `cv`."""
    table, classifies = as_table(X), loss.classifies()
    y, classes = _coded_targets(y, classifies)
    check_consistent_length(table.values, y, groups)
    groups = _coded_groups(groups)
    sample = Sample(len(y), y if classifies else None, groups, seed, is_ranked=loss.pools_ranks)
    return Problem(
        table,
        y,
        classes,
        make_folds(cv, table.values, y, sample),
        loss.output(0 if classes is None else len(classes)),
        groups,
        weights=checked_weights(weights, y),
        averages_folds=loss.averages_folds,
        model_scorer=loss.model_scorer,
    )


@dataclass(frozen=True)
class Search:
    """A procedure on one problem: checked, and ready to run."""

    procedure: Procedure
    problem: Problem
    space: SearchSpace
    names: list[Any] | None  # of the features, where the data have them

    @property
    def evaluations(self) -> int:
        """The most subsets that one family scores."""
        return self.procedure.method.evaluations(self.space)

    @property
    def contenders(self) -> int:
        """The number of candidates that could have won on the held-out rows, which is a union bound's k."""
        return self.procedure.method.contenders(self.space) * self.procedure.grid_points

    def forecast(self, grid: Grid) -> Forecast:
        return Forecast(self.problem, grid, self.procedure.method.stages(self.space), self.procedure.engine)

    @cached_property
    def seconds(self) -> list[float]:
        """Each family's forecast time, on one core."""
        return [self.forecast(grid).seconds() for grid in self.procedure.grids]

    @cached_property
    def engines(self) -> list[Engine | None]:
        """Each family's engine, on all features."""
        return [choose_engine(self.problem, grid, self.procedure.engine).engine for grid in self.procedure.grids]

    @cached_property
    def workers(self) -> list[int | None]:
        """Each family's `n_jobs`."""
        if not self.procedure.spares_short_work:  # then it needs no forecast
            return [self.procedure.n_jobs] * len(self.procedure.grids)
        return list(map(self.procedure.workers_for, self.seconds))

    @property
    def seconds_on_workers(self) -> list[float]:
        """Each family's forecast time, when its folds are spread over its workers."""
        at_once = [min(effective_n_jobs(n_jobs), len(self.problem.folds)) for n_jobs in self.workers]
        return [seconds / workers for seconds, workers in zip(self.seconds, at_once, strict=True)]

    @cached_property
    def least_bytes(self) -> float:
        """The forecast memory of a process that does the search one fold at a time."""
        held = held_bytes(self.problem, self.procedure.grid_points)
        return held + max(fold_bytes(self.problem, grid) for grid in self.procedure.grids)

    @property
    def bytes_on_workers(self) -> float:
        """The forecast memory, with as many folds at once as the cores and the free memory allow."""
        peaks = [self.least_bytes]
        for grid, engine, n_jobs in zip(self.procedure.grids, self.engines, self.workers, strict=True):
            each = worker_bytes(self.problem, grid, engine)
            if (at_once := min(effective_n_jobs(affordable(n_jobs, each)), len(self.problem.folds))) > 1:
                peaks.append(held_bytes(self.problem, self.procedure.grid_points) + at_once * each)
        return max(peaks)

    def workers_for_repeats(self, count: int) -> int | None:
        """Return the `n_jobs` for so many repeats of the whole search, each in a process of its own."""
        return affordable(self.procedure.workers_for(count * sum(self.seconds)), self.least_bytes)

    def run(self) -> Selection:
        procedure, problem = self.procedure, self.problem
        with single_threaded():
            scoring = Scoring(procedure.loss, problem.baseline(procedure.loss), procedure.seed)
            space = replace(self.space, ranking=procedure.method.rank(problem, self.space))
            paths = []
            for grid, n_jobs in zip(each_family(procedure.grids, lambda: self.seconds), self.workers, strict=True):
                with_workers = problem if n_jobs == problem.n_jobs else replace(problem, n_jobs=n_jobs)
                paths.append(self._path(with_workers, grid, scoring, space))
            selection = Selection(problem, scoring, space, procedure.rule, paths, self.names)
            winner = selection.winner
            if winner.failure:
                cause = f"The first, of {winner.family}: {winner.failure}"
                raise SelectionError(f"Every candidate failed. {cause}{_preparation_hints(winner.path.grid, problem)}")
            self._restore_predictions(selection)
            return with_blend(selection, procedure.engine) if procedure.blends else selection

    def _path(self, problem: Problem, grid: Grid, scoring: Scoring, space: SearchSpace) -> Path:
        """Walk one family. If its Pipeline fails on columns that were left unprepared, retry on prepared ones."""

        def walked(grid: Grid) -> Path:
            evaluator = Evaluator(problem, grid, scoring, self.procedure.engine)
            steps = self.procedure.method.walk(evaluator, space)
            return Path(grid, steps, evaluator.archive, evaluator.choice.name, evaluator.choice.reason)

        first = best = walked(grid)
        for fallback in grid.fallbacks(problem.table):
            unscored = _unscored_subsets(best)
            # A ColumnTransformer rightly fails on a subset without its columns, and encoding would give it others.
            is_last_resort = fallback.encode and grid.picks_columns
            if unscored and not (is_last_resort and unscored < sum(len(scores.subsets) for scores in best.archive)):
                best = min(best, walked(fallback), key=_unscored_subsets)
        if best is not first:
            cause = next(failure for scores in first.archive for failure in scores.failures.values())
            notice(f"The family {grid.name} fails on the columns as they are ({cause}), so {_help_given(best.grid)}.")
        return best

    def _restore_predictions(self, selection: Selection) -> None:
        """Recompute the predictions that a walk dropped: it keeps its best step's, but `one_se` may pick another."""
        for candidate in selection.candidates:
            if candidate.step.predictions is None:
                evaluator = Evaluator(self.problem, candidate.path.grid, selection.scoring, self.procedure.engine)
                candidate.step.predictions = evaluator.predict(Batch([candidate.subset])).predictions[0]


def _unscored_subsets(path: Path) -> int:
    """Return the number of subsets that failed at every grid point."""
    return sum(int(np.isnan(scores.errors).all(axis=1).sum()) for scores in path.archive)


def _help_given(grid: Grid) -> str:
    """Return the end of a notice that says what preparation a fallback grid was given."""
    done = [f"{key}=true" for key in grid.left_to_it if getattr(grid, key)]
    parts = [f"it runs as with {' and '.join(done)}. Set that, or false to see it fail"] if done else []
    if grid.encodes_passed_through:
        parts.insert(0, "dates become days, and the categories that it passes through become indicators")
    if grid.encode and grid.picks_columns:
        parts.append("its ColumnTransformer's positions now count the indicators, and not the file's columns")
    return "; ".join(parts)


def _preparation_hints(grid: Grid, problem: Problem) -> str:
    """Return hints for an error message, if the family was given missing values or categories as they are."""
    hints = ""
    if not grid.impute and problem.table.has_missing.any():
        hints += f"\nIt was given missing values. families.{grid.name}.impute=true fills them."
    if not grid.encode and (table := problem.table).levels:
        names = f" ({listing((table.names[feature] for feature in table.levels), 4)})" if table.names else ""
        fix = (
            "Send each to an encoder, by its exact name. A vectorizer of texts also needs their blank cells filled"
            if grid.picks_columns
            else f"families.{grid.name}.encode=true makes indicators of them"
        )
        hints += f"\nIt was given categories{names}. {fix}."
    return hints


def _notice_sampling(families: Iterable[Family], grids: list[Grid]) -> None:
    for family, grid in zip(families, grids, strict=True):
        if family.sample and not grid.draws:
            notice(
                f"families.{grid.name}.sample leaves nothing out, and all {len(grid):,} points are tried. "
                "It counts only the settings that need a fit of their own."
            )
        if not family.sample and (keys := [key for key, value in grid.points[0].items() if is_distribution(value)]):
            notice(f"families.{grid.name}.grid.{keys[0]} is passed on as a distribution. To draw from it, set sample.")


def _notice_declared_order(grids: list[Grid]) -> None:
    unknown = [f"{grid.name}'s {key}" for grid in grids for key in grid.unordered_parameters]
    if len(grids) > 1:
        unknown.insert(0, "the families")
    if unknown:
        notice(f"rule=one_se does not know which is simpler for {listing(unknown)}, so it uses the declared order.")


def _check_choice(key: str, value: Any, allowed: tuple[str, ...]) -> None:
    if value not in allowed:
        raise SelectionError(f"{key} must be {' or '.join(map(repr, allowed))}, not {value!r}.")


def _coded_groups(groups: Any) -> np.ndarray | None:
    if groups is None:
        return None
    codes = pd.factorize(np.asarray(groups), sort=True)[0]
    if (codes < 0).any():
        raise SelectionError("groups holds a missing value. Give every row a group.")
    return np.asarray(codes)


def _coded_targets(y: Any, classifies: bool) -> tuple[np.ndarray, np.ndarray | None]:
    """Return the targets as numbers or class codes, and the classes if there are any."""
    if y is None:
        raise SelectionError("SelectionCV requires y to be passed, but the target y is None.")
    y = column_or_1d(y, warn=True)
    if pd.isna(y).any():
        raise SelectionError("y contains NaN. Drop the rows that have no target.")
    if not classifies:
        if y.dtype.kind != "f" or not np.isfinite(y).all():
            y = check_array(y, ensure_2d=False, dtype=np.float64, input_name="y")
        return y.astype(float), None
    kind = type_of_target(y, input_name="y", raise_unknown=True)
    if kind not in ("binary", "multiclass"):
        raise SelectionError(f"Unknown label type: {kind}. A classifier needs classes; use a regression family.")
    classes, coded = np.unique(y, return_inverse=True)
    if len(classes) < 2:
        raise SelectionError(f"y holds only one class, {classes[0]!r}. A classifier needs at least two.")
    return coded, classes
