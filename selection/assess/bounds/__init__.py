"""Every upper bound on a run's true error: a number with the model that it covers, or why it does not apply.

A "guarantee" fails with probability at most δ, and an "approximate" bound nearly so. A "diagnostic" bounds no error.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, cast

from selection.assess.base import Assessment, Strictness, without
from selection.assess.bounds import held_out, test_rows, training
from selection.assess.bounds.conditions import DoesNotApply, Fields, require
from selection.assess.scored_model import ScoredModel
from selection.assess.study import Study
from selection.core.result import Bound, BoundKind

_FINAL_MODEL = "the shipped model"  # the JSON's wording, which is public
_TRAINING_PART = "the winner's settings, trained on the training part"
_NOT_A_BLEND = "it counts fixed candidates, and so does not cover a blend, whose weights come from the held-out rows"


@dataclass(frozen=True)
class _Theorem:
    kind: BoundKind  # when all its conditions hold
    covers: str  # the model whose error it bounds
    apply: Callable[[Any], Fields]  # gives the bound's fields, or raises DoesNotApply
    on_test_rows: bool = False  # it takes any `ScoredModel`, where the others need a `Study`


_THEOREMS = {
    "test_set": _Theorem("guarantee", _FINAL_MODEL, test_rows.test_set, on_test_rows=True),
    "conformal": _Theorem("guarantee", _FINAL_MODEL, test_rows.conformal, on_test_rows=True),
    "finite_class": _Theorem("guarantee", _TRAINING_PART, held_out.finite_class),
    "binomial": _Theorem("guarantee", _TRAINING_PART, held_out.binomial),
    "kfold": _Theorem("guarantee", "a fold's model drawn at random", held_out.kfold),
    "vc": _Theorem("guarantee", _FINAL_MODEL, training.vc),
    "float64": _Theorem("guarantee", _FINAL_MODEL, training.float64),
    "cv_normal": _Theorem("approximate", "the folds' models on average", held_out.cv_normal),
    "margin": _Theorem("diagnostic", _FINAL_MODEL, training.margin),
}


class Bounds(Assessment):
    name = "bounds"

    def applies(self, study: Study) -> bool:
        return True  # each bound gives its own reason where it does not

    def assess(self, study: Study) -> list[Bound]:
        is_blend = bool(study.selection.winner.path.grid.fitted_together)
        return [_bound(name, theorem, study, is_blend) for name, theorem in _THEOREMS.items()]

    def compared(self, part: list[Bound], strictness: Strictness) -> dict[str, Any]:
        skipped = ["reason", "covers", "warning"]
        if not strictness.bit_for_bit:
            skipped.append("rows_needed")  # a count near 10⁹ moves with the last digits
        if not strictness.same_final_fit:
            part = [bound for bound in part if _THEOREMS[bound["name"]].covers != _FINAL_MODEL]
        return {"bound": {bound["name"]: without(bound, *skipped) for bound in part}}


def on_test_rows(scored: ScoredModel) -> list[Bound]:
    return [_bound(name, theorem, scored) for name, theorem in _THEOREMS.items() if theorem.on_test_rows]


def _bound(name: str, theorem: _Theorem, study: ScoredModel, is_blend: bool = False) -> Bound:
    bound: Bound = {
        "name": name,
        "kind": theorem.kind,
        "value": None,
        "reason": None,
        "covers": theorem.covers,
        "delta": study.options.delta,
        "of": None,
        "n": None,
        "k": None,
        "ln_k": None,
        "baseline": None,
        "vacuous": None,
        "rows_needed": None,
    }
    try:
        fields = theorem.apply(study)
        require(theorem.on_test_rows or not is_blend, _NOT_A_BLEND)
        bound = cast(Bound, {**bound, **fields})
    except DoesNotApply as reason:
        bound["reason"] = str(reason)
        return bound
    # Repeated rows are not independent. The bounds on test rows check for them by themselves.
    if bound["kind"] == "guarantee" and not theorem.on_test_rows and study.data.repeats_across_folds:
        bound["kind"], bound["approximate_because"] = "approximate", "rows repeat each other"
    return bound
