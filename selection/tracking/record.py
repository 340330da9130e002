"""Write all that a run stores to a folder, so that it survives a store that has gone away."""

import json
import time
from dataclasses import asdict
from pathlib import Path
from typing import Any

import yaml

from selection.base.errors import notice, one_line
from selection.base.secrets import redact
from selection.base.workers import single_threaded
from selection.config.schema import Settings
from selection.jobs.findings import Findings
from selection.report.result import as_json
from selection.report.summary import markdown_summary
from selection.report.tables import write_tables
from selection.report.text import FORMAT, model_text, settings_text
from selection.tracking import names
from selection.tracking.model import save_model
from selection.tracking.split_file import save_splits

MOST_CHILDREN = 50
MOST_STEPS = 1_000  # of one stepped metric
MOST_CHILD_STEPS = 5_000  # of all children together


def stored_settings(settings: Settings) -> dict[str, Any]:
    stored = settings.model_dump()
    stored["tracking"]["uri"] = settings.tracking.uri and redact(settings.tracking.uri)
    return stored


def stage(
    found: Findings, result: dict[str, Any], start: dict[str, Any], folder: Path, store_file: Path | None
) -> None:
    """`start` holds what the run was started with: its experiment, name, params and tags."""
    plan, artifacts = found.plan, folder / "artifacts"
    write_tables(found, result, artifacts / "tables")
    save_splits(plan.splits, artifacts / "splits.npz")
    extras: dict[str, Any] = {}
    if plan.settings.tracking.plots:
        from selection.report.plots import draw_all

        extras["plots"] = lambda: draw_all(found, result, artifacts / "plots")
    if plan.settings.tracking.model:
        extras["model"] = lambda: save_model(found, artifacts / "model")
    for name, make in extras.items():
        try:
            with single_threaded():
                make()
        except Exception as error:  # neither is worth losing the result for
            notice(f"The run's {name} could not be stored: {one_line(error)}")
    places = {"folder": str(Path.cwd()), "store_folder": store_file and str(store_file.parent)}
    summary = markdown_summary(result)
    texts = {
        "result.json": json.dumps(result, allow_nan=False),
        "config.yaml": yaml.safe_dump(stored_settings(plan.settings), sort_keys=False, allow_unicode=True),
        "reading.json": json.dumps({"schema": asdict(plan.dataset.schema), **places}),
        "summary.md": summary,
    }
    for name, text in texts.items():
        (artifacts / name).write_text(text, encoding="utf-8")
    record = {
        "format": FORMAT,
        "run_id": result["run_id"],
        "time": int(time.time() * 1000),
        "start": start,
        "params": _params(result),
        "metrics": _metrics(found, result),
        "tags": _tags(result) | {"mlflow.note.content": summary},
        "children": _children(found, result),
    }
    # Last, and whole or not at all: it marks the folder as complete.
    (draft := folder / "record.new").write_text(json.dumps(as_json(record)), encoding="utf-8")
    draft.replace(folder / "record.json")


def _params(result: dict[str, Any]) -> dict[str, Any]:
    best, data = result["best"], result["data"]
    own = {f"best.{key}": value for key, value in best["params"].items()}
    return own | {
        "best.family": best["family"],
        "best.params": settings_text(best["params"]),
        "best.features": best["features"],
        "best.engine": best["engine"],
        "read.rows": data["rows"],
        "read.dropped_rows": data["dropped_rows"],
        "read.task": data["task"],
    }


def _metrics(found: Findings, result: dict[str, Any]) -> dict[str, Any]:
    best, nested = result["best"], result["nested"] or {}
    metrics = {
        "cv_error": best["cv_error"],
        "cv_se": best["se"],
        "baseline_error": result["baseline"]["cv_error"],
        "training_error": best["training_error"],
        "n_features": len(best["features"]),
        "fold_error": found.selection.winner.fold_errors[:MOST_STEPS],
        "nested_se": nested.get("se"),
        "stability": nested.get("stability"),
        "outer_fold_error": [fold["error"] for fold in nested.get("folds", ())][:MOST_STEPS],
    }
    metrics |= {f"{kind}_error": result[kind]["error"] for kind in ("bootstrap", "nested", "test") if result[kind]}
    metrics |= {f"bound/{bound['name']}": bound["value"] for bound in result["bounds"]}
    return metrics | {f"risk/{name}": risk for name, risk in (result["surrogates"] or {}).items()}


def _tags(result: dict[str, Any]) -> dict[str, Any]:
    tags = {
        "selection.data": result["data"]["summary"],
        "selection.data_hash": result["data"]["hashes"]["path"],
        "selection.version": result["environment"]["versions"]["selection"],
        "mlflow.source.git.commit": result["environment"]["git_commit"],
        names.TEST_TAG: result["test"] and result["test"]["hash"],
    }
    return {key: value for key, value in tags.items() if value}


def _children(found: Findings, result: dict[str, Any]) -> list[dict[str, Any]]:
    candidates, winner = found.selection.candidates, found.selection.winner
    ranked = sorted(
        range(len(candidates)),
        key=lambda i: (not candidates[i].same_as(winner), bool(candidates[i].failure), candidates[i].error),
    )
    kept = sorted(ranked[:MOST_CHILDREN])
    steps = min(MOST_STEPS, MOST_CHILD_STEPS // len(kept))
    children = []
    for place in kept:
        entry = result["candidates"][place]
        own = {"family": entry["family"], "subset": entry["features"], "engine": entry["engine"]}
        children.append(
            {
                "name": model_text(entry),
                "params": entry["params"] | own,
                "metrics": {
                    "cv_error": entry["cv_error"],
                    "cv_se": entry["se"],
                    "fold_error": candidates[place].fold_errors[:steps],
                },
                "failure": entry["failure"],
            }
        )
    return children
