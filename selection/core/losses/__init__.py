"""Predictions → errors. Lower is better for every loss."""

from selection.base.registry import Registry
from selection.core.losses.base import Loss

# The first for each task is its default.
LOSSES = Registry[Loss](
    __name__,
    [
        "squared_error.SquaredError",
        "absolute_error.AbsoluteError",
        "poisson_deviance.PoissonDeviance",
        "zero_one.ZeroOne",
        "log_loss.LogLoss",
        "brier.Brier",
        "balanced_error.BalancedError",
        "auc_error.AucError",
        "ap_error.ApError",
        "f1_error.F1Error",
        "mcc_error.MccError",
    ],
)


def registered(name: object) -> Loss | None:
    """Ours of this name, or of this alias."""
    return next((loss() for loss in LOSSES.values() if name in (loss.name, *loss.aliases)), None)
