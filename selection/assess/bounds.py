"""Every bound for one run: a number with what it covers, or the reason that it does not apply."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from sklearn.svm import SVC

from selection.assess.capacity import MOST_MARGIN_ROWS, Capacity, capacity, svm_margin
from selection.assess.inference import unit_means
from selection.assess.winner import Winner
from selection.base.errors import notice
from selection.core.losses import LOSSES
from selection.search.baseline import baseline_error, constant_error
from selection.search.scoring import unit_of_cells
from selection.theory import bounds as theory
from selection.theory.planning import fewest_rows

_FEW_ROWS = 200
_TRAINING_PART = "the winner's settings, trained on the training part"
_SHIPPED = "the shipped model"


class _DoesNotApply(Exception):
    pass


def _require(condition: object, reason: str) -> None:
    if not condition:
        raise _DoesNotApply(reason)


def all_bounds(winner: Winner, delta: float, loss_cap: float | None, timed: bool) -> list[dict[str, Any]]:
    run, found = _Run(winner, delta, loss_cap, timed), []
    for name, (kind, covers, compute) in _BOUNDS.items():
        entry = {"name": name, "kind": kind, "value": None, "reason": None, "covers": covers, "delta": delta}
        entry |= dict.fromkeys(("of", "n", "k", "ln_k", "vacuous", "rows_needed"))
        try:
            entry |= compute(run)
        except _DoesNotApply as reason:
            entry["reason"] = str(reason)
        found.append(entry)
    return found


@dataclass
class _Run:
    winner: Winner
    delta: float
    loss_cap: float | None
    timed: bool

    def __post_init__(self) -> None:
        self.selection = self.winner.selection
        self.problem, self.loss = self.selection.problem, self.selection.scoring.loss
        self.folds, self.groups = self.problem.folds, self.selection.scoring.groups
        self.k = self.selection.reach.contenders * sum(len(path.grid) for path in self.selection.paths)

    def finite_class(self) -> dict[str, Any]:
        _require(self.folds.strategy == "holdout", "applies to cv=holdout")
        cap, of = self._cap(self.folds.train(0))
        losses = unit_means(np.minimum(self._held_out_losses, cap), self._units)
        entry = self._bound(
            lambda n: losses.mean() + cap * theory.finite_class_gap(n, self.k, self.delta), len(losses), of
        )
        gap = cap * theory.finite_class_gap(len(losses), self.k, self.delta)
        trails = self.selection.rule == "best" and of == self.loss.name and self.groups is None
        return entry | self._kind() | {"gamma": gap, "trails_best_by": 2 * gap if trails else None}

    def binomial(self) -> dict[str, Any]:
        _require(self.problem.class_count, "applies to classification")
        _require(self.folds.strategy == "holdout", "applies to cv=holdout")
        self._require_independent_rows()
        wrong = self.winner.held_out_labels != self.problem.held_out_y
        return self._binomial(wrong, self.k, self._zero_one_baseline) | self._kind()

    def kfold(self) -> dict[str, Any]:
        _require(self.folds.strategy == "kfold", "applies to k-fold, and says nothing for leave-one-out")
        cap, of = self._cap(self.folds.fit_rows)
        clipped, cells = (np.minimum(self._held_out_losses, cap) / cap, map(self.folds.cells, range(len(self.folds))))
        by_fold = [unit_means(clipped[fold], self._units[fold]) for fold in cells]
        error = min(1.0, float(np.mean([losses.mean() for losses in by_fold])))
        entry = self._bound(
            lambda n: cap * theory.kfold_bound(error, n, self.k, self.delta), min(map(len, by_fold)), of
        )
        if entry["rows_needed"]:
            entry["rows_needed"] *= len(self.folds) // self.folds.repeats
        return entry | self._kind(cap_seen=of != self.loss.name and self.loss_cap is None)

    def vc(self) -> dict[str, Any]:
        _require(self.problem.class_count == 2, "applies to two classes")
        size = self._capacity()
        _require(size.dimension < 10**6, "the VC dimension is too large to say anything")
        entry = self._on_training_rows(size, lambda m, delta: theory.vc_gap(m, size.dimension, delta, size.subsets))
        return entry | {"dimension": size.dimension}

    def float64(self) -> dict[str, Any]:
        _require(self.problem.class_count, "applies to classification")
        size = self._capacity()
        entry = self._on_training_rows(
            size, lambda m, delta: theory.float64_gap(m, size.parameters, delta, size.subsets)
        )
        return entry | {"parameters": size.parameters}

    def cv_normal(self) -> dict[str, Any]:
        losses = unit_means(self._held_out_losses, self._units)
        _require(len(losses) > 1, "needs at least 2 held-out rows or groups")
        if len(losses) < _FEW_ROWS:
            units = "rows" if self.groups is None else "groups"
            notice(f"cv_normal rests on {len(losses)} held-out {units}; below {_FEW_ROWS} it is often too low.")
        mean, sd = self.selection.winner.error if self.groups is None else losses.mean(), losses.std(ddof=1)
        if sd == 0:
            notice("Every held-out loss is the same, so cv_normal adds nothing for chance. Do not rely on it.")
        return self._bound(lambda n: theory.normal_bound(mean, sd, n, self.k, self.delta), len(losses), self.loss.name)

    def test_set(self) -> dict[str, Any]:
        test = self._test()
        y, classes = self.problem.y[self.folds.fit_rows], self.problem.class_count
        loss = LOSSES["zero_one"] if classes else self.loss
        baseline = constant_error(loss, y, test.y, classes)
        if classes and test.groups is None:
            return self._binomial(test.plain != test.y, 1, baseline)
        cap, of = (1.0, "zero_one") if classes else self._cap(self.folds.fit_rows)
        assert loss.per_row
        losses = np.minimum(loss.per_row(test.y, test.plain), cap) / cap
        losses = losses if test.groups is None else unit_means(losses, test.groups)
        _require(len(losses) > 1, "needs at least 2 test rows or groups")
        mean, variance = losses.mean(), losses.var(ddof=1)
        return self._bound(
            lambda n: cap * theory.bernstein(mean, variance, n, self.delta), len(losses), of, 1, baseline
        )

    def conformal(self) -> dict[str, Any]:
        _require(not self.problem.class_count, "applies to regression")
        test = self._test()
        self._require_independent_rows()
        rank = theory.conformal_rank(len(test.y), delta=self.delta)
        least = math.ceil(math.log(self.delta) / math.log(0.9))
        _require(rank, f"needs at least {least} test rows")
        assert rank
        constant = self.problem.y[self.folds.fit_rows].mean()
        value, plain = (float(np.sort(np.abs(test.y - guess))[rank - 1]) for guess in (test.plain, constant))
        of = "absolute residual of 90% of new rows"
        return {
            "value": value,
            "of": of,
            "n": len(test.y),
            "k": 1,
            "ln_k": 0.0,
            "vacuous": value >= plain,
            "rank": rank,
        }

    def margin(self) -> dict[str, Any]:
        model = self.winner.model[-1]
        _require(type(model) is SVC and self.problem.class_count == 2, "applies to a two-class SVM")
        rows = self.folds.rows - self.folds.score_only
        _require(rows <= MOST_MARGIN_ROWS, f"is computed for up to {MOST_MARGIN_ROWS:,} rows")
        found = svm_margin(model, self.winner.encoded_training_rows)
        _require(found, "needs a linear, polynomial or RBF kernel, and a boundary")
        assert found
        return {**found, "of": "VC dimension", "n": rows, "delta": None, "vacuous": found["value"] >= rows}

    @cached_property
    def _held_out_losses(self) -> np.ndarray:
        _require(self.loss.per_row, f"needs a loss that is a mean over rows, which {self.loss.name} is not")
        assert self.loss.per_row
        return self.loss.per_row(self.problem.held_out_y, self.selection.winner.predictions)

    @cached_property
    def _units(self) -> np.ndarray:
        return unit_of_cells(self.problem, self.groups)

    @cached_property
    def _zero_one_baseline(self) -> float:
        return baseline_error(self.problem, LOSSES["zero_one"])

    def _cap(self, training: Any) -> tuple[float, str]:
        """The loss's largest value, and the name of what is then bounded."""
        _require(not self.timed, "time-ordered rows are not independent")
        _require(self.loss.per_row, f"needs a loss that is a mean over rows, which {self.loss.name} is not")
        if ceiling := self.loss.ceiling(self.problem.class_count):
            return ceiling, self.loss.name
        cap = self.loss_cap
        if cap is None:
            _require(not self.problem.class_count, "log loss has no largest value; set bounds.loss_cap")
            cap = float(np.ptp(self.problem.y[training])) ** (2 if self.loss.name == "squared_error" else 1)
            _require(cap, "the training targets are constant; set bounds.loss_cap")
        return cap, f"{self.loss.name} clipped at {cap:.6g}"

    def _kind(self, cap_seen: bool = False) -> dict[str, Any]:
        if self.folds.stratified or cap_seen:
            why = "the splits are stratified" if self.folds.stratified else "the cap comes from the same rows"
            return {"kind": "approximate", "approximate_because": why}
        return {}

    def _require_independent_rows(self) -> None:
        _require(not self.timed, "time-ordered rows are not independent")
        _require(self.groups is None, "the rows of a group are not independent")

    def _capacity(self) -> Capacity:
        self._require_independent_rows()
        size = capacity(self.selection)
        _require(size, "applies to linear and polynomial classifiers")
        assert size
        return size

    def _test(self) -> Any:
        _require(self.winner.test, "needs a test set (test.fraction or data.test_path)")
        _require(not self.timed, "time-ordered rows are not independent")
        return self.winner.test

    def _binomial(self, wrong: np.ndarray, k: int, baseline: float) -> dict[str, Any]:
        def at(rows: int) -> float:
            errors = -(-int(wrong.sum()) * rows // len(wrong))
            # The exact limit for a huge k is a sum over errors, so plans past any real size use a looser one.
            return (
                theory.binomial_bound(errors, rows, k, self.delta)
                if rows <= max(len(wrong), 10**6)
                else theory.kfold_bound(errors / rows, rows, k, self.delta)
            )

        return self._bound(at, len(wrong), "zero_one", k, baseline)

    def _on_training_rows(self, size: Capacity, gap: Callable[[int, float], float]) -> dict[str, Any]:
        y = self.problem.y[self.folds.fit_rows]
        error, delta = float(np.mean(self.winner.training_labels != y)), self.delta / size.choices
        baseline = 1 - pd.Series(y).value_counts().max() / len(y)
        entry = self._bound(lambda m: error + gap(m, delta), len(y), "zero_one", size.subsets * size.choices, baseline)
        return entry | {"training_error": error, "gamma": gap(len(y), delta)}

    def _bound(
        self, at: Callable[[int], float], rows: int, of: str, k: int | None = None, baseline: float | None = None
    ) -> dict[str, Any]:
        """`at` gives the bound on any number of rows, were the measured error to stay as it is."""
        k, baseline = k or self.k, self.selection.scoring.baseline if baseline is None else baseline
        value = float(at(rows))
        vacuous = bool(value >= baseline)
        return {
            "value": value,
            "of": of,
            "n": rows,
            "k": k if k < 2**53 else None,
            "ln_k": math.log(k),
            "vacuous": vacuous,
            "rows_needed": fewest_rows(lambda n: at(n) < baseline, rows) if vacuous else None,
        }


_BOUNDS: dict[str, tuple[str, str, Callable[[_Run], dict[str, Any]]]] = {
    "test_set": ("guarantee", _SHIPPED, _Run.test_set),
    "conformal": ("guarantee", _SHIPPED, _Run.conformal),
    "finite_class": ("guarantee", _TRAINING_PART, _Run.finite_class),
    "binomial": ("guarantee", _TRAINING_PART, _Run.binomial),
    "kfold": ("guarantee", "a fold's model drawn at random", _Run.kfold),
    "vc": ("guarantee", _SHIPPED, _Run.vc),
    "float64": ("guarantee", _SHIPPED, _Run.float64),
    "cv_normal": ("approximate", "the folds' models on average", _Run.cv_normal),
    "margin": ("diagnostic", _SHIPPED, _Run.margin),
}
