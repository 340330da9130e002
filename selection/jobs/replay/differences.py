"""Find the differences between a stored run (`old`) and its replay (`new`), and put them in words."""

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
    """A comparison of two runs' numbers, within a tolerance."""

    tolerance: float  # relative
    baseline: float  # the error of the best constant guess, which gives the scale
    same_final_fit: bool  # if not, what depends on the final model is not compared

    @property
    def floor(self) -> float:
        """The absolute tolerance. Errors near 0 are rounding noise, which has no relative accuracy."""
        return self.tolerance * abs(self.baseline or 0) * 1e-3

    def in_folds(self, old: pd.DataFrame, new: pd.DataFrame) -> str | None:
        """Return the first difference between two tables of fold errors, or None."""
        shared = min(len(old), len(new))
        before, after = old["error"].to_numpy()[:shared], new["error"].to_numpy()[:shared]
        is_other_fit = np.zeros(shared, bool)
        for column in _EVALUATION:
            is_other_fit |= np.asarray(old[column][:shared]) != np.asarray(new[column][:shared])
        differs = is_other_fit | ~np.isclose(after, before, self.tolerance, self.floor, equal_nan=True)
        if not differs.any():
            return None if len(old) == len(new) else f"there were {len(old):,} fold errors, and now are {len(new):,}."
        at = int(differs.argmax())
        then, now = ("{} {} on {}, fold {}".format(*frame[_EVALUATION].iloc[at]) for frame in (old, new))
        if is_other_fit[at]:
            return f"{then} was evaluated, and now {now} is."
        return f"{then}: the error was {before[at]}, and now is {after[at]}."

    def in_results(self, old: Result, new: Result) -> dict[str, str]:
        """Return each difference between two results by the path of its field, with the winner's first."""
        return dict(self._differences(self._compared(old), self._compared(new), ""))

    def _compared(self, result: Result) -> dict[str, Any]:
        """Return the parts that must match: what the search found, but not how, and what each assessment names."""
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

    def _differences(self, old: Any, new: Any, where: str) -> Iterator[tuple[str, str]]:
        """Yield the path and text of each difference below `where`. Fields that only `new` has are ignored."""
        if isinstance(old, dict) and isinstance(new, dict):
            for key in old:
                yield from self._differences(old[key], new.get(key), f"{where}.{key}".lstrip("."))
        elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
            for index, (before, after) in enumerate(zip(old, new, strict=True)):
                yield from self._differences(before, after, f"{where}[{index}]")
        elif old != new and not self._are_close(old, new):
            yield where, f"{where} was {old!r}, and now is {new!r}."

    def _are_close(self, old: Any, new: Any) -> bool:
        are_numbers = isinstance(old, float) and isinstance(new, float)
        return are_numbers and math.isclose(old, new, rel_tol=self.tolerance, abs_tol=self.floor)
