"""Find the loss that a user means by a name, or by `SelectionCV`'s `scoring`. Any scikit-learn scorer can be one."""

from dataclasses import dataclass
from typing import Any

from sklearn.metrics import get_scorer, get_scorer_names

from selection.base.errors import SelectionError, did_you_mean
from selection.core.losses import LOSSES, registered
from selection.core.losses.base import Loss
from selection.core.losses.own import ModelScorerLoss, ScorerLoss

# Scorers whose mean over folds follows from one of our losses, so that they need not be called.
_OURS = ("neg_mean_squared_error", "neg_mean_absolute_error", "accuracy", "neg_log_loss", "neg_brier_score")


@dataclass(frozen=True)
class Scale:
    """A scorer as a loss: its score is `top` minus the `loss`."""

    loss: Loss
    top: float


def loss_named(name: str | None, classifies: bool) -> Loss:
    """Return our loss of this name, or else scikit-learn's scorer as a loss. None gives the task's default."""
    suitable = [loss.name for loss in LOSSES.values() if loss().classifies() == classifies]
    if name is None:
        return LOSSES[suitable[0]]()
    loss = registered(name) or scorer_named(name)
    if loss is None or loss.classifies() != classifies:
        task = "classification" if classifies else "regression"
        hint = "" if loss else did_you_mean(str(name), suitable)
        raise SelectionError(f"loss={name} is not a loss for {task}.{hint} Use one of: {', '.join(suitable)}.")
    return loss


def scorer_named(name: object, follows_positive: bool = True) -> ScorerLoss | None:
    """Return scikit-learn's scorer as a loss, or None. `follows_positive` lets F1 use the run's positive class."""
    if name not in get_scorer_names():
        return None
    scorer, top = get_scorer(name), _top(str(name))
    is_for_numbers = scorer._score_func.__module__.endswith("_regression")
    shown = f"1-{name}" if top else str(name).removeprefix("neg_")
    return ScorerLoss(scorer, shown, not is_for_numbers, top, str(name) if follows_positive else None)


def scale_of(scoring: Any, classifies: bool, classes: int) -> Scale:
    """Return the loss that stands for `SelectionCV`'s `scoring`, with the way back to its scores."""
    scale = _scale_of(scoring, classifies)
    if isinstance(scale.loss, ScorerLoss) and scale.loss.needs == "score" and classes > 2:
        return Scale(ModelScorerLoss(scale.loss.scorer, classifies), 0)  # no engine gives a score for each class
    return scale


def _scale_of(scoring: Any, classifies: bool) -> Scale:
    if isinstance(scoring, str):
        loss = scorer_named(scoring, follows_positive=False)
        if loss is None:
            hint = did_you_mean(scoring, get_scorer_names())
            raise SelectionError(f"scoring={scoring!r} is not one of scikit-learn's scorers.{hint}")
        if loss.classifies() != classifies:
            raise SelectionError(f"scoring={scoring!r} cannot score {'classes' if classifies else 'numbers'}.")
        ours = registered(scoring) if scoring in _OURS else None
        return Scale(ours or loss, loss.top)
    if not callable(scoring):
        raise SelectionError("scoring must be one scorer, or its name, since one number chooses the winner.")
    if str(getattr(scoring, "__module__", "")).startswith("sklearn.metrics") and hasattr(scoring, "__name__"):
        raise SelectionError(f"scoring is a metric, and must be a scorer: make_scorer({scoring.__name__}).")
    if hasattr(scoring, "_response_method"):
        return Scale(ScorerLoss(scoring, repr(scoring), classifies, top=0), 0)
    return Scale(ModelScorerLoss(scoring, classifies), 0)


def _top(name: str) -> float:
    """Return the best value of the scorer of this name."""
    return 0.0 if name.startswith("neg_") else 1.0
