"""Save ranked views of MLflow's table of runs. The default view shows no errors, and child runs crowd it.

A view is an experiment's tag, which holds the state of the UI as JSON. MLflow documents none of this, so the
browser test holds it.
"""

import json
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

from selection.base.errors import SelectionError, notice
from selection.report.compare.comparison import Compared
from selection.report.compare.finding import estimate_words
from selection.report.compare.procedure import Procedure
from selection.report.text import on_one_line, shortened
from selection.tracking import names, pages
from selection.tracking.record import table_tags
from selection.tracking.store import Store
from selection.tracking.tracked import TrackedRun

_VIEW_TAG = "mlflow.sharedViewState."
_RANKED = "ranked-"  # starts the key of a view of all runs on one data set
_MOST_SETTINGS = 8  # that a view has columns for
_MOST_LINKS = 10  # in an experiment's description
_LETTER, _PADDING, _WIDEST = 7, 36, 640  # pixels
_CHARTED = ("nested_error", "cv_error", "estimate", "baseline_error")


@dataclass(frozen=True)
class Sweep:
    id: str
    compared: Compared


def ranked_links(store: Store, experiment: str, sweep: Sweep | None = None) -> list[tuple[str, str]]:
    """Save a view for each data set and loss, ranked as `compare` ranks procedures. Return each one's label and link.

    A sweep's views also show its runs that failed.
    """
    runs = store.tagged(names.SWEEP_TAG, sweep.id, experiment, part=True) if sweep else store.finished_in(experiment)
    links = []
    try:
        rankings = _comparable_runs(store, runs)
        if sweep:
            _rank_by_procedure(store, runs, sweep.compared)
        for key, members in rankings.items():
            view = _save_view(store, experiment, key, members, sweep.id if sweep else None)
            links.append((_label(members[0]), store.location.link(experiment, view=view)))
        if links:
            _describe(store, experiment, pages.mean_ranks(sweep.id, sweep.compared) if sweep else "")
    except SelectionError as error:
        notice(f"The link opens MLflow's plain table, as no ranked view could be saved. {error}")
    return sorted(links) or [("", store.location.link(experiment))]


def ensure_view(store: Store, experiment: str, key: str) -> None:
    """Save the view of a data set and loss with its first run. Renewing it with each would slow every run."""
    with suppress(SelectionError):  # the run is stored, and `selection ui` would say why this is not
        with store.translating_errors("read"):
            is_saved = f"{_VIEW_TAG}{_RANKED}{key}" in store.client.get_experiment(experiment).tags
        if not is_saved:
            ranked_links(store, experiment)


def _comparable_runs(store: Store, runs: Sequence[Any]) -> dict[str, list[Any]]:
    """Group the runs by their tag for data and loss, newest first."""
    rankings: dict[str, list[Any]] = {}
    for run in runs:
        if run.info.status == "FINISHED" and names.PROCEDURE_TEXT_TAG not in run.data.tags:
            _add_table_tags(store, run)
        if (key := run.data.tags.get(names.COMPARABLE_TAG, "")).isalnum():  # it goes into a query
            rankings.setdefault(key, []).append(run)
    return rankings


def _add_table_tags(store: Store, run: Any) -> None:
    """Give a run of an earlier release what a view needs, unless it is out of reach or another user's."""
    with suppress(SelectionError), store.translating_errors("written"):
        result = TrackedRun(store, run).result
        _log(store, run, Procedure.of_one(result).error, table_tags(result))


def _rank_by_procedure(store: Store, runs: Sequence[Any], compared: Compared) -> None:
    """Give each run its procedure's mean over the seeds, so that MLflow sorts procedures and not lucky seeds."""
    procedures = [procedure for ranking in compared.leaderboard.rankings for procedure in ranking.ranked]
    by_run = {run.result["run_id"]: procedure for procedure in procedures for run in procedure.runs}
    for run in runs:
        if (procedure := by_run.get(run.info.run_id)) and run.info.status == "FINISHED":
            text = estimate_words(procedure)
            logged = run.data.metrics.get(names.PROCEDURE_METRIC), run.data.tags.get(names.PROCEDURE_TEXT_TAG)
            if logged != (procedure.error, text):
                with suppress(SelectionError), store.translating_errors("written"):
                    _log(store, run, procedure.error, {names.PROCEDURE_TEXT_TAG: text})


def _log(store: Store, run: Any, error: float | None, tags: dict[str, str]) -> None:
    metrics = {} if error is None else {names.PROCEDURE_METRIC: error}
    store.log(run.info.run_id, metrics=metrics, tags=tags)
    run.data.metrics.update(metrics)
    run.data.tags.update(tags)


def _label(run: Any) -> str:
    params = run.data.params
    source = "/".join(PurePath(params["data.path"]).parts[-2:]) if "data.path" in params else params.get("data.source")
    return ", ".join(filter(None, [source, params.get("data.sheet"), params.get("data.target"), params.get("loss")]))


def _save_view(store: Store, experiment: str, key: str, runs: list[Any], sweep: str | None) -> str:
    """Save the view of one data set and loss, and return its key."""
    view, title, among = f"{_RANKED}{key}", "All runs", "attributes.status = 'FINISHED'"
    if sweep:
        view, title, among = f"{sweep}-{key[:6]}", f"Sweep {sweep}", f"tags.`{names.SWEEP_TAG}` LIKE '%{sweep}%'"
    saved = {  # the Views menu lists only this shape
        "name": f"{title} on {shortened(on_one_line(_label(runs[0])), 60)}",
        "createdAt": int(time.time() * 1000),
        "state": json.dumps(_state(f"tags.`{names.COMPARABLE_TAG}` = '{key}' and {among}", runs)),
    }
    with store.translating_errors("written"):
        store.client.set_experiment_tag(experiment, _VIEW_TAG + view, json.dumps(saved))
    return view


def _state(query: str, runs: list[Any]) -> dict[str, Any]:
    is_nested = all("nested_error" in run.data.metrics for run in runs if run.info.status == "FINISHED")
    of_the_run = [names.ESTIMATE_TEXT_TAG, names.NESTED_TEXT_TAG if is_nested else names.CV_TEXT_TAG]
    widths = {
        **_widths(runs, "tags", [names.PROCEDURE_TEXT_TAG, names.BEST_TEXT_TAG, names.ERROR_TAG]),
        **_widths(runs, "params", _differing(runs)[:_MOST_SETTINGS]),
        **_widths(runs, "tags", [*of_the_run, names.BASELINE_TEXT_TAG]),
        **_widths(runs, "metrics", [names.PROCEDURE_METRIC]),  # MLflow shows the column that it sorts by
    }
    return {
        "searchFilter": query,
        "orderByKey": f"metrics.`{names.PROCEDURE_METRIC}`",
        "orderByAsc": True,
        "selectedColumns": list(widths),
        "columnOrder": list(widths),  # before MLflow's own, which would fill a laptop's screen
        "columnWidths": widths,
        "startTime": "ALL",
        "lifecycleFilter": "Active",
        "datasetsFilter": [],
        "modelVersionFilter": "All Runs",
        **_errors_charted_first([key for key in _CHARTED if any(key in run.data.metrics for run in runs)]),
    }


def _widths(runs: list[Any], kind: str, keys: Iterable[str]) -> dict[str, int]:
    """Return a column for each key that any run has, with a width that cuts neither its header nor its values."""
    widths = {}
    for key in keys:
        if texts := [str(values[key]) for run in runs if key in (values := getattr(run.data, kind))]:
            widths[f"{kind}.`{key}`"] = min(_LETTER * max(map(len, [key, *texts])) + _PADDING, _WIDEST)
    return widths


def _errors_charted_first(metrics: list[str]) -> dict[str, Any]:
    """Return the state that puts bar charts of these metrics first. MLflow adds the others, in alphabetical order."""
    section = {"uuid": "errors", "name": "Errors", "display": True, "isReordered": True}
    charts = [{"uuid": key, "type": "BAR", "metricKey": key, "metricSectionId": "errors"} for key in metrics]
    return {"compareRunSections": [section], "compareRunCharts": charts, "isAccordionReordered": True}


def _differing(runs: list[Any]) -> list[str]:
    """Return the settings that differ, broadest first, without those that only come with a family or strategy."""
    keys = {key for run in runs for key in run.data.params if not key.startswith(("best.", "read."))}

    def values(key: str) -> set[str | None]:
        follows = key.startswith(("families.", "cv.", "outer."))
        return {run.data.params.get(key) for run in runs if key in run.data.params or not follows}

    return sorted((key for key in keys if len(values(key)) > 1), key=lambda key: (key.count("."), key))


def _describe(store: Store, experiment: str, ranks: str) -> None:
    """List the newest views in the experiment's description, below any mean ranks; unless a user has written one."""
    with store.translating_errors("written"):
        tags = store.client.get_experiment(experiment).tags
        views = {}
        for tag, value in tags.items():
            key = tag.removeprefix(_VIEW_TAG)
            if key != tag and key.replace("-", "").isalnum() and value.startswith('{"name": '):
                views[key] = json.loads(value)
        newest = sorted(views, key=lambda key: (not key.startswith(_RANKED), -views[key]["createdAt"]))[:_MOST_LINKS]
        if pages.is_ours(before := tags.get(names.DESCRIPTION_TAG, "")):
            description = pages.experiment(experiment, {key: views[key]["name"] for key in newest}, ranks + before)
            store.client.set_experiment_tag(experiment, names.DESCRIPTION_TAG, description)
        elif ranks:
            notice("The mean ranks are not in MLflow, as they would replace your own description of the experiment.")
