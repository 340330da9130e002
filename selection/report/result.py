"""The JSON object that describes a run. Its fields are public: add to them, and never change one."""

import math
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np

from selection.assess import inference
from selection.base.errors import counted, listing
from selection.config.plan import Plan
from selection.core.folds import Folds
from selection.core.table import Subset
from selection.jobs.findings import Findings
from selection.jobs.provenance import digest, environment
from selection.report.text import FORMAT, plain_text
from selection.search import information
from selection.search.scoring import unit_of_cells
from selection.search.selection import Candidate, Path


def as_json(value: Any) -> Any:
    """Plain types only, and null for NaN."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): as_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [as_json(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if value is None or isinstance(value, str | int) else plain_text(value)


def params_as_json(params: Mapping[str, Any]) -> dict[str, Any]:
    """An infinite setting, such as C, is a value and not a gap."""
    return {key: str(v) if isinstance(v, float) and math.isinf(v) else as_json(v) for key, v in params.items()}


def build_result(found: Findings, run_id: str | None, notices: list[str]) -> dict[str, Any]:
    plan, selection, winner, settings = found.plan, found.selection, found.winner, found.plan.settings

    def names(subset: Subset) -> list[str]:
        return [plan.dataset.features[feature] for feature in subset]

    def entry(candidate: Candidate) -> dict[str, Any]:
        return {
            "family": candidate.path.grid.name,
            "params": params_as_json(candidate.params),
            "features": names(candidate.step.subset),
            "cv_error": candidate.error,
            "se": candidate.se,
            "engine": candidate.engine,
        }

    result: dict[str, Any] = {
        "format": FORMAT,
        "run_id": run_id,
        "name": settings.name,
        "loss": settings.loss,
        "rule": settings.rule,
        "seed": settings.seed,
        "delta": settings.bounds.delta,
        "data": describe_data(plan),
        "cv": describe_folds(plan, plan.splits.folds, settings.cv.name),
        "features": settings.features.name,
        "best": entry(selection.winner) | {"training_error": winner.training_error} | _pooled_fit(found),
        "baseline": {"cv_error": selection.scoring.baseline},
        "candidates": [
            entry(each) | {"failure": each.failure, "tied_with_best": place in found.tied}
            for place, each in enumerate(selection.candidates)
        ],
        "engines": [_engine(path) for path in selection.paths],
        "path": [step for path in selection.paths for step in _path(found, path, entry)],
        "ranking": []
        if selection.bits is None
        else [
            {"feature": plan.dataset.features[feature], "bits": selection.bits[feature]}
            for feature in information.ranking(selection.bits)
        ],
        "bootstrap": found.corrected and asdict(found.corrected),
        "nested": _nested(found),
        "test": winner.test
        and {
            "rows": len(winner.test.y),
            "error": winner.test.error,
            "baseline_error": winner.test.baseline,
            "hash": test_hash(plan),
            "earlier_runs": None,
        },
        "surrogates": winner.surrogate_risks,
        "bounds": found.bounds,
        "notices": notices,
        "environment": environment(settings),
    }
    honest = next((kind for kind in ("test", "nested", "bootstrap") if result[kind]), None)
    result["estimate"] = honest and {"kind": honest, "error": result[honest]["error"]}
    return dict(as_json(result))


def describe_data(plan: Plan) -> dict[str, Any]:
    dataset = plan.dataset
    categorical = [name for name in dataset.features if dataset.schema.kinds.get(name) == "category"]
    numeric, rows = len(dataset.features) - len(categorical), len(plan.splits.used) + len(plan.splits.sealed)
    gaps = 0 if dataset.schema.sparse_indices else int(plan.used.X.isna().to_numpy().sum())
    why = ", ".join(f"{count:,} for {reason}" for reason, count in dataset.dropped.items())
    auto = ", chosen by auto" if plan.settings.data.task == "auto" else ""
    parts = [
        f"{dataset.label}: {counted(rows, 'row')}" + (f" (dropped {why})" if why else ""),
        f"{numeric:,} numeric and {counted(len(categorical), 'categorical column')}",
        *([counted(gaps, "missing value")] if gaps else []),
        *([f"left out {listing(dataset.left_out, 5)}"] if dataset.left_out else []),
        f"target {dataset.target} ({dataset.task}{auto})",
    ]
    return {
        "rows": rows,
        "dropped_rows": sum(dataset.dropped.values()),
        "task": dataset.task,
        "features": dataset.features,
        "source": dataset.label,
        "target": dataset.target,
        "classes": np.unique(plan.used.y) if dataset.classifies else None,
        "selection_rows": len(plan.splits.used),
        "categorical": categorical,
        "missing_values": gaps,
        "dropped": dataset.dropped,
        "left_out": dataset.left_out,
        "guessed": dataset.guessed,
        "hashes": dataset.hashes,
        "summary": "; ".join(parts),
    }


def describe_folds(plan: Plan, folds: Folds, strategy: str | None) -> dict[str, Any]:
    """Runs with the same `hash` held out the same rows of the same data."""
    dataset, numbers = plan.dataset, plan.with_validation.numbers[: folds.rows]
    files = [dataset.hashes["path"], folds.score_only and dataset.hashes["valid_path"]]
    shape = numbers, folds.held_out, folds.starts, *folds.training.values()
    return {
        "strategy": strategy,
        "folds": len(folds),
        "stratified": folds.stratified,
        "validation_rows": folds.score_only,
        "hash": digest(files, dataset.target, *(np.asarray(part, "<i8") for part in shape))[:32],
    }


def test_hash(plan: Plan) -> str:
    hashes = plan.dataset.hashes
    if plan.dataset.test is not None:
        return digest(hashes["test_path"])[:32]
    return digest(hashes["path"], np.sort(plan.dataset.rows.numbers[plan.splits.sealed]).astype("<i8"))[:32]


def _pooled_fit(found: Findings) -> dict[str, float | None]:
    problem = found.selection.problem
    if problem.class_count:
        return {"rmse": None, "r2": None}
    y = problem.held_out_y
    squared = np.square(found.selection.winner.predictions - y).mean()
    return {"rmse": np.sqrt(squared), "r2": 1 - squared / y.var() if y.var() else None}


def _engine(path: Path) -> dict[str, Any]:
    cells = sum(scores.fold_errors.size for scores in path.archive)
    refitted = sum(int(scores.refitted.sum()) for scores in path.archive)
    engine = "refit" if refitted == cells else path.engine
    reason = path.reason if refitted else None
    return {"family": path.grid.name, "engine": engine, "cells": cells, "refitted": refitted, "reason": reason}


def _path(found: Findings, path: Path, entry: Any) -> list[dict[str, Any]]:
    selection, features = found.selection, found.plan.dataset.features
    method = selection.reach.method
    if method == "all":
        return []
    steps = [
        entry(Candidate(path, step, selection.scoring.first_best(step.errors)))
        | {"changed": None if step.changed is None else features[step.changed]}
        for step in path.steps
    ]
    if method == "mutual_info":
        return steps
    empty = dict.fromkeys(steps[0]) | {"family": path.grid.name, "params": {}, "features": []}
    empty["cv_error"] = selection.scoring.baseline
    if method == "forward":
        return [empty, *steps]
    return [*steps, empty | {"changed": None if selection.reach.keep else steps[-1]["features"][0]}]


def _nested(found: Findings) -> dict[str, Any] | None:
    nested, plan, scoring = found.nested, found.plan, found.selection.scoring
    if nested is None:
        return None
    features, chosen = plan.dataset.features, np.zeros((len(nested.winners), len(plan.dataset.features)))
    for row, winner in zip(chosen, nested.winners, strict=True):
        row[list(winner.subset)] = 1
    half = np.nan
    if scoring.loss.per_row:
        losses = scoring.loss.per_row(nested.problem.held_out_y, nested.predictions)
        by_unit = inference.unit_means(losses, unit_of_cells(nested.problem, scoring.groups))
        half = inference.normal_interval(by_unit, plan.settings.bounds.delta)[0]
    shares = chosen.mean(axis=0)
    return {
        "error": nested.error,
        "se": nested.se,
        "low": np.maximum(nested.error - half, 0),
        "high": nested.error + half,
        "baseline_error": nested.baseline,
        "cv": describe_folds(plan, nested.problem.folds, plan.settings.outer.name),
        "stability": inference.stability(chosen),
        "frequency": [{"feature": features[f], "share": shares[f]} for f in information.ranking(shares) if shares[f]],
        "folds": [
            {
                "error": error,
                "family": winner.family,
                "params": params_as_json(winner.params),
                "features": [features[feature] for feature in winner.subset],
                "inner_error": winner.inner_error,
                "engine": winner.engine,
            }
            for error, winner in zip(nested.fold_errors, nested.winners, strict=True)
        ],
    }
