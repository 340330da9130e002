"""What a run keeps of its training rows, so that later rows can be scored and checked without their file."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from selection.assess.stats.column_shares import ColumnShares
from selection.core.problem import Problem
from selection.core.table import Subset
from selection.data.splitting.repeats import chance_of_an_equal, row_hashes
from selection.data.splitting.split_data import SplitData

_BY_CHANCE = 0.01


@dataclass(frozen=True)
class TrainingRecord:
    """The rows that chose or fitted a model, without their features."""

    rows: pd.DataFrame  # y as a number or a class's code, the row's hash, and any weight and hash of its group
    chance: float  # that a new row equals one of them and is no copy, as happens among coarse columns
    shares: list[ColumnShares]

    @classmethod
    def of(cls, data: SplitData, problem: Problem, used: Subset, shares: list[ColumnShares]) -> "TrainingRecord":
        """Return the record of a run's rows. Later rows may have only the `used` features, so a hash is of those."""
        rows, hashes = data.with_validation, row_hashes(problem.table.narrowed(used).values, problem.y)
        columns = {"y": problem.y, "hash": hashes, "weight": rows.weights}
        if data.dataset.group:
            columns["group"] = _group_hashes(rows.groups)
        table = pd.DataFrame({name: values for name, values in columns.items() if values is not None})
        return cls(table, chance_of_an_equal(rows, data.repeats, used, hashes), shares)

    @classmethod
    def from_stored(cls, rows: pd.DataFrame, facts: dict[str, Any]) -> "TrainingRecord":
        return cls(rows, facts["chance"], [ColumnShares(**column) for column in facts["shares"]])

    @property
    def facts(self) -> dict[str, Any]:
        """All but the `rows`, for JSON."""
        return {"chance": self.chance, "shares": list(map(asdict, self.shares))}

    def copies_among(self, hashes: np.ndarray) -> int:
        """Return how many of the rows with these hashes equal one of ours; 0 if chance explains that many."""
        equal = int(np.isin(hashes, self.rows["hash"]).sum())
        return equal if stats.binom.sf(equal - 1, len(hashes), self.chance) < _BY_CHANCE else 0

    def groups_among(self, groups: np.ndarray) -> list[str]:
        return sorted(set(map(str, groups[np.isin(_group_hashes(groups), self.rows["group"])])))


def _group_hashes(groups: Any) -> np.ndarray:
    return np.asarray(pd.util.hash_array(groups.astype(str).astype(object)))
