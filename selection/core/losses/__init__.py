"""The losses, which turn predictions into an error. Lower is better for every one."""

from selection.base.registry import Registry
from selection.core.losses.base import Loss

# The first for each task is its default.
LOSSES = Registry[Loss](
    __name__,
    [
        "regression.SquaredError",
        "regression.AbsoluteError",
        "regression.PoissonDeviance",
        "classification.ZeroOne",
        "classification.LogLoss",
        "classification.Brier",
        "classification.BalancedError",
        "ranking.AucError",
        "ranking.ApError",
        "classification.F1Error",
        "classification.MccError",
    ],
)


def registered(name: object) -> Loss | None:
    """Return our loss that has this name or alias, or None."""
    return next((loss() for loss in LOSSES.values() if name in (loss.name, *loss.aliases)), None)
