"""Row weights go to the last step and to the scorer. A metadata request that says otherwise is refused."""

from typing import Any

from selection.base.errors import SelectionError
from selection.core import pipelines
from selection.core.grid import Grid


def check_weight_requests(grids: list[Grid], scoring: Any) -> None:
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
    routing = consumer.get_metadata_routing() if hasattr(consumer, "get_metadata_routing") else None
    return getattr(getattr(routing, method, None), "requests", {}).get("sample_weight")
