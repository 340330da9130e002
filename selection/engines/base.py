"""The base class of engines, with what they take (`Batch`) and what they fill in (`HeldOut`).

An engine returns held-out predictions, and never scores, chooses or logs. A "point" is an index into the family's
grid, and a "fit" is one feature subset and point on one fold. A fit is "safe" if the shortcut gives what refitting
would, and stays "pending" until then. A feature is encoded as one column, or as one for each level of a category.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property, partial
from typing import Any, ClassVar

import numpy as np

from selection.base import limits
from selection.base.workers import parallel_map
from selection.core.folds import Weights, weights_of
from selection.core.grid import Grid
from selection.core.outputs import Outputs
from selection.core.problem import Problem
from selection.core.table import Subset, densified
from selection.encoding import Encoding
from selection.engines.work import fit_seconds

EXACT = 1e-8  # the relative difference that rounding explains
_MOST_DENSE_ENTRIES = 20_000_000  # sparse data larger than this are better left sparse, to `refit`


@dataclass(frozen=True)
class Batch:
    """Feature subsets to evaluate. In a search step, each is `base` with one of `changed` added or removed."""

    subsets: list[Subset]
    base: Subset | None = None
    changed: Sequence[int] = ()

    @property
    def adds(self) -> bool:
        """Whether this is a search step that adds a feature to the base."""
        return self.base is not None and len(self.subsets[0]) > len(self.base)

    def part(self, start: int, stop: int) -> "Batch":
        return Batch(self.subsets[start:stop], self.base, self.changed[start:stop])


@dataclass
class HeldOut:
    """A batch's held-out predictions, with each fold's rows in turn, and which fits are pending or have failed."""

    predictions: np.ndarray  # (subsets, grid, held-out rows), and classes last for probabilities
    pending: np.ndarray  # (subsets, grid, folds): not yet predicted, or not safely
    failures: dict[tuple[int, int], str] = field(default_factory=dict)  # by subset and grid point
    outputs: dict[tuple[int, int], Outputs] = field(default_factory=dict)  # by grid point and fold, where they are kept

    @classmethod
    def blank(cls, problem: Problem, subsets: int, points: int) -> "HeldOut":
        folds = problem.folds
        classes = (problem.class_count,) if problem.output == "probability" else ()
        predictions = np.empty((subsets, points, len(folds.held_out), *classes))
        return cls(predictions, np.ones((subsets, points, len(folds)), bool))


@dataclass(frozen=True)
class Encoded:
    """One fold's training and held-out rows, encoded as refitting would encode them, with every feature."""

    train: np.ndarray
    test: np.ndarray
    y: np.ndarray  # of the training rows
    widths: np.ndarray  # each feature's number of columns
    empty: np.ndarray | None  # features that are 0 throughout, and that refitting drops
    weights: Weights = None  # of the training rows

    @cached_property
    def owners(self) -> np.ndarray:
        """The feature that each column encodes."""
        return np.repeat(np.arange(len(self.widths)), self.widths)

    def columns(self, subset: Subset) -> np.ndarray:
        chosen = np.zeros(len(self.widths), bool)
        chosen[list(subset)] = True
        return np.flatnonzero(chosen[self.owners])

    def without_empty(self, subset: Subset) -> Subset:
        """Return the features that refitting passes on to the estimator."""
        if self.empty is None:
            return subset
        return tuple(feature for feature in subset if not self.empty[feature]) or subset

    def narrowed(self, subset: Subset) -> tuple[np.ndarray, np.ndarray]:
        """Return the training and held-out rows, with only the subset's columns."""
        if len(subset) == len(self.widths):
            return self.train, self.test
        columns = self.columns(subset)
        return self.train.take(columns, axis=1), self.test.take(columns, axis=1)


def encode(problem: Problem, scale: bool, train: np.ndarray | slice, test: np.ndarray | slice) -> Encoded:
    """Learn the encoding on the rows `train`, and apply it to those and to the rows `test`."""
    training = problem.table.taking(train)
    encoding = Encoding(training, scale)
    train_matrix = densified(encoding.apply(training.values))
    is_on_itself = np.array_equal(train, test)  # type: ignore[arg-type]  # as for the training error
    test_matrix = train_matrix if is_on_itself else densified(encoding.apply(problem.table.values[test]))
    weights = weights_of(problem.weights, train)
    return Encoded(train_matrix, test_matrix, problem.y[train], encoding.widths, encoding.empty, weights)


FoldOutcome = tuple[np.ndarray, np.ndarray]  # predictions (subsets, grid, rows, …) and safe (subsets, grid)


class Engine(ABC):
    """A shortcut for some estimators. What it leaves pending goes to `refit`.

    Every engine's module is imported to learn what it serves, so compiled loops are imported where they are called.
    """

    name: ClassVar[str]
    serves: ClassVar[tuple[type, ...]]  # exact classes, since a subclass may fit differently
    unsafe_because: ClassVar[str]  # why it may leave fits pending
    # The estimator's options that it models, each with a test of the value. Any other must be at its default.
    options: ClassVar[Mapping[str, Callable[[Any], bool]]] = {}
    ignored_options: ClassVar[tuple[str, ...]] = ()  # those that cannot change a prediction
    passes_options_on: ClassVar[bool] = False  # it fits the estimator itself, so any other option may be set
    path_parameters: ClassVar[tuple[str, ...]] = ()  # one fit serves all their values
    audit_tolerance: ClassVar[float] = EXACT  # how far its errors may be from refitting's, relatively
    ships_converged: ClassVar[bool] = True  # the final model is fitted with `converged_options`
    encodes_as_refit: ClassVar[bool] = False  # so it serves large sparse data
    takes_raw_columns: ClassVar[bool] = False  # it serves `impute: false` and `encode: false`
    takes_weights: ClassVar[bool] = False  # of rows
    serves_other_targets: ClassVar[bool] = False  # it has `for_other_targets`
    uses_threads: ClassVar[bool] = True  # for its folds; or else processes
    completes: ClassVar[bool] = False  # it refits what it leaves pending itself

    def __init__(self, problem: Problem, grid: Grid) -> None:
        self.problem, self.grid = problem, grid
        self._encoded: dict[int, Encoded] = {}
        all_folds_bytes = 8 * len(problem.folds) * problem.table.rows * problem.table.widths.sum()
        self._can_cache = all_folds_bytes < limits.CACHE_BYTES

    def on(self, problem: Problem, grid: Grid) -> "Engine":
        """Return an engine of the same kind, for other rows or fewer points."""
        return type(self)(problem, grid)

    @abstractmethod
    def predict(self, batch: Batch, out: HeldOut) -> None:
        """Fill `out`, and clear `out.pending` where the result is what refitting gives."""

    @property
    def reported_name(self) -> str:
        return self.name

    def obstacle(self) -> str | None:
        """Return a reason to decline that is particular to this engine, such as too large a problem; or None."""
        return None

    def can_solve(self, subset: Subset) -> bool:
        """Whether it can solve this subset. One that is too large is left pending, while smaller ones are served."""
        return True

    def for_other_targets(self) -> Callable[[np.ndarray], np.ndarray] | None:
        """Return a function that cross-validates other targets, such as shuffled ones; None if that is not safe.

        It takes (targets, rows) and gives predictions (targets, grid, held-out rows), from all features and no weights.
        """
        return None

    def cost(self) -> int:
        """Return roughly how many fits one subset takes. Refitting takes one for each grid point and fold."""
        return len(self.paths()) * len(self.problem.folds)

    @classmethod
    def converged_options(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        """Return what to set, on top of the `given` options, for refitting to reach the engine's solution."""
        return {}

    def seconds(self, is_step: bool) -> float:
        """Estimate the time for one subset of all features, by counting work. `is_step`: as part of a search step."""
        return self.cost() * max(fit_seconds(self.problem, self.grid))

    @classmethod
    def as_scored(cls, model: Any) -> Any:
        """Return the model, with its options set so that its own `fit` gives what was scored."""
        if cls.ships_converged:
            model.set_params(**cls.converged_options(model.get_params(deep=False)))
        return model

    @classmethod
    def fit_winner(cls, model: Any, X: Any, y: np.ndarray) -> Any:
        """Fit the final model in place, as it was scored, on these rows without weights. `X` may be overwritten."""
        return cls.as_scored(model).fit(X, y)

    def decline(self) -> str | None:
        """Return why the engine cannot serve this family on this problem, or None if it can."""
        if reason := self._unmodelled_option() or self.obstacle():
            return reason
        if self.problem.weights is not None and not self.takes_weights:
            return "it does not model row weights"
        if not (self.takes_raw_columns or (self.grid.impute and self.grid.encode)):
            return "it needs imputed and encoded columns"
        table = self.problem.table
        if table.is_sparse and not self.encodes_as_refit and table.rows * table.features > _MOST_DENSE_ENTRIES:
            return "the sparse data are too large to work on densely"
        return None

    def paths(self, order: Callable[[int], float] | None = None) -> list[list[int]]:
        """Group the grid points that differ only in path parameters and ignored options, each sorted by `order`."""
        free = {*self.path_parameters, *self.ignored_options}
        groups: dict[str, list[int]] = {}
        for point in sorted(range(len(self.grid)), key=order):
            fixed = {key: value for key, value in self.grid.points[point].items() if key not in free}
            groups.setdefault(repr(fixed), []).append(point)
        return list(groups.values())

    def encoded(self, fold: int, keep: bool) -> Encoded:
        """Return one fold's encoded rows. With `keep`, they are cached if all folds would fit in memory."""
        if (found := self._encoded.get(fold)) is None:
            folds = self.problem.folds
            found = encode(self.problem, self.grid.scale, folds.train(fold), folds.test(fold))
            if keep and self._can_cache:
                self._encoded[fold] = found
        return found

    @cached_property
    def whole(self) -> Encoded:
        """All rows encoded at once: only for algebra that corrects for the row left out."""
        return encode(self.problem, self.grid.scale, slice(None), slice(0))

    def by_fold(
        self,
        work: Callable[[int, Encoded, Batch, np.ndarray], FoldOutcome],
        batch: Batch,
        out: HeldOut,
        n_jobs: int | None,
    ) -> None:
        """Call `work(fold, encoded, batch, wanted)` on each fold with pending fits, and store the safe results.

        `wanted` is a mask, (subsets, grid), of the fold's pending fits.
        """
        todo = [(int(fold), out.pending[:, :, fold].copy()) for fold in np.flatnonzero(out.pending.any((0, 1)))]
        outcomes = parallel_map(partial(self._one_fold, work, batch), todo, n_jobs, self.grid.name, threads=True)
        for (fold, wanted), (predictions, safe) in zip(todo, outcomes, strict=True):
            done = wanted & safe
            out.predictions[:, :, self.problem.folds.span(fold)][done] = predictions[done]
            out.pending[done, fold] = False

    def _one_fold(self, work: Any, batch: Batch, task: tuple[int, np.ndarray]) -> FoldOutcome:
        fold, wanted = task
        with np.errstate(all="ignore"):  # whatever overflows is flagged, and refitted
            return work(fold, self.encoded(fold, keep=batch.base is not None), batch, wanted)

    def _unmodelled_option(self) -> str | None:
        for settings in self.grid.settings:
            for key, value in settings.items():
                if not self._models_option(key, value):
                    return f"it does not model {key}={value!r}"
        return None

    def _models_option(self, key: str, value: Any) -> bool:
        if key in self.ignored_options:
            return True
        if key in self.options:
            return self.options[key](value)
        if self.passes_options_on:
            return True
        default = _defaults(self.grid.estimator.__class__).get(key)
        return value is default or (np.isscalar(value) and bool(value == default))


@cache
def _defaults(kind: type) -> dict[str, Any]:
    return dict(kind().get_params(deep=False))
