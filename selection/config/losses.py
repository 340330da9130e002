"""Build the loss that the config's `loss` names: one of ours, a scikit-learn scorer, or the user's function.

`written` is that key's value: a name, a dict with the function's `_target_`, or None for the task's default.
`allowed` lists the modules that a stored config may import from; None trusts the config.
"""

from collections.abc import Collection
from typing import Any, get_args

from sklearn.metrics import get_scorer_names

from selection.base.errors import SelectionError, did_you_mean, listing
from selection.config.estimators import arguments_of, imported
from selection.core.losses import LOSSES, registered
from selection.core.losses.base import Loss, Output
from selection.core.losses.named import loss_named, scorer_named
from selection.core.losses.own import FunctionLoss


def build_loss(written: Any, classifies: bool, allowed: Collection[str] | None) -> Loss:
    if not isinstance(written, dict):
        return loss_named(written, classifies)
    loss = _function_loss(written, "label" if classifies else "value", allowed)
    if loss.classifies() != classifies:
        kind, fitting = ("classes", "label, probability or score") if classifies else ("numbers", "value")
        raise SelectionError(f"loss.needs is {loss.needs}, but the target holds {kind}. Use {fitting}.")
    return loss


def declared_loss(written: Any, allowed: Collection[str] | None) -> Loss | None:
    """Check the loss before any data are read, and return it; or None if it does not settle the task."""
    if isinstance(written, dict):
        loss = _function_loss(written, "value", allowed)
        return loss if "needs" in written else None
    if written is None:
        return None
    if named := registered(written) or scorer_named(written):
        return named
    hint = did_you_mean(str(written), LOSSES) or did_you_mean(str(written), get_scorer_names())
    raise SelectionError(
        f"loss is {written!r}, but it should be one of {listing(LOSSES, 20)}, the name of a scikit-learn scorer, "
        f"or your own function, as in loss._target_=my_module.my_function.{hint}"
    )


def _function_loss(written: dict[str, Any], default_needs: Output, allowed: Collection[str] | None) -> FunctionLoss:
    given = {key: value for key, value in written.items() if key != "_partial_"}
    target, needs = given.pop("_target_", None), given.pop("needs", default_needs)
    is_score = given.pop("greater_is_better", False)
    if not isinstance(target, str):
        raise SelectionError("loss has settings, but no _target_. Name your function, as my_module.my_function.")
    if needs not in get_args(Output):
        raise SelectionError(f"loss.needs is {needs!r}, but it should be one of {listing(get_args(Output))}.")
    if not isinstance(is_score, bool):
        raise SelectionError(f"loss.greater_is_better is {is_score!r}, but it should be true or false.")
    # Runs are compared by this name, so it holds all that changes the number.
    name = ("-" if is_score else "") + target.removeprefix("sklearn.metrics.")
    if named := [f"{key}={value}" for key, value in given.items() if key not in ("_convert_", "_recursive_")]:
        name += f"({','.join(named)})"
    function, arguments = imported(target, "loss", allowed), arguments_of(given, "loss", allowed)
    return FunctionLoss(function, name, needs, -1 if is_score else 1, arguments)
