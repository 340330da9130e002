"""Define `Grid`, a checked family: its points, how the estimator of each is built, and how its columns are prepared.

A "point" is one combination of parameter values, and is passed around as its position in `points`. "Preparation" is
the imputing, encoding and scaling done before the estimator. Under `auto`, a Pipeline is left to do what it can.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from selection.core import adapting, pipelines
from selection.core.parameters import complexities
from selection.core.sampling import Draw
from selection.core.svm_scores import solve_tightly
from selection.core.table import FeatureTable, Subset


@dataclass(frozen=True, eq=False)
class Grid:
    name: str
    estimator: Any
    points: list[dict[str, Any]]  # with the keys as they were written
    scale: bool
    seed: int = 0
    draws: list[Draw] | None = None  # if the points are only a sample of the declared grid
    is_ranked: bool = False  # the loss ranks rows by their scores, as AUC does
    impute: bool = True
    encode: bool = True
    as_given: bool = False  # the estimator has an encoder, so unless we encode, it gets the columns as they were given
    left_to_it: tuple[str, ...] = ()  # of "impute" and "encode", those that `auto` has turned off
    encodes_passed_through: bool = False  # with `as_given`: passed-on categories get indicators, and dates are days
    positive: Any = None  # the class that decision thresholds are for, if one was named
    columns: tuple[str, ...] = ()  # with `as_given`, the names of all the table's features
    is_refitted: bool = False  # no engine may serve it
    takes_new_shortcuts: bool = True  # false in the replay of an old run: see `compat.replays`

    def __len__(self) -> int:
        return len(self.points)

    @cached_property
    def settings(self) -> list[dict[str, Any]]:
        """For each point, the estimator's own parameters with the point's values on top."""
        fixed = self.estimator.get_params(deep=False)
        return [fixed | point for point in self.points]

    @cached_property
    def assignments(self) -> list[dict[str, Any]]:
        """The points, as `set_params` takes them."""
        keys = {key: pipelines.qualified(self.estimator, key) for key in self._keys}
        return [{keys[key]: value for key, value in point.items()} for point in self.points]

    @cached_property
    def last_step(self) -> "Grid | None":
        """The same points for a Pipeline's last step by itself. None without one, or if the grid swaps it."""
        if not isinstance(self.estimator, Pipeline):
            return None
        name, step = self.estimator.steps[-1]
        if name in self._keys or "steps" in self._keys:
            return None
        points = [
            {key.removeprefix(f"{name}__"): value for key, value in point.items() if key.startswith(f"{name}__")}
            for point in self.assignments
        ]
        return Grid(
            self.name, step, points, scale=False, seed=self.seed, is_ranked=self.is_ranked, positive=self.positive
        )

    @property
    def innermost(self) -> "Grid":
        """The grid of the last step, through Pipelines within Pipelines; this grid itself if `last_step` is None."""
        return self if self.last_step is None else self.last_step.innermost

    def in_fold(self, fold: int) -> "Grid":
        """Return the grid as one fold has it, which differs only if its estimator holds choices of features."""
        return self

    @property
    def fitted_together(self) -> list["Grid"]:
        """For a blend, its members, each as a grid of one point. Any other family has none."""
        return []

    @cached_property
    def kinds_of_points(self) -> list[int]:
        """One point for each combination of the values that are not numbers, such as steps or kernels."""
        kinds = [tuple(id(value) for value in point.values() if not isinstance(value, Real)) for point in self.points]
        return sorted({kind: point for point, kind in enumerate(kinds)}.values())

    @cached_property
    def takes_sparse(self) -> bool:
        models = map(self.build, self.kinds_of_points) if self.swapped else [self.estimator]
        return all(get_tags(model).input_tags.sparse for model in models)

    @cached_property
    def most_levels(self) -> int | None:
        """The most levels that an unencoded category may have, since histogram boosting refuses more than its bins."""
        bins = [settings.get("max_bins") for settings in (self.last_step or self).settings]
        return min((count for count in bins if isinstance(count, int)), default=None)

    @property
    def unordered_parameters(self) -> list[str]:
        """The parameters whose simpler direction is unknown, so that their declared order must stand for it."""
        unknown = [key for part in self._parts for key, known in self._complexities(part).items() if known is None]
        return list(dict.fromkeys(unknown)) + (["list of grids"] if len(self._parts) > 1 else [])

    @cached_property
    def simplest_first(self) -> list[int]:
        """The points by rising complexity. The first parameter counts most, and a list of grids keeps its order."""
        return [point for part in self._parts for point in self._simplest_first(part)]

    def only(self, points: Iterable[int]) -> "Grid":
        return replace(self, points=[self.points[point] for point in points])

    def on(self, table: FeatureTable) -> "Grid":
        """Return the grid with the whole table's column names, which it needs to be fitted on a subset `as_given`."""
        if not self.as_given:
            return self
        return replace(self, columns=table.names or tuple(f"x{feature}" for feature in range(table.features)))

    def fallbacks(self, table: FeatureTable) -> list["Grid"]:
        """Return grids to try if this one fails, each with more of the preparation that `auto` left out done by us."""
        grids = [self]
        if "encode" in self.left_to_it and (table.dates or (table.levels and self.picks_columns)):
            grids.append(replace(self, encodes_passed_through=True))
        if "impute" in self.left_to_it:
            grids += [replace(grid, impute=True) for grid in grids]
        if "encode" in self.left_to_it:
            grids.append(replace(grids[-1], encodes_passed_through=False, encode=True))
        return grids[1:]

    @cached_property
    def picks_columns(self) -> bool:
        """Whether a ColumnTransformer picks the input's columns by name or position, which encoding would change."""
        return bool(list(pipelines.column_pickers([self.estimator, *self.swapped])))

    def preparation(self, table: FeatureTable) -> dict[str, Any]:
        """Return the arguments of `Prepare` and `learn_encoding`, for a table that may have only some features."""
        imputes: Any = self.impute
        if self._self_imputed is not None:
            imputes = (~self._self_imputed[list(table.places) or slice(None)]).tolist()
        options = {"encodes": self.encode, "most_levels": self.most_levels, "as_given": self.as_given}
        return {"scale": self.scale, "imputes": imputes, "keeps_dates": not self.encodes_passed_through, **options}

    def build(self, point: int, places: Subset = ()) -> Any:
        """Return the unfitted estimator of a point. `places` are the features that it will get, if not all."""
        model = clone(self.estimator).set_params(**clone(self.assignments[point], safe=False))
        if self.swapped:
            pipelines.seed_parts(model, self.seed)
        if places and self.columns and not self.encode:
            pipelines.restrict_columns(model, self.columns, places)
        if "encode" in self.left_to_it and not self.encode:
            adapting.allow_unseen_levels(model)
        if self.encodes_passed_through:
            adapting.encode_passed_through(model)
        if self.positive is not None:
            adapting.aim_thresholds(model, self.positive)
        # From scikit-learn 1.10, LogisticRegression wants alpha = 1/C, and warns at each fit that gets C.
        last = pipelines.last_step(model)
        if type(last) is LogisticRegression and getattr(last, "alpha", None) == 1 and is_positive(last.C):
            last.set_params(C="deprecated", alpha=1 / float(last.C))
        if self.is_ranked:
            solve_tightly(model)
        return model

    @cached_property
    def _keys(self) -> list[str]:
        return list(dict.fromkeys(key for point in self.points for key in point))

    @cached_property
    def swapped(self) -> list[Any]:
        """The grid's values that are, or hold, an estimator or a splitter."""
        values = {id(value): value for point in self.points for value in point.values()}.values()
        return [value for value in values if hasattr(value, "get_n_splits") or list(pipelines.parts(value))]

    @cached_property
    def _self_imputed(self) -> np.ndarray | None:
        """A mask of the columns that the estimator imputes itself. None if `impute` decides for all columns alike."""
        if self.impute or self.encode or "impute" not in self.left_to_it or not self.columns:
            return None
        try:
            each = [pipelines.self_imputed(self.build(point), self.columns) for point in self.kinds_of_points]
        except LookupError:  # it names a column that is not there, which its fit will report
            return None
        return np.asarray(np.any(each, axis=0))

    @cached_property
    def _parts(self) -> list[list[int]]:
        """The points, grouped by which keys they have: one group for each grid in a list of grids."""
        parts: dict[frozenset[str], list[int]] = {}
        for index, point in enumerate(self.points):
            parts.setdefault(frozenset(point), []).append(index)
        return list(parts.values())

    def _complexities(self, part: list[int]) -> dict[str, list[float] | None]:
        """Return each point's complexity in each parameter that varies; None where the direction is not known."""
        axes = {key: [self.points[point][key] for point in part] for key in self.points[part[0]]}
        varying = {key: values for key, values in axes.items() if any(value is not values[0] for value in values)}
        model = self.build(part[0]) if self.swapped else self.estimator
        return {key: complexities(model, key, values) for key, values in varying.items()}

    def _simplest_first(self, part: list[int]) -> list[int]:
        columns: list[list[float]] = []
        for key, known in self._complexities(part).items():
            declared: dict[int, float] = {}  # values need not be hashable, and each is one object in all its points
            columns.append(known or [declared.setdefault(id(self.points[each][key]), len(declared)) for each in part])
        return [part[index] for index in sorted(range(len(part)), key=lambda at: [column[at] for column in columns])]


def is_positive(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and 0 < float(value) < np.inf
