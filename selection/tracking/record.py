"""Stage a result's MLflow params, metrics, tags and child runs on disk, where they outlive a store that is down."""

import json
import math
import time
from pathlib import Path
from typing import Any, NotRequired, TypedDict

import numpy as np

from selection.core.estimates import estimates_in
from selection.core.json_values import as_json
from selection.core.result import FORMAT, Result, baselines, winner_place
from selection.report.compare.finding import estimate_words
from selection.report.compare.procedure import Procedure
from selection.report.compare.runs import comparable_key
from selection.report.terminal.summary import markdown_summary
from selection.report.wording.measure import Measure
from selection.report.wording.metrics import metrics_source_text
from selection.report.wording.models import model_text, model_words, settings_text
from selection.tracking import names

MOST_CHILDREN = 50
MOST_STEPS = 1_000  # of one stepped metric
MOST_CHILD_STEPS = 5_000  # of all children together
_USES = {"path": "training", "valid_path": "validation", "test_path": "testing"}


class Start(TypedDict):
    """What a run was started with, so that another store can start it again."""

    experiment: str
    name: str
    params: dict[str, Any]
    tags: dict[str, str]
    is_named_by_id: NotRequired[bool]
    artifacts: NotRequired[str | None]


class Child(TypedDict):
    """One candidate, as a child run."""

    name: str
    params: dict[str, Any]
    metrics: dict[str, Any]
    failure: str | None
    is_winner: NotRequired[bool]


class Input(TypedDict):
    """A file or an embedded set that the run read."""

    name: str
    digest: str
    uri: str
    use: str


class Record(TypedDict):
    """The content of `record.json`. A metric is a number, or a list of steps."""

    format: int
    run_id: str
    time: int  # milliseconds since 1970
    start: Start
    params: dict[str, Any]
    metrics: dict[str, Any]
    tags: dict[str, str]
    children: list[Child]
    # Format 1 has neither.
    inputs: NotRequired[list[Input]]
    model: NotRequired[str]  # its family


def stage(result: Result, fold_errors: list[np.ndarray], start: Start, folder: Path) -> None:
    """Write `record.json` beside the artifacts, which marks `folder` complete. `fold_errors` are by candidate."""
    record: Record = {
        "format": FORMAT,
        "run_id": str(result["run_id"]),
        "time": int(time.time() * 1000),
        "start": start,
        "params": _params(result),
        "metrics": _metrics(result),
        "tags": _tags(result),
        "children": [],
        "inputs": _inputs(result, start),
    }
    if evaluated := result["evaluates"]:  # which has nothing that a ranking could take it by
        record["tags"][names.EVALUATES_TAG] = evaluated["run_id"]
    else:
        record["metrics"] |= _selection_metrics(result, fold_errors[winner_place(result)])
        record["tags"] |= table_tags(result)
        record["children"], record["model"] = _children(result, fold_errors), result["best"]["family"]
    draft = folder / "record.new"
    draft.write_text(json.dumps(as_json(record)), encoding="utf-8")
    draft.replace(folder / "record.json")  # whole or not at all


def _inputs(result: Result, start: Start) -> list[Input]:
    inputs: list[Input] = []
    for key, digest in result["data"]["hashes"].items():
        path = start["params"].get(f"data.{key}")
        file = Path(path) if path else None
        name = file.name if file else result["data"]["source"]
        use = "evaluation" if result["evaluates"] else _USES[key]
        inputs.append({"name": name, "digest": digest[:16], "uri": str(file or name), "use": use})
    return inputs


def _params(result: Result) -> dict[str, Any]:
    best, data = result["best"], result["data"]
    grid_point = {f"best.{key}": value for key, value in best["params"].items()}
    threshold = {"threshold": result["threshold"]["value"]} if result["threshold"] else {}
    return (
        grid_point
        | threshold
        | {
            "best.family": best["family"],
            "best.params": settings_text(best["params"]),
            "best.features": best["features"],
            "best.engine": best["engine"],
            "read.rows": data["rows"],
            "read.dropped_rows": data["dropped_rows"],
            "read.task": data["task"],
        }
    )


def _metrics(result: Result) -> dict[str, Any]:
    """Return the metrics that an evaluation has too."""
    metrics: dict[str, Any] = {f"{kind}_error": part["error"] for kind, part in estimates_in(result).items()}
    if estimate := result["estimate"]:
        metrics |= {"estimate": estimate["error"], "estimate_low": estimate["low"], "estimate_high": estimate["high"]}
    metrics |= {f"metric/{name}": value for name, value in (result["metrics"] or {}).items()}
    if source := result["metrics_source"]:
        metrics["class_count"] = [each["rows"] for each in source["class_counts"]]
    return metrics | {f"bound/{bound['name']}": bound["value"] for bound in result["bounds"]}


def _selection_metrics(result: Result, fold_errors: np.ndarray) -> dict[str, Any]:
    best = result["best"]
    metrics: dict[str, Any] = {
        "cv_error": best["cv_error"],
        "cv_se": best["se"],
        "baseline_error": result["baseline"]["cv_error"],
        "last_value_error": result["baseline"]["last_value_error"],
        "training_error": best["training_error"],
        "n_features": len(best["features"]),
        "fold_error": fold_errors[:MOST_STEPS],
        names.PROCEDURE_METRIC: Procedure.of_one(result).error,
    }
    if nested := result["nested"]:
        metrics["nested_se"] = nested["se"]
        metrics["stability"] = nested["stability"]
        metrics["outer_fold_error"] = [fold["error"] for fold in nested["folds"][:MOST_STEPS]]
    if permutation := result["permutation"]:
        metrics["permutation_p"] = permutation["p"]
    return metrics | {f"risk/{name}": risk for name, risk in (result["surrogates"] or {}).items()}


def _tags(result: Result) -> dict[str, str]:
    tags = {
        names.DATA_TAG: result["data"]["summary"],
        names.DATA_HASH_TAG: result["data"]["hashes"]["path"],
        names.VERSION_TAG: result["environment"]["versions"]["selection"],
        names.DESCRIPTION_TAG: markdown_summary(result),
    }
    if commit := result["environment"]["git_commit"]:
        tags[names.COMMIT_TAG] = commit
    if source := result["metrics_source"]:
        tags[names.METRICS_TAG] = metrics_source_text(source)
    if result["test"]:
        tags[names.TEST_TAG] = result["test"]["hash"]
    return tags


def table_tags(result: Result) -> dict[str, str]:
    """Return the tags that a ranked view selects runs by and shows, in the terminal's units and digits."""
    measure, best = Measure.of(result), result["best"]

    def text(error: float | None, se: float | None) -> str:
        return f"{measure.name} {measure.text(error, error and measure.width_around(error, se))}"

    tags = {
        names.COMPARABLE_TAG: comparable_key(result),
        names.BEST_TEXT_TAG: model_words(best),
        names.PROCEDURE_TEXT_TAG: estimate_words(Procedure.of_one(result)),
        names.CV_TEXT_TAG: text(best["cv_error"], best["se"]),
        names.BASELINE_TEXT_TAG: text(baselines(result)[0], None),
    }
    if nested := result["nested"]:
        tags[names.NESTED_TEXT_TAG] = text(nested["error"], nested["se"])
    if estimate := result["estimate"]:
        tags[names.ESTIMATE_TEXT_TAG] = measure.with_interval(estimate["error"], estimate["low"], estimate["high"])
    return tags


def _children(result: Result, fold_errors: list[np.ndarray]) -> list[Child]:
    """Return child runs for the winner and the best of the other candidates, in declared order."""
    candidates, winner = result["candidates"], winner_place(result)

    def rank_key(index: int) -> tuple[bool, float]:
        error = candidates[index]["cv_error"]
        return index != winner, math.inf if error is None else error

    kept = sorted(sorted(range(len(candidates)), key=rank_key)[:MOST_CHILDREN])
    steps = min(MOST_STEPS, MOST_CHILD_STEPS // len(kept))
    children: list[Child] = []
    for index in kept:
        entry = candidates[index]
        params = entry["params"] | {"family": entry["family"], "subset": entry["features"], "engine": entry["engine"]}
        metrics = {"cv_error": entry["cv_error"], "cv_se": entry["se"], "fold_error": fold_errors[index][:steps]}
        name = f"winner: {model_text(entry)}" if index == winner else model_text(entry)
        children.append(
            {
                "name": name,
                "params": params,
                "metrics": metrics,
                "failure": entry["failure"],
                "is_winner": index == winner,
            }
        )
    return children
