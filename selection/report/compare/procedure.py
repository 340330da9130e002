"""A procedure on one data set: its repeats, and their mean estimate with its interval."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from selection.core.estimates import HeldOutRows, rows_to_rank_by
from selection.core.result import Result
from selection.core.strategies import STRATEGIES
from selection.report.compare.runs import NamedResult
from selection.report.wording.measure import Measure


@dataclass(frozen=True, eq=False)
class Procedure:
    """Runs that differ at most in their seed. An error is in the loss's units, and None without an estimate."""

    name: str
    runs: Sequence[NamedResult]

    @classmethod
    def of_one(cls, result: Result) -> "Procedure":
        return cls("", [NamedResult("", {}, result)])

    @cached_property
    def repeats(self) -> dict[int, NamedResult]:
        """One run for each seed, in their order: the same run again, such as a replay, is no further evidence."""
        return dict(sorted({run.result["seed"]: run for run in reversed(self.runs)}.items()))

    @cached_property
    def results(self) -> list[Result]:
        return [run.result for run in self.repeats.values()]

    @property
    def first(self) -> NamedResult:
        """The repeat that stands for all. It has the lowest seed, and not the luckiest."""
        return next(iter(self.repeats.values()))

    @cached_property
    def rows(self) -> HeldOutRows | None:
        """The held-out rows that give the estimate of every repeat."""
        kinds = {rows_to_rank_by(result) for result in self.results}
        return kinds.pop() if len(kinds) == 1 else None

    @cached_property
    def errors(self) -> dict[int, float]:
        """Each repeat's estimate, by its seed."""
        return {seed: self._estimate(run.result)["error"] for seed, run in self.repeats.items()} if self.rows else {}

    @cached_property
    def error(self) -> float | None:
        return float(np.mean(list(self.errors.values()))) if self.errors else None

    @property
    def seed_sd(self) -> float | None:
        return float(np.std(list(self.errors.values()), ddof=1)) if len(self.errors) > 1 else None

    @cached_property
    def interval(self) -> tuple[float, float] | tuple[None, None]:
        """The mean of the repeats' intervals. It narrows only with the number of samples that the seeds have drawn."""
        ends = [[self._estimate(result)[end] for end in ("low", "high")] for result in self.results if self.rows]
        if self.error is None or any(None in pair for pair in ends):
            return None, None
        low, high = self.error + (np.mean(ends, axis=0) - self.error) / np.sqrt(samples_in(self.results))
        return float(low), float(high)

    @property
    def baseline(self) -> float:
        """The best constant's error on the rows that give the estimate."""
        errors = [
            each["nested"]["baseline_error"] if each["nested"] else each["baseline"]["cv_error"]
            for each in self.results
        ]
        return float(np.array(errors, dtype=float).mean())

    @property
    def beats_guessing(self) -> bool:
        return self.interval[1] is not None and self.interval[1] < self.baseline

    @property
    def measure(self) -> Measure:
        return Measure.of(self.first.result)

    @property
    def figure(self) -> str:
        return self.measure.with_interval(self.error, *self.interval)

    @property
    def missing_key(self) -> str:
        """The override that would give an estimate to a procedure that has none."""
        settings = self.first.settings
        if settings.get("bootstrap") is False and settings.get("features") == "all":
            return "bootstrap=true"
        return "cv@outer=time" if STRATEGIES[settings.get("cv", "kfold")].time_ordered else "cv@outer=kfold"

    def _estimate(self, result: Result) -> Any:
        assert self.rows
        return result[self.rows.estimate]


def samples_in(results: Sequence[Result]) -> int:
    """Return how many independent samples the results are of: one of a file, but one a seed of a synthetic set."""
    return len({result["data"]["hashes"]["path"] for result in results})
