"""Save ranked views of MLflow's table of runs. The default view shows no errors, and child runs crowd it."""

import json
from collections.abc import Sequence
from pathlib import PurePath
from typing import Any

from selection.base.errors import SelectionError, notice
from selection.compat.stored_runs import ESTIMATE_METRICS
from selection.report.compare.ranking import comparable_key
from selection.tracking import names
from selection.tracking.store import Store
from selection.tracking.stored import StoredRun

_MOST_SETTINGS = 12  # that a view has columns for


def ranked_links(store: Store, experiment: str, sweep: str | None = None) -> list[tuple[str, str]]:
    """Save a view for each data set and loss, ranked as `compare` ranks runs. Return each view's label and link."""
    runs = store.finished(names.SWEEP_TAG, sweep, experiment, part=True) if sweep else store.finished_in(experiment)
    links = []
    try:
        rankings = _comparable_runs(store, runs)
        for key, members in rankings.items():
            name, query = f"ranked-{key}", f"tags.`{names.COMPARABLE_TAG}` = '{key}'"
            if sweep:
                name, query = f"{sweep}-{key[:6]}", f"{query} and tags.`{names.SWEEP_TAG}` LIKE '%{sweep}%'"
            with store.translating_errors("written"):
                view = json.dumps(_view(query, members))
                store.client.set_experiment_tag(experiment, f"mlflow.sharedViewState.{name}", view)
            links.append((_label(members[0]), store.location.link(experiment, view=name)))
    except SelectionError as error:
        notice(f"The link opens MLflow's plain table, as no ranked view could be saved. {error}")
    return links or [("", store.location.link(experiment))]


def _comparable_runs(store: Store, runs: Sequence[Any]) -> dict[str, list[Any]]:
    """Group the runs by their tag for data and loss, newest first. A run of format 1 is given that tag here."""
    rankings: dict[str, list[Any]] = {}
    for run in runs:
        if (key := run.data.tags.get(names.COMPARABLE_TAG)) is None:
            key = comparable_key(StoredRun(store, run).result)
            with store.translating_errors("written"):
                store.log(run.info.run_id, tags={names.COMPARABLE_TAG: key})
        if key.isalnum():  # it goes into a query
            rankings.setdefault(key, []).append(run)
    return rankings


def _label(run: Any) -> str:
    params = run.data.params
    source = "/".join(PurePath(params["data.path"]).parts[-2:]) if "data.path" in params else params.get("data.source")
    return ", ".join(filter(None, [source, params.get("data.sheet"), params.get("data.target"), params.get("loss")]))


def _view(query: str, runs: list[Any]) -> dict[str, Any]:
    ranked_by = "nested_error" if all("nested_error" in run.data.metrics for run in runs) else "cv_error"
    has_estimate = any("estimate" in run.data.metrics for run in runs)
    estimates = ["estimate"] if has_estimate else ESTIMATE_METRICS
    parts = [
        ("metrics", [ranked_by, *estimates]),
        ("params", ["best.family", "best.params", *_differing(runs)[:_MOST_SETTINGS]]),
        ("metrics", ["estimate_low", "estimate_high", "baseline_error"]),
    ]
    columns = list(dict.fromkeys(f"{kind}.`{key}`" for kind, keys in parts for key in keys))
    return {
        "searchFilter": query,
        "orderByKey": f"metrics.`{ranked_by}`",
        "orderByAsc": True,
        "selectedColumns": columns,
        "columnOrder": columns,  # before MLflow's own, which would fill a laptop's screen
        "columnWidths": dict.fromkeys(columns, 105),
        "startTime": "ALL",
        "lifecycleFilter": "Active",
        "datasetsFilter": [],
        "modelVersionFilter": "All Runs",
    }


def _differing(runs: list[Any]) -> list[str]:
    """Return the settings that differ, broadest first, without those that only come with a family or strategy."""
    keys = {key for run in runs for key in run.data.params if not key.startswith(("best.", "read."))}

    def values(key: str) -> set[str | None]:
        follows = key.startswith(("families.", "cv.", "outer."))
        return {run.data.params.get(key) for run in runs if key in run.data.params or not follows}

    return sorted((key for key in keys if len(values(key)) > 1), key=lambda key: (key.count("."), key))
