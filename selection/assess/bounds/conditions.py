"""What the bounds share: their conditions, the cap on a loss, and the fields of a bound in the result.

A bound holds for `k` candidates at once, with probability 1 − `delta`. It is vacuous unless it is below the
`baseline`: the best constant guess's value of the quantity that it is `of`.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from selection.assess.scored_model import ScoredModel
from selection.core.losses.base import RowLoss
from selection.core.losses.classification import ZeroOne
from selection.theory import bounds as theory
from selection.theory.planning import fewest_rows

Fields = dict[str, Any]  # some of a `Bound`'s
_MOST_EXACT_ROWS = 10**6


class DoesNotApply(Exception):
    """Raised when a run does not meet a bound's conditions. The message becomes the bound's `reason`."""


def require(condition: object, reason: str) -> None:
    if not condition:
        raise DoesNotApply(reason)


def require_independent_units(study: ScoredModel) -> None:
    """Require that the rows, or their groups, are independent and unweighted."""
    if study.options.dependence:
        raise DoesNotApply(study.options.dependence)
    require(study.problem.weights is None, "the rows have weights, and the theorem needs each to count the same")


def require_independent_rows(study: ScoredModel) -> None:
    require_independent_units(study)
    require(study.problem.groups is None, "the rows of a group are not independent")


def row_loss(study: ScoredModel) -> RowLoss:
    if not isinstance(study.loss, RowLoss):
        known = " known to be" if study.loss.averages_folds else ""
        raise DoesNotApply(f"needs a loss that is a mean over rows, which {study.loss.name} is not{known}")
    return study.loss


@dataclass(frozen=True)
class Cap:
    """The largest loss that a bound allows for."""

    value: float
    of: str  # the name of what is then bounded
    clips: bool  # the loss itself can be larger


def loss_cap(study: ScoredModel, train_y: np.ndarray) -> Cap:
    """Return the top of the loss's range, which a theorem needs: its largest value, or else where it is clipped."""
    loss = row_loss(study)
    if ceiling := loss.ceiling(study.problem.class_count):
        return Cap(ceiling, loss.name, clips=False)
    cap = study.options.loss_cap or loss.default_cap(train_y)
    if cap is None:
        raise DoesNotApply(f"{loss.words} has no largest value; set bounds.loss_cap")
    require(cap, "the training targets are constant; set bounds.loss_cap")
    return Cap(cap, f"{loss.name} clipped at {cap:.6g}", clips=True)


@dataclass(frozen=True)
class UnitLosses:
    """One independent term for each row or group, scaled so that their plain mean is the mean loss over the rows."""

    values: np.ndarray
    stretch: float  # the largest group's size over the mean size: the factor by which a term can exceed the cap

    @classmethod
    def of(cls, losses: np.ndarray, units: np.ndarray) -> "UnitLosses":
        codes = pd.factorize(units)[0]
        sizes = np.bincount(codes)
        return cls(np.bincount(codes, losses) / sizes.mean(), float(sizes.max() / sizes.mean()))


def approximate(because: str) -> Fields:
    """Return the fields that mark a bound as no guarantee, since its conditions are only nearly met."""
    return {"kind": "approximate", "approximate_because": because}


UNEQUAL_GROUPS = approximate("the groups' sizes come from the same rows")


def upper_bound(at: Callable[[int], float], *, rows: int, of: str, k: int, baseline: float) -> Fields:
    """Return a bound's fields, where `at` gives its value on any number of rows with the same measured error."""
    return bound_fields(at(rows), lambda more: at(more) < baseline, rows=rows, of=of, k=k, baseline=baseline)


def bound_fields(
    value: float, is_useful: Callable[[int], bool], *, rows: int, of: str, k: int, baseline: float
) -> Fields:
    """Return a bound's fields. For a vacuous one, `is_useful` says whether a larger number of rows would do."""
    vacuous = bool(value >= baseline)
    return {
        "value": float(value),
        "of": of,
        "n": rows,
        "k": k if k < 2**53 else None,
        "ln_k": math.log(k),
        "baseline": float(baseline),
        "vacuous": vacuous,
        "rows_needed": fewest_rows(lambda more: more > rows and is_useful(more), rows) if vacuous else None,
    }


def binomial_limit(wrong: np.ndarray, k: int, delta: float, baseline: float) -> Fields:
    """Return the fields of the exact bound on an error rate, from which of some independent rows were `wrong`."""

    def at(rows: int) -> float:
        errors = -(-int(wrong.sum()) * rows // len(wrong))  # rounded up
        if rows <= max(len(wrong), _MOST_EXACT_ROWS):
            return theory.binomial_bound(errors, rows, k, delta)
        # The exact limit for a huge k is a sum over errors, so `rows_needed` uses a looser one at such sizes.
        return theory.kfold_bound(errors / rows, rows, k, delta)

    return upper_bound(at, rows=len(wrong), of=ZeroOne.name, k=k, baseline=baseline)
