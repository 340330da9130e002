"""Read a run that an earlier release stored as one of today's, and say what it lacks."""

import copy
from typing import Any, cast

import pandas as pd

from selection.core.result import Result

NOT_KEPT = "the version that stored this run did not keep it; a run made by selection reproduce does"
# Format 1 stored no residuals, only the losses that were made of them.
_RESIDUAL_POWERS = {"squared_error": 0.5, "absolute_error": 1.0}
_SINCE_FORMAT_3 = ("blend", "metric_intervals", "threshold", "importance", "importance_source", "evaluates")


def upgraded(stored: Any, config: dict[str, Any]) -> Result:
    """Return the result with all of today's fields, and None where the run has no value. `format` stays as it was."""
    result = copy.deepcopy(stored)
    for name in _SINCE_FORMAT_3:
        result.setdefault(name, None)
    if (best := result.get("best")) and "scaled" not in best:  # a damaged export is refused for lacking it
        best["scaled"] = config["families"][best["family"]]["scale"]
    for coefficient in result.get("coefficients") or ():
        coefficient.setdefault("contrast", None)
    if result["format"] == 1:
        result["cautions"] = []
        result |= dict.fromkeys(["permutation", "metrics", "metrics_source", "coefficients"])
        result["data"] |= dict.fromkeys(["groups", "positive", "transform", "weight"])
        result["data"]["group"] = config["data"]["group"]
        for part in filter(None, (result["baseline"], result["nested"], result["test"])):
            part["last_value_error"] = None
        result["baseline"]["guess"] = None
        result["cv"]["per"] = None
        result["best"]["used_features"] = result["best"]["features"]
        if result["nested"]:
            for fold in result["nested"]["folds"]:
                fold["used_features"] = fold["features"]
            result["nested"]["cv"]["per"] = None
        if result["test"]:
            result["test"] |= {"low": None, "high": None}
        if estimate := result["estimate"]:
            part = result[estimate["kind"]]
            estimate |= {"low": part["low"], "high": part["high"], "per": None}
        for bound in result["bounds"]:
            bound["baseline"] = None
            warnings = [text for text in result["notices"] if "cv_normal" in text]
            if bound["name"] == "cv_normal" and warnings:
                bound["warning"] = warnings[-1]
    return cast(Result, result)


def lacks_predictions(result: Result) -> bool:
    """Whether the run stored no predictions, metrics, coefficients or tables for plots."""
    return result["format"] == 1


def lacks_effects(result: Result) -> bool:
    """Whether the run stored no effect curves, and its importances only where it drew them."""
    return result["format"] < 3


def has_outdated_estimates(result: Result) -> bool:
    """Whether the run's estimates and intervals come from methods that have been corrected since."""
    return result["format"] == 1


def outdated_caution(run_id: str) -> str:
    return (
        "An earlier version stored this run. Its estimates and intervals have been corrected since, and it made "
        f"none of today's checks. Publish the numbers of: selection reproduce {run_id}"
    )


def residuals_from_losses(held_out: pd.DataFrame, loss: str) -> pd.DataFrame:
    """Return format 1's table `held_out` with the absolute residuals, recovered from its losses."""
    return held_out.assign(residual=held_out["loss"] ** _RESIDUAL_POWERS[loss])


def upgraded_config(config: dict[str, Any], stored_format: int) -> dict[str, Any]:
    """Return the config with those keys spelled out whose defaults are no longer what the run did."""
    config = copy.deepcopy(config)
    if stored_format == 1:  # it prepared the columns for every estimator
        for family in config["families"].values():
            family |= {"impute": True, "encode": True}
    return config
