"""The seam: an engine returns held-out predictions, and never scores, chooses or logs."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property, partial
from typing import Any, ClassVar

import numpy as np
from sklearn.utils.class_weight import compute_class_weight

from selection.base import limits
from selection.base.workers import parallel_map
from selection.core.family import Grid
from selection.core.folds import Folds
from selection.core.losses import Output
from selection.core.table import Subset, Table, densified
from selection.encoding import Encoding

_DENSE_WORK_CELLS = 20_000_000  # sparse data larger than this are better left sparse, to `refit`


@dataclass(frozen=True, eq=False)
class Problem:
    table: Table
    y: np.ndarray  # numbers, or positions in `classes`
    classes: np.ndarray | None
    folds: Folds
    output: Output
    n_jobs: int | None = None

    @property
    def class_count(self) -> int:
        return 0 if self.classes is None else len(self.classes)

    @cached_property
    def held_out_y(self) -> np.ndarray:
        return self.y[self.folds.held_out]

    def targets(self, rows: np.ndarray | slice) -> np.ndarray:
        """The targets as the user gave them, since `class_weight` names classes that way."""
        return self.y[rows] if self.classes is None else self.classes[self.y[rows]]

    @cached_property
    def unsteady(self) -> np.ndarray:
        """Features whose encoding can change, other than in scale, when any one row is left out."""
        unsteady = self.table.has_missing.copy()
        for feature, levels in self.table.levels.items():
            unsteady[feature] = len(levels) > limits.LEVELS
        return unsteady

    def alone_in_a_level(self, subset: Subset) -> np.ndarray:
        """Held-out rows that take a level, and so an indicator, away with them."""
        alone = np.zeros(self.table.rows, bool)
        for feature in self.table.levels.keys() & subset:
            codes = self.table.values[:, feature].astype(int)
            alone |= np.bincount(codes)[codes] == 1
        return alone[self.folds.held_out]


@dataclass(frozen=True)
class Batch:
    """Subsets to evaluate. In a search step, each is `base` with one of `changed` added or removed."""

    subsets: list[Subset]
    base: Subset | None = None
    changed: Sequence[int] = ()

    @property
    def adds(self) -> bool:
        return self.base is not None and len(self.subsets[0]) > len(self.base)

    def part(self, start: int, stop: int) -> "Batch":
        return Batch(self.subsets[start:stop], self.base, self.changed[start:stop])


@dataclass
class HeldOut:
    predictions: np.ndarray  # (subsets, grid, cells), and classes last for probabilities
    pending: np.ndarray  # (subsets, grid, folds): not yet predicted, or not safely
    failures: dict[tuple[int, int], str] = field(default_factory=dict)

    @classmethod
    def blank(cls, problem: Problem, subsets: int, points: int) -> "HeldOut":
        folds = problem.folds
        classes = (problem.class_count,) if problem.output == "probability" else ()
        predictions = np.empty((subsets, points, len(folds.held_out), *classes))
        return cls(predictions, np.ones((subsets, points, len(folds)), bool))


@dataclass(frozen=True)
class Encoded:
    """Rows encoded as refitting would encode them, with every feature."""

    train: np.ndarray
    test: np.ndarray
    y: np.ndarray  # of the training rows
    widths: np.ndarray

    @cached_property
    def owners(self) -> np.ndarray:
        """The feature that each column encodes."""
        return np.repeat(np.arange(len(self.widths)), self.widths)

    def columns(self, subset: Subset) -> np.ndarray:
        chosen = np.zeros(len(self.widths), bool)
        chosen[list(subset)] = True
        return np.flatnonzero(chosen[self.owners])

    def narrowed(self, subset: Subset) -> tuple[np.ndarray, np.ndarray]:
        if len(subset) == len(self.widths):
            return self.train, self.test
        columns = self.columns(subset)
        return self.train.take(columns, axis=1), self.test.take(columns, axis=1)


def encode(problem: Problem, scale: bool, train: np.ndarray | slice, test: np.ndarray | slice) -> Encoded:
    training = problem.table.taking(train)
    encoding = Encoding(training, scale)
    matrices = (densified(encoding.apply(rows)) for rows in (training.values, problem.table.values[test]))
    return Encoded(next(matrices), next(matrices), problem.y[train], encoding.widths)


FoldOutcome = tuple[np.ndarray, np.ndarray]  # predictions (subsets, grid, rows, …) and safe (subsets, grid)


class Engine:
    """A shortcut for one kind of estimator. What it leaves pending goes to `refit`."""

    name: ClassVar[str]
    unsafe_because: ClassVar[str]  # why cells are left pending

    def __init__(self, problem: Problem, grid: Grid) -> None:
        self.problem, self.grid = problem, grid
        self._encoded: dict[int, Encoded] = {}
        self._keeps = 8 * len(problem.folds) * problem.table.rows * problem.table.widths.sum() < limits.CACHE_BYTES

    def decline(self) -> str | None:
        """Why the engine cannot serve this family on this problem, if it cannot."""
        table = self.problem.table
        if table.is_sparse and table.rows * table.features > _DENSE_WORK_CELLS:
            return "the sparse data are too large to work on densely"
        return None

    def predict(self, batch: Batch, out: HeldOut) -> None:
        """Fill `out`, and clear `out.pending` where the result is what refitting gives."""
        raise NotImplementedError

    def unmodelled(self, options: dict[str, Callable[[Any], bool]], inert: Collection[str] = ()) -> str | None:
        """Name an option that fails its test in `options`, or has none and is not at its default."""
        defaults = _defaults(self.grid.estimator.__class__)
        for settings in self.grid.settings:
            for key, value in settings.items():
                if key in inert or (options[key](value) if key in options else _same(value, defaults.get(key))):
                    continue
                return f"it does not model {key}={value!r}"
        return None

    def encoded(self, fold: int, keep: bool) -> Encoded:
        if (found := self._encoded.get(fold)) is None:
            folds = self.problem.folds
            found = encode(self.problem, self.grid.scale, folds.train(fold), folds.test(fold))
            if keep and self._keeps:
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
        """Call `work(fold, encoded, batch, wanted)` on each fold that has something pending."""
        todo = [(int(fold), out.pending[:, :, fold].copy()) for fold in np.flatnonzero(out.pending.any((0, 1)))]
        outcomes = parallel_map(partial(self._one_fold, work, batch), todo, n_jobs, self.grid.name, threads=True)
        for (fold, wanted), (predictions, safe) in zip(todo, outcomes, strict=True):
            done = wanted & safe
            out.predictions[:, :, self.problem.folds.cells(fold)][done] = predictions[done]
            out.pending[done, fold] = False

    def _one_fold(self, work: Any, batch: Batch, task: tuple[int, np.ndarray]) -> FoldOutcome:
        fold, wanted = task
        with np.errstate(all="ignore"):  # whatever overflows is flagged, and refitted
            return work(fold, self.encoded(fold, keep=batch.base is not None), batch, wanted)

    def cost(self, point: int) -> float:
        settings = self.grid.settings[point]
        return 1 / float(settings["alpha"]) if settings["C"] == "deprecated" else float(settings["C"])

    def sharing(self, *keys: str) -> list[list[int]]:
        """Grid points that agree on `keys`, in groups, each by rising C."""
        groups: dict[str, list[int]] = {}
        for point in sorted(range(len(self.grid)), key=self.cost):
            groups.setdefault(repr([self.grid.settings[point][key] for key in keys]), []).append(point)
        return list(groups.values())

    def class_weights(self, option: Any, y: np.ndarray) -> np.ndarray | None:
        """Each row's weight, or None where the estimator would refuse or ignore a class."""
        if option is None:
            return np.ones(len(y))
        assert self.problem.classes is not None
        present, codes = np.unique(y, return_inverse=True)
        labels = self.problem.classes[present]
        try:
            weights = compute_class_weight(option, classes=labels, y=labels[codes])
        except ValueError:
            return None
        return weights[codes] if (weights > 0).all() else None


def is_class_weight(value: Any) -> bool:
    return value is None or isinstance(value, dict) or _same(value, "balanced")


def _same(value: Any, default: Any) -> bool:
    return value is default or (np.isscalar(value) and bool(value == default))


@cache
def _defaults(kind: type) -> dict[str, Any]:
    return dict(kind().get_params(deep=False))
