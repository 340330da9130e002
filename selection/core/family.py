"""Define `Family`, a model family as users declare it, and check it and expand it into a `Grid` of points.

"Axes" are one grid as a dict of each parameter's values; a family may list several. A "point" is one combination of
those values. A key "swaps" a part of the estimator, such as a Pipeline's step, if its values are estimators.
"""

import itertools
import math
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from numbers import Integral
from typing import Any, Literal

import numpy as np
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.utils import get_tags

from selection.base import limits
from selection.base.errors import SelectionError, did_you_mean, listing, notice
from selection.core import pipelines, sampling
from selection.core.grid import Grid
from selection.core.losses.base import Loss
from selection.core.sampling import Axes, Draw

PathParameters = Callable[[Any], Collection[str]]  # gives an estimator's parameters whose values all share one fit


@dataclass
class Family:
    """A scikit-learn estimator, and the grid of its parameters that compete.

    Parameters
    ----------
    estimator : estimator instance
        A classifier or a regressor, which may be a Pipeline. It is cloned for every fit.
    grid : dict of str to list, or a list of them, optional
        The values of each parameter. A single value is a grid of one. Ties go to the earlier value.
        In a Pipeline, a key is `STEP__PARAMETER`, a step to swap, or a parameter of the last step.
    scale : bool, default=False
        Whether to standardise the numeric columns, inside each fold.
    name : str, optional
        How results name the family. The default is the estimator's class.
    impute : "auto" or bool, default="auto"
        With False, the estimator gets missing values as NaN. "auto" leaves them to a Pipeline that has an imputer.
    encode : "auto" or bool, default="auto"
        With False, it gets a DataFrame with the columns' names, and categories in place of indicators.
        "auto" leaves them to a Pipeline that has an encoder or a ColumnTransformer.
    sample : int, optional
        Try only this many settings, drawn with the search's `random_state`. A key of `grid` may then have a SciPy
        distribution in place of a list. A listed parameter whose values share one fit, such as ridge's `alpha`
        or a forest's `n_estimators`, is not drawn: every setting is tried with all its values.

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
    grid: Mapping[str, Any] | Sequence[Mapping[str, Any]] | None = None
    scale: bool = False
    name: str | None = None
    _: KW_ONLY
    impute: bool | Literal["auto"] = "auto"
    encode: bool | Literal["auto"] = "auto"
    sample: int | None = None


def expand(
    families: Any,
    seed: int,
    path_parameters: PathParameters = lambda estimator: (),
    draws: Mapping[str, list[Draw]] | None = None,
) -> list[Grid]:
    """Check the families, and return a `Grid` for each. In a replay, `draws` are the stored run's, by family."""
    if isinstance(families, Family):
        families = [families]
    if not isinstance(families, list | tuple) or not families:
        raise SelectionError("families must be a list of at least one Family(estimator, grid).")
    for family in families:
        if not isinstance(family, Family):
            raise SelectionError(f"families holds {family!r}; wrap it as Family(estimator, grid).")
    names = family_names(families)
    for family, name in zip(families, names, strict=True):
        if family.name and name != family.name:
            raise SelectionError(f"Two families are named {family.name!r}. Give each its own name.")
    return [
        _expanded(family, name, seed, path_parameters, (draws or {}).get(name))
        for family, name in zip(families, names, strict=True)
    ]


def family_names(families: Sequence[Family]) -> list[str]:
    """Return each family's name. One that is already taken gets a number, as in Ridge_2."""
    names: list[str] = []
    for family in families:
        stem = family.name or type(family.estimator).__name__
        numbered = (f"{stem}_{copy}" for copy in itertools.count(2))
        names.append(next(name for name in itertools.chain([stem], numbered) if name not in names))
    return names


def _expanded(family: Family, name: str, seed: int, path_parameters: PathParameters, draws: list[Draw] | None) -> Grid:
    """Check one family, draw its sample if it asks for one, and return its `Grid`."""
    estimator = family.estimator
    if isinstance(estimator, type) or not hasattr(estimator, "__sklearn_tags__"):
        raise SelectionError(f"families.{name}.estimator must be an instance of a scikit-learn estimator.")
    if not (is_classifier(estimator) or is_regressor(estimator)):
        raise SelectionError(f"families.{name}.estimator is neither a classifier nor a regressor.")
    for key in ("impute", "encode"):
        if (value := getattr(family, key)) not in ("auto", True, False):
            raise SelectionError(f"families.{name}.{key} must be auto, true or false, not {value!r}.")
    estimator = clone(estimator)
    pipelines.seed_parts(estimator, seed)
    tried = all_axes = checked_size(family, name)
    for axes in all_axes:
        _check_axes(estimator, axes, name)
    if family.sample is not None:
        kept = [_along_path(estimator, axes, path_parameters) for axes in all_axes]
        draws = draws or sampling.draw(all_axes, kept, int(family.sample), seed)
        tried = [sampling.narrowed(all_axes, one) for one in draws] if draws else all_axes
        _check_drawn_size(tried, kept, name)
    points = [point for axes in tried for point in _points(axes)]
    everything = [estimator, *(values for axes in all_axes for values in axes.values())]
    imputes, encodes = pipelines.holds_imputer(everything), pipelines.holds_encoder(everything)
    # Under "auto", the preparation that the estimator can do for itself is left to it.
    left = [key for key, does in (("impute", imputes), ("encode", encodes)) if does and getattr(family, key) == "auto"]
    grid = Grid(
        name,
        estimator,
        points,
        bool(family.scale),
        seed=seed,
        impute=bool(family.impute) and "impute" not in left,
        encode=bool(family.encode) and "encode" not in left,
        as_given=encodes,
        left_to_it=tuple(left),
        draws=draws,
    )
    _refuse_pairwise(grid)
    return grid


def listed_grids(grid: Any, name: str) -> list[Mapping[str, Any]]:
    grids = list(grid or [{}]) if isinstance(grid, list | tuple) else [grid or {}]
    if not all(isinstance(each, Mapping) for each in grids):
        raise SelectionError(f"families.{name}.grid must give each parameter's values, or be a list of such grids.")
    return grids


def checked_size(family: Family, name: str) -> list[Axes]:
    """Return the axes of a family's grids, unless they are too large. This precedes checks that go point by point."""
    all_axes = [{key: _values(values) for key, values in grid.items()} for grid in listed_grids(family.grid, name)]
    most, sample = limits.GRID_POINTS, family.sample
    if sample is not None and (isinstance(sample, bool) or not isinstance(sample, Integral) or not 0 < sample <= most):
        raise SelectionError(f"families.{name}.sample must be a whole number from 1 to {most:,}, not {sample!r}.")
    for axes in all_axes:
        if long := [key for key, values in axes.items() if len(values) > most]:
            raise SelectionError(f"families.{name}.grid.{long[0]} is past the limit of {most:,} values. Use fewer.")
    if (size := _size(all_axes if sample is None else map(swapping, all_axes))) > most:
        what = "choices of steps" if sample else "points"
        fix = "" if sample else f", or try some: families.{name}.sample=50"
        raise SelectionError(
            f"families.{name}.grid has {size:,} {what}, past the limit of {most:,}. Use fewer values{fix}."
        )
    return all_axes


def _size(all_axes: Iterable[Axes]) -> int:
    return sum(math.prod(max(1, len(values)) for values in axes.values()) for axes in all_axes)


def _along_path(estimator: Any, axes: Axes, path_parameters: PathParameters) -> list[str]:
    """Return the keys whose values all share one fit, as ridge's alpha does. There are none if the last step swaps."""
    last = pipelines.last_step(estimator)
    parts = estimator.get_params()
    swapped = [parts.get(pipelines.qualified(estimator, key)) for key in swapping(axes)]
    if "steps" in axes or any(pipelines.last_step(part) is last for part in swapped):
        return []
    owners = {key: pipelines.owner_of(estimator, key) for key in axes}
    return [key for key, (owner, parameter) in owners.items() if owner is last and parameter in path_parameters(last)]


def _check_drawn_size(tried: list[Axes], kept: list[list[str]], name: str) -> None:
    if (size := _size(tried)) > limits.GRID_POINTS:
        keys = listing(dict.fromkeys(key for keys in kept for key in keys))
        raise SelectionError(
            f"families.{name}.sample gives {size:,} points, as each draw is tried with all values of {keys}. "
            f"The limit is {limits.GRID_POINTS:,}. Draw fewer, or list fewer of those values."
        )


def _points(axes: Axes) -> list[dict[str, Any]]:
    return [dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())]


def swapping(axes: Axes) -> Axes:
    """Return the axes whose values are estimators, and so decide what other keys there are."""
    return {key: values for key, values in axes.items() if any(map(pipelines.is_estimator, values))}


def _check_axes(estimator: Any, axes: Axes, name: str) -> None:
    """Refuse a key that has no values, or that is no parameter under some choice of the swapped parts."""
    for key, values in axes.items():
        if not values:
            raise SelectionError(f"families.{name}.grid.{key} is empty. Give it at least one value.")
        outer = {other: steps for other, steps in swapping(axes).items() if other != key}
        for swapped in _points(outer):
            _check_parameter(with_parts(estimator, swapped), str(key), f"families.{name}.grid.{key}")


def with_parts(estimator: Any, swapped: Mapping[str, Any]) -> Any:
    """Return a copy of the estimator with the `swapped` parts set, skipping keys that it does not have."""
    model = clone(estimator)
    for key in sorted(swapped, key=len):
        if (full := pipelines.qualified(model, key)) in model.get_params():
            model.set_params(**{full: clone(swapped[key], safe=False)})
    return model


def _check_parameter(estimator: Any, key: str, where: str) -> None:
    known = estimator.get_params()
    if pipelines.qualified(estimator, key) in known:
        return
    owner, parameter = pipelines.owner_of(estimator, key)
    if not pipelines.is_estimator(owner):
        owner, parameter = estimator, key
    kind, parameters = type(owner).__name__, list(owner.get_params())
    hint = did_you_mean(parameter, parameters)
    if pipelines.takes_any_parameter(owner):
        if hint:
            notice(f"{where}: {kind} does not list this parameter, and passes it on as it is.{hint}")
        return
    if elsewhere := [other for other in known if other.endswith(f"__{key}")]:
        hint = f" Did you mean {elsewhere[0]!r}?"
    raise SelectionError(f"{where}: {kind} has no such parameter.{hint or f' It has: {listing(parameters, 20)}.'}")


def _refuse_pairwise(grid: Grid) -> None:
    try:
        is_pairwise = any(get_tags(grid.build(point)).input_tags.pairwise for point in grid.kinds_of_points)
    except TypeError:  # tags can depend on a parameter, whose wrong value the fit will name
        return
    if is_pairwise:
        raise SelectionError(
            f"families.{grid.name} takes a precomputed kernel or distances, but here a column is a feature, and no "
            "fold could cut the matrix. Give the features, and the kernel by its name or as a function."
        )


def _values(values: Any) -> list[Any]:
    """Return a key's values as a list of plain values, cut off just past the limit."""
    if isinstance(values, str | Mapping) or not isinstance(values, Iterable) or hasattr(values, "fit"):
        values = [values]
    first = itertools.islice(values, limits.GRID_POINTS + 1)
    return [value.item() if isinstance(value, np.generic) else value for value in first]


def classifying(grids: list[Grid]) -> bool:
    """Whether the families are classifiers. A mix of classifiers and regressors is refused."""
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


def check_takes_weights(grid: Grid) -> None:
    for model in map(grid.build, grid.kinds_of_points):
        if not pipelines.takes_weights(model):
            refusing = next(filter(pipelines.is_sampler, pipelines.first_steps(model)), pipelines.last_step(model))
            raise SelectionError(
                f"The family {grid.name} cannot be fitted with row weights, as {type(refusing).__name__} takes none. "
                "Use another family, such as ridge, logistic, forest or boosting, or no weights."
            )


def check_class_names(grid: Grid, classes: list[Any]) -> None:
    """Refuse true or false as the name of a class that is text: YAML reads a bare yes or no that way."""
    if not isinstance(classes[0], str):
        return
    for settings in (grid.estimator.get_params(), *grid.points):
        for key, value in settings.items():
            weighted = list(value) if key.endswith("class_weight") and isinstance(value, Mapping) else []
            labels = [value] if key.endswith("pos_label") else weighted
            if any(isinstance(label, bool) for label in labels):
                raise SelectionError(
                    f"families.{grid.name}: {key} names a class as true or false, but the classes are "
                    f"{listing(map(repr, classes))}. YAML reads a bare yes or no that way, so quote them, "
                    f"as in '{classes[0]}'."
                )
