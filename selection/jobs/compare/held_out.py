"""What a paired test needs of a run, from its table `held_out`."""

import pandas as pd

from selection.assess.stats.design import Design
from selection.assess.stats.pairing import Variation, variation
from selection.core.estimates import rows_to_rank_by
from selection.core.result import Result
from selection.tracking.stored import StoredRun

ROUNDING = 1e-9  # relative: equal models differ by this, and steadily enough to pass a t test


def design_of(rows: pd.DataFrame, result: Result, time_ordered: bool) -> Design:
    """Return the design of one level's rows."""
    return Design.of(
        rows["fold"].to_numpy(),
        rows["row"].to_numpy(),
        rows["unit"].to_numpy(),
        fit_rows=result["data"]["selection_rows"],
        time_ordered=time_ordered,
        row_weights=rows["weight"].to_numpy() if "weight" in rows else None,
    )


def variation_of(held_out: pd.DataFrame, result: Result, time_ordered: bool) -> Variation | None:
    """Return how the error varies on the rows that rank the run. None if there are none, or they have no losses."""
    if (source := rows_to_rank_by(result)) is None:
        return None
    rows = held_out[held_out["level"] == source.level].dropna(axis="columns", how="all")
    if not (column := next((name for name in ("loss", "pseudo_value", "fold_error") if name in rows), None)):
        return None
    design = design_of(rows, result, time_ordered)
    return variation(design, rows[column].to_numpy(), is_pooled=column != "loss", by_fold=column == "fold_error")


def stored_variation(run: StoredRun) -> Variation | None:
    return variation_of(run.table("held_out"), run.result, run.is_time_ordered)
