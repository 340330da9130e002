"""A model family: one estimator, and the grid of settings that compete."""

import itertools
import math
from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from numbers import Real
from typing import Any, Literal

import numpy as np
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.linear_model import LogisticRegression
from sklearn.utils import get_tags

from selection.base import limits
from selection.base.errors import SelectionError, did_you_mean, listing
from selection.core.losses.base import Loss
from selection.core.parameters import complexities
from selection.core.scores import solve_tightly


@dataclass
class Family:
    """A scikit-learn estimator, and the grid of its parameters that compete.

    Parameters
    ----------
    estimator : estimator instance
        A classifier or a regressor. It is cloned for every fit.
    grid : dict of str to list, optional
        The values of each parameter. A single value is a grid of one. Ties go to the earlier value.
    scale : bool, default=False
        Whether to standardise the numeric columns, inside each fold.
    name : str, optional
        How results name the family. The default is the estimator's class.
    impute : "auto" or bool, default="auto"
        With False, the estimator gets the gaps as NaN.
    encode : "auto" or bool, default="auto"
        With False, it gets a DataFrame with the columns' names, and categories in place of indicators.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import Ridge
    >>> from selection import Family, SelectionCV
    >>> ridge = Family(Ridge(), {"alpha": [1000, 1]}, scale=True, name="ridge")
    >>> search = SelectionCV([ridge]).fit(*load_diabetes(return_X_y=True))
    >>> search.best_family_, search.best_params_
    ('ridge', {'alpha': 1})
    """

    estimator: Any
    grid: Mapping[str, Any] | None = None
    scale: bool = False
    name: str | None = None
    _: KW_ONLY
    impute: bool | Literal["auto"] = "auto"
    encode: bool | Literal["auto"] = "auto"


@dataclass(frozen=True, eq=False)
class Grid:
    """A checked family: named, seeded, and with its points listed."""

    name: str
    estimator: Any
    points: list[dict[str, Any]]
    scale: bool
    is_ranked: bool = False  # the loss ranks its scores
    impute: bool = True
    encode: bool = True
    is_refitted: bool = False  # no engine may serve it
    is_of_format_1: bool = False  # such a run is replayed, so what an engine left to `refit` then is left to it now

    def __len__(self) -> int:
        return len(self.points)

    @cached_property
    def settings(self) -> list[dict[str, Any]]:
        """Every parameter of the estimator, at each point."""
        fixed = self.estimator.get_params(deep=False)
        return [fixed | point for point in self.points]

    @cached_property
    def takes_sparse(self) -> bool:
        return bool(get_tags(self.estimator).input_tags.sparse)

    @cached_property
    def most_levels(self) -> int | None:
        """Of a category that the estimator gets as such. Histogram boosting refuses more than it has bins."""
        bins = [settings.get("max_bins") for settings in self.settings]
        return min((count for count in bins if isinstance(count, int)), default=None)

    @cached_property
    def _complexities(self) -> dict[str, list[float] | None]:
        """For each parameter that varies, each point's complexity; None where the direction is not known."""
        axes = {key: [point[key] for point in self.points] for key in self.points[0]}
        varying = {key: values for key, values in axes.items() if any(value is not values[0] for value in values)}
        return {key: complexities(self.estimator, key, values) for key, values in varying.items()}

    @property
    def unordered_parameters(self) -> list[str]:
        """Those whose declared order must stand for their simplicity."""
        return [key for key, known in self._complexities.items() if known is None]

    @cached_property
    def simplest_first(self) -> list[int]:
        """The points by rising complexity. The first parameter counts most."""
        columns: list[list[float]] = []
        for key, known in self._complexities.items():
            declared: dict[int, float] = {}  # values need not be hashable, and each is one object in all its points
            columns.append(known or [declared.setdefault(id(point[key]), len(declared)) for point in self.points])
        return sorted(range(len(self)), key=lambda point: [column[point] for column in columns])

    def build(self, point: int) -> Any:
        model = clone(self.estimator).set_params(**clone(self.points[point], safe=False))
        # From scikit-learn 1.10, LogisticRegression wants alpha = 1/C, and warns at each fit that gets C.
        if type(model) is LogisticRegression and getattr(model, "alpha", None) == 1 and is_positive(model.C):
            model.set_params(C="deprecated", alpha=1 / float(model.C))
        if self.is_ranked:
            solve_tightly(model)
        return model


def is_positive(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and 0 < float(value) < np.inf


def expand(families: Any, seed: int) -> list[Grid]:
    if isinstance(families, Family):
        families = [families]
    if not isinstance(families, list | tuple) or not families:
        raise SelectionError("families must be a list of at least one Family(estimator, grid).")
    grids: dict[str, Grid] = {}
    for family in families:
        if not isinstance(family, Family):
            raise SelectionError(f"families holds {family!r}; wrap it as Family(estimator, grid).")
        name = stem = family.name or type(family.estimator).__name__
        if family.name in grids:
            raise SelectionError(f"Two families are named {name!r}. Give each its own name.")
        for copy in itertools.count(2):
            if name not in grids:
                break
            name = f"{stem}_{copy}"
        grids[name] = _expanded(family, name, seed)
    return list(grids.values())


def _expanded(family: Family, name: str, seed: int) -> Grid:
    estimator = family.estimator
    if isinstance(estimator, type) or not hasattr(estimator, "__sklearn_tags__"):
        raise SelectionError(f"families.{name}.estimator must be an instance of a scikit-learn estimator.")
    if not (is_classifier(estimator) or is_regressor(estimator)):
        raise SelectionError(f"families.{name}.estimator is neither a classifier nor a regressor.")
    known = estimator.get_params()
    if unseeded := [key for key in known if key.split("__")[-1] == "random_state" and known[key] is None]:
        estimator = clone(estimator).set_params(**dict.fromkeys(unseeded, seed))
    axes = {key: _values(values) for key, values in (family.grid or {}).items()}
    for key, values in axes.items():
        if key not in known:
            hint = did_you_mean(key, known) or f" It has: {listing(known, 20)}."
            kind = type(estimator).__name__
            raise SelectionError(f"families.{name}.grid.{key}: {kind} has no such parameter.{hint}")
        if not values:
            raise SelectionError(f"families.{name}.grid.{key} is empty. Give it at least one value.")
    if (size := math.prod(map(len, axes.values()))) > limits.GRID_POINTS:
        raise SelectionError(
            f"families.{name}.grid has {size:,} points, past the limit of {limits.GRID_POINTS:,}. Use fewer values."
        )
    points = [dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())]
    for key in ("impute", "encode"):
        if (value := getattr(family, key)) not in ("auto", True, False):
            raise SelectionError(f"families.{name}.{key} must be auto, true or false, not {value!r}.")
    return Grid(name, estimator, points, bool(family.scale), impute=bool(family.impute), encode=bool(family.encode))


def _values(values: Any) -> list[Any]:
    if isinstance(values, str | Mapping) or not isinstance(values, Iterable) or hasattr(values, "fit"):
        values = [values]
    first = itertools.islice(values, limits.GRID_POINTS + 1)
    return [value.item() if isinstance(value, np.generic) else value for value in first]


def classifying(grids: list[Grid]) -> bool:
    classifiers = [grid.name for grid in grids if is_classifier(grid.estimator)]
    if regressors := [grid.name for grid in grids if grid.name not in classifiers]:
        if classifiers:
            raise SelectionError(
                f"Classifiers ({listing(classifiers)}) and regressors ({listing(regressors)}) "
                "cannot compete in one run. Keep one kind."
            )
        return False
    return True


def check_gives(grid: Grid, loss: Loss, classes: int) -> None:
    """Refuse a loss that needs an output which no point of the family has."""
    output = loss.output(classes)
    methods = {"probability": ["predict_proba"], "score": ["decision_function", "predict_proba"]}.get(output)
    if methods and not any(hasattr(grid.build(i), method) for i in range(len(grid)) for method in methods):
        raise SelectionError(
            f"loss={loss.name} needs class probabilities, which the family {grid.name} does not give. "
            "Use loss=zero_one, or a family such as logistic."
        )
