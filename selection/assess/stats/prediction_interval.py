"""A regression's prediction interval, from its held-out residuals (split conformal prediction)."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from selection.base.errors import SelectionError
from selection.core.estimates import OWN_FOLDS, PREFERRED, HeldOutRows


@dataclass(frozen=True)
class PredictionInterval:
    """The prediction ± `half_width`, which is to hold the share `coverage` of new targets."""

    coverage: float
    half_width: float
    source: HeldOutRows  # of the residuals
    rows: int

    def label(self, independent_rows: bool, on_log_scale: bool = False, weighted: bool = False) -> str:
        """Return the note that explains the columns `low` and `high` to a user."""
        width = f"a factor of {math.exp(self.half_width):.4g} either way" if on_log_scale else f"±{self.half_width:.4g}"
        text = (
            f"low to high is a {100 * self.coverage:g}% prediction interval, {width} on every row, from "
            f"{self.rows:,} residuals on {self.source.words}. It covers that share of new rows like these on "
            "average, and not of each kind of row."
        )
        if self.source is OWN_FOLDS:
            text += " These rows chose the winner, so it is somewhat narrow; a run with test.fraction avoids that."
        if not independent_rows:
            text += " The rows are not independent, so the share is only approximate."
        if weighted:
            text += " Each row counts once in it, whatever its weight."
        return text


def prediction_interval(residuals: pd.DataFrame, coverage: float) -> PredictionInterval:
    """Return the interval whose half-width is the ⌈(n + 1) · coverage⌉-th smallest of n absolute residuals.

    `residuals` has the columns row, residual and level: test, outer or cv. The first with enough rows is used.
    """
    for source in PREFERRED:
        of_source = residuals[residuals["level"] == source.level]
        rows = of_source["row"].nunique()  # repeats of the folds add no rows
        rank = math.ceil(round((rows + 1) * coverage, 9))
        if rank <= rows:
            sizes = np.sort(of_source["residual"].abs().to_numpy())
            return PredictionInterval(coverage, float(sizes[math.ceil(rank * len(sizes) / rows) - 1]), source, rows)
    most = int(residuals.groupby("level")["row"].nunique().max())
    raise SelectionError(
        f"interval={coverage:g} needs more held-out rows than this run's {most:,}. "
        f"Use interval={math.floor(100 * most / (most + 1)) / 100:g} or less."
    )
