"""Forecast how long a family's search will take, before it runs.

The feature method lists its "stages": so many subsets of one size. A few sizes are sampled, and the engine for each
counts its work. The fits that an engine "hands back" as unsafe go to plain `refit`, which is slower.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from selection import engines
from selection.core.grid import Grid
from selection.core.problem import Problem
from selection.engines.base import Batch, HeldOut
from selection.engines.work import fit_seconds
from selection.search.methods.base import Stage

_SIZES_SAMPLED = 6
_QUICK = 1.0  # the most forecast seconds of a trial run of an engine


@dataclass(frozen=True)
class Forecast:
    problem: Problem
    grid: Grid
    stages: list[Stage]
    mode: str  # the `engine` setting: "auto" or "refit"

    def seconds(self) -> float:
        """Return the seconds on one core. No clock is read, so the same sizes always give the same number."""
        total = 0.0
        for stage, problem in self._samples():
            engine = engines.choose_engine(problem, self.grid, self.mode).engine
            each = engine.seconds(stage.is_step) if engine else self._refitting_seconds(problem)
            scoring = 0 if stage.is_step else 1e-8 * len(self.grid) * len(problem.folds.held_out)
            total += stage.subsets * (each + scoring)
        return total

    def refits(self) -> tuple[float, float, engines.Choice]:
        """Return the share of fits that go to `refit`, the seconds that those handed back add, and the engine chosen.

        An engine that is quick is tried on one subset of each size, since only the numbers show what it hands back.
        """
        refitted = added = 0.0
        choices = []
        for stage, problem in self._samples():
            choice = engines.choose_engine(problem, self.grid, self.mode)
            choices.append(choice)
            if choice.engine is None or not choice.engine.can_solve(tuple(range(problem.table.features))):
                refitted += stage.subsets
                continue
            share = self._share_handed_back(problem)
            refitted += stage.subsets * share
            added += stage.subsets * share * self._refitting_seconds(problem)
        serving = next((choice for choice in choices if choice.engine), choices[0])
        return refitted / sum(stage.subsets for stage in self.stages), added, serving

    def _share_handed_back(self, problem: Problem) -> float:
        """Return the share of fits handed back in a trial on as many folds as are quick; 0 if even one is slow."""
        count = len(problem.folds)
        for folds in (count, 20, 1):
            few = problem.on_folds(list(range(min(folds, count))))
            choice = engines.choose_engine(few, self.grid, self.mode)
            if choice.engine and choice.engine.seconds(False) <= _QUICK:
                return _pending_share(few, self.grid, choice)
        return 0.0

    def _refitting_seconds(self, problem: Problem) -> float:
        return len(problem.folds) * sum(fit_seconds(problem, self.grid))

    def _samples(self) -> Iterator[tuple[Stage, Problem]]:
        """Yield a stage for each run of stages, with its middle size and all its subsets, and a problem that wide."""
        table = self.problem.table
        for run in np.array_split(np.arange(len(self.stages)), min(len(self.stages), _SIZES_SAMPLED)):
            middle = self.stages[run[len(run) // 2]]
            subset = tuple(np.linspace(0, table.features - 1, middle.size).round().astype(int).tolist())
            stage = replace(middle, subsets=sum(self.stages[index].subsets for index in run))
            yield stage, replace(self.problem, table=table.narrowed(subset), n_jobs=1)


def _pending_share(problem: Problem, grid: Grid, choice: engines.Choice) -> float:
    assert choice.engine
    out = HeldOut.blank(problem, 1, len(grid))
    with np.errstate(all="ignore"):
        choice.engine.predict(Batch([tuple(range(problem.table.features))]), out)
    return float(out.pending.mean())
