"""Predictions → errors. Lower is better for every loss."""

from selection.base.errors import SelectionError, did_you_mean
from selection.base.registry import Registry
from selection.core.losses.base import Loss

# The first for each task is its default.
LOSSES = Registry[Loss](
    __name__,
    [
        "squared_error.SquaredError",
        "absolute_error.AbsoluteError",
        "zero_one.ZeroOne",
        "log_loss.LogLoss",
        "brier.Brier",
        "balanced_error.BalancedError",
        "auc_error.AucError",
    ],
)


def loss_named(name: str | None, classifies: bool) -> Loss:
    suitable = [loss.name for loss in LOSSES.values() if loss.classifies() == classifies]
    if name is None:
        return LOSSES[suitable[0]]()
    if name not in suitable:
        task = "classification" if classifies else "regression"
        hint = "" if name in LOSSES else did_you_mean(str(name), suitable)
        raise SelectionError(f"loss={name} is not a loss for {task}.{hint} Use one of: {', '.join(suitable)}.")
    return LOSSES[name]()
