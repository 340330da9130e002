"""Choose the families that run when the config names none, from those that suit the data and fit a time budget.

Times are "counted seconds": a forecast from the sizes of the data, grids and folds. Neither a clock nor the target's
values are read, so every machine chooses alike. "Columns" are the features after one-hot encoding.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from selection.base.errors import SelectionError, notice
from selection.config.families import build_family, for_task
from selection.config.schema import FamilySpec, Settings
from selection.config.source import family_file
from selection.core.family import expand
from selection.core.losses.base import Loss
from selection.core.pipelines import takes_weights
from selection.core.problem import Problem
from selection.data.dataset import Dataset
from selection.engines.base import encode
from selection.engines.least_squares.factorise import Model, factorise
from selection.search.forecast import Forecast
from selection.search.methods.base import FeatureMethod, SearchSpace

# The order that breaks ties, the plainest first.
_ORDER = (
    "linear",
    "ridge",
    "logistic",
    "lasso",
    "elastic_net",
    "pls",
    "polynomial",
    "spline",
    "lwr",
    "svm",
    "boosting",
)
# A user's own file of one of these names takes the shipped one's place. Other defaults always use the shipped file.
_REPLACEABLE = ("linear", "ridge", "logistic", "polynomial", "lwr", "svm")

_BUDGET = 13.0  # counted seconds on one core, for up to `_BUDGET_ROWS` rows; in proportion beyond
_BUDGET_ROWS = 40_000
_SHARE = 0.2  # of the budget, that one family other than boosting may take
_WIDE_SHARE = 0.5  # the same on a wide table, where sparse linear models are the likely winners
_MOST_QUADRATIC_ROWS = 3_000  # for families whose time grows with the square of the rows
_LEAST_BOOSTING_ROWS = 100
# Few trees must each go further. The penalty keeps the leaves of a rare class from overshooting.
_LONG_STEPS = {"learning_rate": 0.2, "l2_regularization": 1.0}
_LEAST_SPLINE_PENALTY = 1e-6  # for each row: a weaker one changes nothing, and needs a slower solver
_LEAST_WIDE_STRENGTH = 0.008  # with more columns than rows, a weaker lasso only interpolates
_MOST_LEVERAGE = 0.85  # a row left out is then predicted with at most 7 times the noise's variance


@dataclass(frozen=True)
class Option:
    """A family to try, with the grid values and estimator arguments that differ from its YAML file."""

    name: str
    grid: dict[str, list[Any]] = field(default_factory=dict)
    estimator: dict[str, Any] = field(default_factory=dict)

    def spec(self, shipped: bool) -> FamilySpec:
        spec = FamilySpec(**family_file(self.name, shipped))
        return _overridden(spec, FamilySpec(grid=self.grid, estimator=self.estimator))


def resolve_families(
    settings: Settings, dataset: Dataset, problem: Callable[[], Problem], method: FeatureMethod, loss: Loss
) -> dict[str, FamilySpec]:
    """Return the families that run, named or default, each with one class and a listed grid."""
    chosen = _named(settings)
    if not chosen:
        method.check(problem(), [])
        space = method.space(len(dataset.features), dataset.features)
        for option in Picker(problem(), method, space, dataset.task, loss).options():
            spec = option.spec(shipped=option.name not in _REPLACEABLE)
            chosen[option.name] = _overridden(spec, settings.families.get(option.name, FamilySpec()))
    for name in settings.families:
        if name not in chosen:
            notice(f"The settings of families.{name} are ignored, as it is not selected ('families=[{name}]').")
    return {name: for_task(name, spec, dataset.task) for name, spec in chosen.items()}


def possible_families(settings: Settings) -> dict[str, FamilySpec]:
    """Return the families that are named; or else all that the data could lead to, as their files have them."""
    return _named(settings) or {name: Option(name).spec(shipped=name not in _REPLACEABLE) for name in _ORDER}


def _named(settings: Settings) -> dict[str, FamilySpec]:
    return {name: spec for name, spec in settings.families.items() if "_target_" in spec.estimator}


def _overridden(spec: FamilySpec, given: FamilySpec) -> FamilySpec:
    grids = [grid | more for grid in spec.grids for more in given.grids]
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

    def options(self) -> list[Option]:
        """Return a linear model, the other suitable families while the budget lasts, and boosting if time is left."""
        if self.method.default_family:
            return [Option(self.method.default_family)]
        budget = _BUDGET * max(1, self._rows / _BUDGET_ROWS)
        picked = [self._linear_model(budget)]
        share = budget * (_WIDE_SHARE if self._columns > self._rows / 2 else _SHARE)
        left = budget - min(self._seconds(picked[0]), _SHARE * budget)  # a slow one must not crowd out the rest
        for option in self._suitable():
            if (seconds := self._seconds(option)) <= min(left, share):
                picked.append(option)
                left -= seconds
        if boosting := next((each for each in self._boosting() if self._seconds(each) <= left), None):
            picked.append(boosting)
        return sorted(picked, key=lambda option: _ORDER.index(option.name))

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

    def _linear_model(self, budget: float) -> Option:
        """Return the linear model that always runs, with fewer penalties to try if it would be slow."""
        if not self.problem.class_count and self._columns == 1 and not self.problem.table.is_sparse:
            return Option("linear")
        name, key = ("logistic", "C") if self.problem.class_count else ("ridge", "alpha")
        if self.method.adaptive:  # it tries many subsets of the features, which matter more than the penalty
            return Option(name) if self._seconds(Option(name)) <= 2 * budget else Option(name, {key: [1]})
        if not self.problem.class_count:  # ridge's penalties share one decomposition
            return Option(name)
        fewer = Option(name), Option(name, {key: [0.1, 10]})
        return next((each for each in fewer if self._seconds(each) <= budget / 2), Option(name, {key: [1]}))

    def _suitable(self) -> Iterator[Option]:
        """Yield the further families that suit the data's size and task, the most useful first."""
        problem, rows, columns = self.problem, self._rows, self._columns
        is_small, is_dense = rows <= _MOST_QUADRATIC_ROWS, not problem.table.is_sparse
        keeps_all = min(self.space.sizes) == self.space.features  # else the feature method does a lasso's job
        strengths = _shipped_values("lasso", "strength", least=_LEAST_WIDE_STRENGTH if columns > rows else 0)
        if keeps_all and columns > 2:
            yield Option("lasso", {"strength": strengths})
        if keeps_all and columns > rows / 2:
            yield Option("elastic_net", {"strength": strengths, "l1_ratio": [0.3]})
        if problem.class_count:
            if is_small and problem.output != "probability":
                yield Option("svm")
            return
        if not is_dense:
            return
        if 1 < columns <= rows / 2:
            yield Option("linear")
        if keeps_all and columns >= 20:
            yield Option("pls")
        if self._nonbinary_features and columns <= rows / 2:
            yield Option("spline", {"alpha": _shipped_values("spline", "alpha", least=_LEAST_SPLINE_PENALTY * rows)})
            if degrees := self._stable_degrees():
                yield Option("polynomial", {"degree": degrees})
            if is_small and columns <= 4:
                yield Option("lwr")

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

    def _boosting(self) -> Iterator[Option]:
        """Yield boosting with ever smaller grids of leaves and trees, from the most work to the least."""
        if self.problem.table.is_sparse or self._rows < _LEAST_BOOSTING_ROWS or self.method.widest(self.space) < 2:
            return
        deep = 16 if self._rows < 10_000 else 31
        tiers = [([4, deep], 400), ([4, deep], 300), ([4, deep], 200), ([deep], 200), ([deep], 150), ([deep], 100)]
        objective = {"loss": self.loss.boosted_as} if self.loss.boosted_as else {}
        for leaves, trees in [*tiers, ([8], 100), ([8], 50)]:
            grid = {"max_leaf_nodes": leaves, "max_iter": _shipped_values("boosting", "max_iter", most=trees)}
            yield Option("boosting", grid, objective | (_LONG_STEPS if trees <= 100 else {}))

    def _seconds(self, option: Option) -> float:
        """Return the option's counted seconds, or infinity if it cannot run on this problem."""
        spec = for_task(option.name, option.spec(shipped=True), self.task)
        (grid,) = expand([build_family(option.name, spec, None)], 0)
        if self.problem.weights is not None and not takes_weights(grid.estimator):
            return math.inf
        try:
            return Forecast(self.problem, grid, self.method.stages(self.space), "auto").seconds()
        except SelectionError:  # it is past a limit
            return math.inf
