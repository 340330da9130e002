"""Say which default families suit a problem, and for each its "ladder": its grids, from the thinnest to the fullest.

"Columns" are the features after one-hot encoding. A table is "wide" with fewer than two rows for each.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from selection.base.errors import SelectionError
from selection.config.families import build_family, for_task
from selection.config.schema import FamilySpec
from selection.config.source import family_file
from selection.core.family import expand
from selection.core.losses.base import Loss
from selection.core.pipelines import takes_weights
from selection.core.problem import Problem
from selection.core.sampling import Axes
from selection.engines.base import encode
from selection.engines.least_squares.factorise import Model, factorise
from selection.search.forecast import Forecast
from selection.search.methods.base import FeatureMethod, SearchSpace

# The order that breaks ties, the plainest first.
ORDER = (
    "linear",
    "ridge",
    "logistic",
    "lasso",
    "elastic_net",
    "pls",
    "polynomial",
    "spline",
    "lwr",
    "knn",
    "svm",
    "forest",
    "extra_trees",
    "boosting",
    "gbm",
)
_MOST_QUADRATIC_ROWS = 3_000  # for families whose time grows with the square of the rows
_MOST_KERNEL_ROWS = 20_000  # the same, with more than the usual budget
_LEAST_BOOSTING_ROWS = 100
_LIKELIEST = 10  # the worth of the family that most often wins on such a table
# Few trees must each go further. The penalty keeps the leaves of a rare class from overshooting.
_LONG_STEPS = {"learning_rate": 0.2, "l2_regularization": 1.0}
_FEW_ROWS, _MOST_GBM_ROWS = 2_000, 10_000
_LEAST_SPLINE_PENALTY = 1e-6  # for each row: a weaker one changes nothing, and needs a slower solver
_STRENGTHS = (0.2, 0.07, 0.025, 0.008)  # the weakest of each rung. With more columns than rows, less only interpolates
_MOST_LEVERAGE = 0.85  # a row left out is then predicted with at most 7 times the noise's variance


@dataclass(frozen=True)
class Option:
    """A family to try, with the grid values and estimator arguments that differ from its YAML file."""

    name: str
    grid: Axes | list[Axes] = field(default_factory=dict)
    estimator: dict[str, Any] = field(default_factory=dict)
    worth: float = 1  # how much time it deserves, beside the others
    beyond_usual: float = 0  # so many times the usual budget must be given for it, however quick it is
    rung: int = 0  # its place in its ladder

    def spec(self, shipped: bool) -> FamilySpec:
        spec = FamilySpec(**family_file(self.name, shipped))
        return overridden(spec, FamilySpec(grid=self.grid, estimator=self.estimator))


def overridden(spec: FamilySpec, given: FamilySpec) -> FamilySpec:
    combined = (grid | more for grid in spec.grids for more in given.grids)
    grids = list({repr(grid): grid for grid in combined}.values())  # two may become one
    merged = {"estimator": spec.estimator | given.estimator, "grid": grids if len(grids) > 1 else grids[0]}
    return spec.model_copy(update=given.model_dump(exclude_unset=True) | merged)


def _shipped_values(family: str, key: str, least: float = 0, most: float = math.inf) -> list[Any]:
    """Return the values of a shipped family's grid that lie within these limits."""
    return [value for value in Option(family).spec(shipped=True).grid[key] if least <= value <= most]


@dataclass(frozen=True)
class Picker:
    """The choice of default families for one problem and feature method."""

    problem: Problem
    method: FeatureMethod
    space: SearchSpace
    task: str
    loss: Loss

    def ladders(self) -> list[list[Option]]:
        """Return the ladders of the families that suit. The first option of the first runs on any budget."""
        if self.method.default_family:
            return [[Option(self.method.default_family)]]
        linear = [self._linear_model(), *self._sparse_models()]
        if self._is_wide and linear[1:]:  # where the lasso most often wins
            linear[:2] = [replace(option, worth=_LIKELIEST) for option in linear[1]], linear[0]
        ladders = [*linear, *self._smooth_models(), *self._boosted_models(), *self._further_models()]
        return [[replace(option, rung=rung) for rung, option in enumerate(ladder)] for ladder in ladders]

    @property
    def _is_wide(self) -> bool:
        return self._columns > self._rows / 2

    @property
    def _suits_trees(self) -> bool:
        return self._rows >= _LEAST_BOOSTING_ROWS and self.method.widest(self.space) >= 2

    @property
    def _rows(self) -> int:
        return len(self.problem.fit_y)

    @cached_property
    def _columns(self) -> int:
        """The number of columns of the widest subset that is fitted."""
        return int(np.sort(self.problem.table.widths)[::-1][: self.method.widest(self.space)].sum())

    @cached_property
    def _nonbinary_features(self) -> int:
        """The number of numeric features with more than two values, in which a model can be curved."""
        table = self.problem.table
        if table.is_sparse:
            return 0
        low, high = np.fmin.reduce(table.values), np.fmax.reduce(table.values)
        between = ((table.values > low) & (table.values < high)).any(axis=0)
        return int(np.delete(between, list(table.levels)).sum())

    @property
    def _keeps_all(self) -> bool:
        """Whether no feature method does a lasso's job."""
        return min(self.space.sizes) == self.space.features

    def _linear_model(self) -> list[Option]:
        if self.problem.class_count:
            return [Option("logistic", grid, worth=3) for grid in ({"C": [1]}, {"C": [0.1, 10]}, {})]
        if self._columns == 1 and not self.problem.table.is_sparse:
            return [Option("linear")]
        # Ridge's penalties share their work, unless many subsets of the features are tried.
        return [Option("ridge", grid, worth=3) for grid in [{"alpha": [1]}] * self.method.adaptive + [{}]]

    def _sparse_models(self) -> Iterator[list[Option]]:
        """Yield the lasso's and the elastic net's ladders, which reach ever weaker penalties, as those take longest."""
        weakest = [*_STRENGTHS, *[0] * (self._columns <= self._rows)]
        grids = [{"strength": _shipped_values("lasso", "strength", least=least)} for least in weakest]
        if self._keeps_all and self._columns > 2:
            yield [Option("lasso", grid) for grid in grids[0 if self._is_wide else 2 :]]
        if self._keeps_all and self._is_wide:
            yield [Option("elastic_net", grid | {"l1_ratio": [0.3]}, worth=2) for grid in grids[1:]]

    def _smooth_models(self) -> Iterator[list[Option]]:
        problem, rows, is_dense = self.problem, self._rows, not self.problem.table.is_sparse
        is_small, is_curved = rows <= _MOST_QUADRATIC_ROWS, self._nonbinary_features and not self._is_wide
        kernel = partial(Option, "svm", beyond_usual=0 if is_small else 2)
        if problem.class_count:
            if rows <= _MOST_KERNEL_ROWS and problem.output != "probability":
                yield [kernel({"C": [1, 10]}), kernel()]
            if is_curved:
                yield [Option("spline", {"alpha": alphas}) for alphas in ([10], [100, 10, 1])]
            return
        if not is_dense:
            return
        if self._columns > 1 and not self._is_wide:
            yield [Option("linear")]
        if self._keeps_all and self._columns >= 20:
            yield [Option("pls", worth=2)]
        if is_curved:
            alphas = _shipped_values("spline", "alpha", least=_LEAST_SPLINE_PENALTY * rows)
            yield [Option("spline", {"alpha": alphas}, worth=2)]
            if degrees := self._stable_degrees():
                yield [Option("polynomial", {"degree": degrees})]
            if is_small and self._columns <= 4:
                yield [Option("lwr")]
            elif _LEAST_BOOSTING_ROWS <= rows <= _MOST_KERNEL_ROWS and self._columns > 4:
                yield [kernel({"C": costs}) for costs in ([3], [1, 3, 10])]

    def _further_models(self) -> Iterator[list[Option]]:
        """Yield the families that seldom win by themselves, but err unlike the others, and so help a blend."""
        if not self._suits_trees:
            return
        classifies = bool(self.problem.class_count)
        one = {"min_samples_leaf": [3 if classifies else 1]}
        is_usual = not classifies and self._rows < _FEW_ROWS and not self._is_wide  # there it may well win
        yield [Option("extra_trees", one, beyond_usual=0 if is_usual else 1.5), Option("extra_trees", beyond_usual=3)]
        yield [Option("forest", one, beyond_usual=3), Option("forest", beyond_usual=3)]
        if not self._is_wide and self.problem.output != "probability":
            yield [Option("knn", beyond_usual=3)]

    def _stable_degrees(self) -> list[int]:
        """Return the polynomial degrees that keep every leverage moderate. Higher ones swing at the outermost rows."""
        rows, inputs = self._rows, self._nonbinary_features
        most_terms = min(rows / 5, 150, 2e7 / rows)  # five rows for each term, and a matrix of 20 million entries
        degrees = [degree for degree in range(2, 11) if math.comb(inputs + degree, degree) <= most_terms]
        if not degrees:
            return []
        whole = encode(self.problem, False, self.problem.folds.fit_rows, slice(0))
        numeric = whole.train[:, ~np.isin(whole.owners, list(self.problem.table.levels))]
        curved = numeric[:, ((numeric > numeric.min(axis=0)) & (numeric < numeric.max(axis=0))).any(axis=0)]
        design = Model(degrees, [0.0]).design(curved, curved[:0])
        q = factorise(design.train).q
        highest = np.square(q).cumsum(axis=1).max(axis=0) + 1 / rows  # leverage, for each number of terms
        sizes = zip(degrees, design.sizes, strict=True)
        return [degree for degree, size in sizes if 0 < size <= len(highest) and highest[size - 1] <= _MOST_LEVERAGE]

    def _boosted_models(self) -> Iterator[list[Option]]:
        """Yield histogram boosting's ladder, and that of `gbm`, which also samples the rows, and is slower."""
        problem, rows = self.problem, self._rows
        if problem.table.is_sparse or not self._suits_trees:
            return
        # Each class would take trees of its own, and it has no Poisson loss.
        has_gbm = problem.class_count <= 2 and rows <= _MOST_GBM_ROWS and not self.loss.boosted_as and not self._is_wide
        deep = 16 if rows < 10_000 else 31
        # Each rung gives the most trees for a number of leaves.
        rungs = [{8: 20}, {8: 50}, {8: 100}, {deep: 100}, {deep: 150}, {deep: 200}, {4: 200, deep: 200}]
        fullest = [{4: 400, deep: 200}, {4: 400, deep: 400}]
        if has_gbm and rows < _FEW_ROWS:  # there its deep trees do better
            yield [
                *map(self._boosting, [*rungs[:2], {4: 200}, {4: 400}]),
                *(self._boosting(each, 1.5) for each in fullest),
            ]
        else:
            yield list(map(self._boosting, rungs + fullest))
        if has_gbm:
            usual = {100: 0, 200: 0, 600: 3} if problem.class_count else {300: 0, 400: 0, 600: 0}  # classes need fewer
            grids = {most: {"n_estimators": _shipped_values("gbm", "n_estimators", most=most)} for most in usual}
            yield [Option("gbm", grids[most], worth=_LIKELIEST / 2, beyond_usual=usual[most]) for most in usual]

    def _boosting(self, trees_by_leaves: dict[int, int], beyond_usual: float = 0) -> Option:
        grids = [
            {"max_leaf_nodes": [leaves], "max_iter": _shipped_values("boosting", "max_iter", most=trees)}
            for leaves, trees in trees_by_leaves.items()
        ]
        objective = {"loss": self.loss.boosted_as} if self.loss.boosted_as else {}
        steps = _LONG_STEPS if max(trees_by_leaves.values()) <= 100 else {}
        return Option("boosting", grids, objective | steps, 1 if self._is_wide else _LIKELIEST, beyond_usual)

    def seconds(self, option: Option) -> float:
        """Return the option's counted seconds, or infinity if it cannot run on this problem."""
        spec = for_task(option.name, option.spec(shipped=True), self.task)
        (grid,) = expand([build_family(option.name, spec, None)], 0)
        if self.problem.weights is not None and not takes_weights(grid.estimator):
            return math.inf
        try:
            return Forecast(self.problem, grid, self.method.stages(self.space), "auto").seconds()
        except SelectionError:  # it is past a limit
            return math.inf
