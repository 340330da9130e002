"""The differences between a stored run and its replay."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from selection.assess import ASSESSMENTS
from selection.assess.base import Strictness, without
from selection.core.result import Result

_EVALUATION = ["family", "params", "features", "fold"]  # the fold table's columns that say what was scored


@dataclass(frozen=True)
class Comparer:
    tolerance: float  # relative
    baseline: float
    same_final_fit: bool

    @property
    def floor(self) -> float:
        """Errors near 0 are rounding noise, which has no relative accuracy."""
        return self.tolerance * abs(self.baseline or 0) * 1e-3

    def in_folds(self, old: pd.DataFrame, new: pd.DataFrame) -> str | None:
        shared = min(len(old), len(new))
        before, after = old["error"].to_numpy()[:shared], new["error"].to_numpy()[:shared]
        is_another = np.zeros(shared, bool)
        for column in _EVALUATION:
            is_another |= np.asarray(old[column][:shared]) != np.asarray(new[column][:shared])
        differs = is_another | ~np.isclose(after, before, self.tolerance, self.floor, equal_nan=True)
        if not differs.any():
            return None if len(old) == len(new) else f"there were {len(old):,} fold errors, and now are {len(new):,}."
        at = int(differs.argmax())
        then, now = ("{} {} on {}, fold {}".format(*frame[_EVALUATION].iloc[at]) for frame in (old, new))
        if is_another[at]:
            return f"{then} was evaluated, and now {now} is."
        return f"{then}: the error was {before[at]}, and now is {after[at]}."

    def in_results(self, old: Result, new: Result) -> dict[str, str]:
        """Each difference in words, by the path of its field, and the winner's first."""
        return dict(self._within(self._compared(old), self._compared(new), ""))

    def _compared(self, result: Result) -> dict[str, Any]:
        """The search's findings, without how they were computed; and what each assessment wants matched."""
        best = without(result["best"], "engine")
        if not self.same_final_fit:
            del best["training_error"]
        compared: dict[str, Any] = {
            "best": best,
            "baseline": result["baseline"],
            "candidates": [without(each, "engine", "failure") for each in result["candidates"]],
            "path": [without(step, "engine") for step in result["path"]],
            "ranking": result["ranking"],
        }
        strictness = Strictness(bit_for_bit=not self.tolerance, same_final_fit=self.same_final_fit)
        fields: Mapping[str, Any] = result
        for name, assessment in ASSESSMENTS.items():
            if fields.get(name) is not None:
                compared |= assessment().compared(fields[name], strictness)
            elif name in fields:
                compared[name] = None
        return compared

    def _within(self, old: Any, new: Any, where: str) -> Iterator[tuple[str, str]]:
        """Fields that a later version adds are not the stored run's, and are passed over."""
        if isinstance(old, dict) and isinstance(new, dict):
            for key in old:
                yield from self._within(old[key], new.get(key), f"{where}.{key}".lstrip("."))
        elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
            for place, (before, after) in enumerate(zip(old, new, strict=True)):
                yield from self._within(before, after, f"{where}[{place}]")
        elif old != new and not self._are_close(old, new):
            yield where, f"{where} was {old!r}, and now is {new!r}."

    def _are_close(self, old: Any, new: Any) -> bool:
        are_numbers = isinstance(old, float) and isinstance(new, float)
        return are_numbers and math.isclose(old, new, rel_tol=self.tolerance, abs_tol=self.floor)
