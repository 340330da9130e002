"""Make `SelectionCV` follow scikit-learn's conventions: nested parameter keys, and metadata routing's requests."""

from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from typing import Any

from selection.base.errors import SelectionError, did_you_mean
from selection.core import pipelines
from selection.core.family import Family, family_names
from selection.core.grid import Grid
from selection.core.pipelines import is_estimator


def get_nested(search: Any) -> dict[str, Any]:
    """Return a `SelectionCV`'s nested parameters, by keys such as families__ridge__estimator__alpha."""
    params = {}
    for key, holder, name in _attributes(search):
        params[key] = value = getattr(holder, name)
        if is_estimator(value):
            params |= {f"{key}__{inner}": each for inner, each in value.get_params().items()}
    return params


def set_nested(search: Any, key: str, value: Any) -> None:
    for known, holder, name in _attributes(search):
        if key == known:
            setattr(holder, name, value)
            return
        if key.startswith(f"{known}__") and is_estimator(estimator := getattr(holder, name)):
            estimator.set_params(**{key.removeprefix(f"{known}__"): value})
            return
    raise SelectionError(f"Invalid parameter {key!r} for SelectionCV.{did_you_mean(key, search.get_params())}")


def _attributes(search: Any) -> Iterator[tuple[str, Any, str]]:
    """Yield each nested key, with the object that holds its value and the attribute's name. Nothing is checked yet."""
    listed = search.families if isinstance(search.families, list | tuple) else [search.families]
    families = [each for each in listed if isinstance(each, Family)]
    holders = {f"families__{name}": family for name, family in zip(family_names(families), families, strict=True)}
    for prefix, holder in {**holders, "features": search.features}.items():
        if is_dataclass(holder):
            yield from ((f"{prefix}__{field.name}", holder, field.name) for field in fields(holder))
    if len(families) == 1:
        yield "estimator", families[0], "estimator"


def check_weight_requests(grids: list[Grid], scoring: Any) -> None:
    """Refuse a routing request for sample_weight that differs from what we do: weight the last step and scorer."""
    asked = [("the scorer", _request(scoring, "score"), True)]
    for model in (grid.build(point) for grid in grids for point in grid.kinds_of_points):
        last = pipelines.last_step(model)
        asked.append((type(last).__name__, _request(last, "fit"), True))
        steps = pipelines.parts(pipelines.first_steps(model))
        asked += [(type(step).__name__, _request(step, "fit"), False) for step in steps]
    for name, request, given in asked:
        if request is not None and request is not given:
            raise SelectionError(
                f"SelectionCV gives sample_weight to the last step and the scorer, and to nothing else, but {name} "
                f"requests sample_weight={request!r}. Set that to {given}, or use GridSearchCV."
            )


def _request(consumer: Any, method: str) -> Any:
    """Return what the consumer's method has requested of sample_weight, or None if it has not said."""
    if not hasattr(consumer, "get_metadata_routing"):
        return None
    # No public call tells "not wanted" from "not said". Should this one go, it fails loudly.
    routing = consumer.get_metadata_routing()._serialize()
    own = routing.get("$self_request", routing)  # from scikit-learn 1.10, one that has callbacks is also a router
    return own.get(method, {}).get("sample_weight")
