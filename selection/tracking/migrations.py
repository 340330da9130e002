"""What an earlier format stored → what this version reads."""

import copy
from typing import Any, cast

import pandas as pd

from selection.core.result import Result

# Format 1 stored no residuals, only the losses that were made of them.
_RESIDUAL_POWERS = {"squared_error": 0.5, "absolute_error": 1.0}


def upgraded(stored: Any) -> Result:
    """With every field of today's result, and None where the run has no value. `format` stays as it was."""
    result = copy.deepcopy(stored)
    if result["format"] == 1:
        result["cautions"] = []
        result["data"]["groups"] = None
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
    return cast(Result, result)


def residuals_from_losses(held_out: pd.DataFrame, loss: str) -> pd.DataFrame:
    """Their sizes, from format 1's `tables/held_out`."""
    return held_out.assign(residual=held_out["loss"] ** _RESIDUAL_POWERS[loss])
