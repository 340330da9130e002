"""What a fitted `SelectionCV` keeps of its search: errors and names, and none of the data."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from selection.search.selection import Candidate, Selection

Row = dict[str, Any]  # of `SelectionCV.results_` or `path_`


@dataclass(frozen=True)
class Findings:
    """The rows of `results_` and `path_`. Users' pickles hold this class, so its module and fields must stay."""

    candidates: list[Row]
    steps: list[Row]
    winner: int  # its index among the candidates
    top: float  # a score is this minus an error

    @property
    def best_score(self) -> float:
        return float(self.top - self.candidates[self.winner]["cv_error"])

    def as_scores(self) -> dict[str, Any]:
        """Return the candidates' scores in the form of GridSearchCV's `cv_results_`."""
        params = [dict(row["params"]) for row in self.candidates]
        means = self.top - np.array([row["cv_error"] for row in self.candidates])
        by_fold = self.top - np.array([row["fold_errors"] for row in self.candidates])
        keys = dict.fromkeys(key for point in params for key in point)
        return {
            "family": [row["family"] for row in self.candidates],
            **{f"param_{key}": _masked(params, key) for key in keys},
            "params": params,
            **{f"split{fold}_test_score": scores for fold, scores in enumerate(by_fold.T)},
            "mean_test_score": means,
            "std_test_score": by_fold.std(axis=1),
            "rank_test_score": pd.Series(-means).rank(method="min", na_option="bottom").to_numpy(np.int32),
        }


def frame(rows: list[Row]) -> pd.DataFrame:
    """Return the rows as a DataFrame, with copies of what a user could otherwise change in them."""
    return pd.DataFrame(row | {"params": dict(row["params"]), "features": list(row["features"])} for row in rows)


def of_selection(selection: Selection, labels: Sequence[Any], top: float) -> Findings:
    """Return the findings of a search, with the features named by their `labels`."""
    steps = [selection.best_at(path, step) for path in selection.paths for step in path.steps]
    winner = next(index for index, each in enumerate(selection.candidates) if each.same_as(selection.winner))
    return Findings(_rows(selection.candidates, labels), _step_rows(steps, labels), winner, top)


def _rows(candidates: list[Candidate], labels: Sequence[Any]) -> list[Row]:
    subsets = {candidate.subset for candidate in candidates}  # a family's grid points share one
    features = {subset: [labels[feature] for feature in subset] for subset in subsets}
    return [
        {
            "family": candidate.family,
            "params": candidate.params,
            "features": features[candidate.subset],
            "cv_error": candidate.error,
            "se": candidate.se,
            "fold_errors": candidate.fold_errors.copy(),  # a view would keep every subset's alive
            "engine": candidate.engine,
            "failure": candidate.failure,
        }
        for candidate in candidates
    ]


def _step_rows(steps: list[Candidate], labels: Sequence[Any]) -> list[Row]:
    changed = [None if each.step.changed is None else labels[each.step.changed] for each in steps]
    return [row | {"changed": label} for row, label in zip(_rows(steps, labels), changed, strict=True)]


def _masked(params: list[Row], key: str) -> np.ma.MaskedArray:
    """Return one parameter's value at each point, masked where the point does not have it."""
    given = [point[key] for point in params if key in point]
    are_numbers = all(isinstance(value, int | float) for value in given)
    column = np.ma.masked_all(len(params), dtype=np.array(given).dtype if are_numbers else object)
    for index, point in enumerate(params):
        if key in point:
            column[index] = point[key]
    return column
