"""Rank stored runs, and pair those that held out the same rows."""

from typing import Any

import numpy as np
import pandas as pd

from selection.assess import inference
from selection.config.schema import INCIDENTAL
from selection.report.ranking import rank
from selection.report.result import as_json
from selection.report.text import FORMAT
from selection.tracking import names
from selection.tracking.stored import StoredRun

Result = dict[str, Any]


def compare(runs: list[StoredRun], delta: float) -> tuple[dict[str, Any], list[Result]]:
    """The comparison, and the runs' results in its order. Each run is paired with the best that it can be."""
    order, by = rank([run.result for run in runs])
    runs = [runs[place] for place in order]
    entries, leaders = [], list[StoredRun]()
    for run, settings in zip(runs, _differing_settings(runs), strict=True):
        result = run.result
        entry = {"run_id": run.id, "name": run.run.info.run_name, "settings": settings, "loss": result["loss"]}
        entry |= {"best": result["best"], "baseline": result["baseline"], "estimate": result["estimate"]}
        entry |= {"nested_error": result["nested"] and result["nested"]["error"], "paired": None, "unpaired": None}
        if leader := next((leader for leader in leaders if not _obstacle(leader.result, result)), None):
            entry["paired"] = _paired(leader, run, delta)
        else:
            entry["unpaired"] = _obstacle(runs[0].result, result) if leaders else None
            leaders.append(run)
        entries.append(entry)
    pairs = [entry["paired"] for entry in entries if entry["paired"]]
    for pair, adjusted in zip(pairs, inference.holm([pair["p"] for pair in pairs]), strict=True):
        pair |= {"p_holm": adjusted, "differs": bool(adjusted <= delta)}
    compared = {"format": FORMAT, "ranked_by": by, "delta": delta, "runs": entries}
    return dict(as_json(compared)), [run.result for run in runs]


def _differing_settings(runs: list[StoredRun]) -> list[dict[str, Any]]:
    """Without what merely follows from another choice, such as cv.folds beside cv."""
    flat = [names.setting_params({k: v for k, v in run.config.items() if k not in INCIDENTAL}) for run in runs]

    def option(key: str, settings: dict[str, Any]) -> Any:
        parts = key.split(".")
        if parts[0] == "families" and len(parts) > 1:
            return parts[1] in settings["families"]
        return key in settings if parts[0] in ("cv", "outer") and len(parts) > 1 else True

    keys = dict.fromkeys(key for settings in flat for key in settings)
    differing = [key for key in keys if len({repr(each.get(key)) for each in flat if option(key, each)}) > 1]
    return [{key: settings.get(key) for key in differing if option(key, settings)} for settings in flat]


def _level(first: Result, second: Result) -> str:
    both = first["nested"] and second["nested"]
    return "outer" if both and first["nested"]["cv"]["hash"] == second["nested"]["cv"]["hash"] else "cv"


def _obstacle(first: Result, second: Result) -> str | None:
    if first["loss"] != second["loss"]:
        return f"the losses differ ({second['loss']} and {first['loss']})"
    if len({(each["data"]["target"], each["data"]["hashes"]["path"]) for each in (first, second)}) > 1:
        return "the data differ"
    if _level(first, second) == "cv" and first["cv"]["hash"] != second["cv"]["hash"]:
        return "the folds differ (another strategy, seed or set of rows)"
    if first["loss"] in ("balanced_error", "auc_error"):
        return f"{first['loss']} is not a mean over rows"
    return None


def _paired(leader: StoredRun, run: StoredRun, delta: float) -> dict[str, Any]:
    """A normal interval on the rows' loss differences (Bayle, Bayle, Janson and Mackey 2020)."""
    level = _level(leader.result, run.result)
    tables = [pd.read_parquet(each.artifact("tables/held_out.parquet")) for each in (leader, run)]
    first, second = (table[table["level"] == level] for table in tables)
    units = min(first["unit"], second["unit"], key=lambda column: column.nunique())  # groups, if either has them
    gaps = inference.unit_means(second["loss"].to_numpy() - first["loss"].to_numpy(), np.asarray(units))
    half, _, p = inference.normal_interval(gaps, delta)
    mean = gaps.mean()
    return {
        "with": leader.id,
        "folds": level,
        "n": len(gaps),
        "difference": mean,
        "low": mean - half,
        "high": mean + half,
        "p": p,
    }
