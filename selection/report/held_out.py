"""The stored targets and predictions of the rows that a run's metrics are on, and what a threshold makes of them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from selection.compat.stored_runs import NOT_KEPT
from selection.core.estimates import BY_KIND
from selection.core.result import Result
from selection.report.stored_tables import NotStored, StoredTables
from selection.report.wording.metrics import metrics_source_text

_MOST_CURVES = 10


@dataclass(frozen=True)
class HeldOut:
    """The stored targets and predictions of the rows that the run's metrics are on."""

    result: Result
    rows: pd.DataFrame
    where: str  # which rows they are, for a caption

    @classmethod
    def of(cls, result: Result, tables: StoredTables) -> "HeldOut":
        source = result["metrics_source"]
        rows = source and tables.read("predictions", filters=[("level", "==", BY_KIND[source["kind"]].level)])
        if source is None or rows is None:
            raise NotStored(NOT_KEPT)
        return cls(result, rows, metrics_source_text(source))

    @property
    def weights(self) -> Any:
        return self.rows.get("weight")

    @property
    def repeats(self) -> float:
        """How often each row was held out."""
        return float(len(self.rows) / self.rows["file_row"].nunique())

    @cached_property
    def classes(self) -> list[Any]:
        """The classes of these rows, the most frequent first."""
        return list(self.rows["y"].value_counts().index)

    def scores(self) -> dict[Any, pd.Series]:
        """Return the rows' scores by class: for the positive class, or else for each of the most frequent."""
        positive = self.result["data"]["positive"]
        if len(self.classes) < 2:
            raise NotStored("the held-out rows hold one class")
        if "score" in self.rows:
            return {positive: self.rows["score"]}
        shown = self.classes[:_MOST_CURVES] if positive is None else [positive]
        return {name: self.probabilities[f"probability_{name}"] for name in shown}

    @cached_property
    def probabilities(self) -> pd.DataFrame:
        columns = self.rows.filter(regex="^probability_")
        if not columns.shape[1]:
            raise NotStored("the winner gives no probabilities")
        return columns

    def by_threshold(self, thresholds: np.ndarray) -> pd.DataFrame:
        """Return what comes of flagging the rows whose probability of the positive class is at least each threshold.

        The net benefit (Vickers and Elkin 2006) is the true positives less the false, which count by the threshold's
        odds, as a share of all rows.
        """
        positive = self.result["data"]["positive"]
        probability = self.probabilities[f"probability_{positive}"].to_numpy()
        order = np.argsort(probability)
        weights = np.ones(len(order)) if self.weights is None else self.weights.to_numpy()
        is_positive = (self.rows["y"] == positive).to_numpy()
        first_flagged = np.searchsorted(probability[order], thresholds)

        def flagged_among(rows: np.ndarray) -> pd.Series:
            from_each_on = np.append((weights * rows)[order][::-1].cumsum()[::-1], 0)
            return pd.Series(from_each_on[first_flagged] / weights.sum(), thresholds)

        true, false = flagged_among(is_positive), flagged_among(~is_positive)
        prevalence = np.average(is_positive, weights=weights)
        odds = pd.Series(thresholds, thresholds) / (1 - thresholds)
        columns = {
            "flagged": true + false,
            "sensitivity": true / prevalence,
            "specificity": (1 - false / (1 - prevalence)).clip(0),
            "precision": true / (true + false),
            "net benefit": true - odds * false,
            "net benefit of flagging all": prevalence - odds * (1 - prevalence),
        }
        return pd.DataFrame(columns)
