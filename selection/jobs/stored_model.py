"""Load a stored run's final model, with any decision threshold that the user gives."""

from collections.abc import Collection

from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import Pipeline

from selection.base.errors import SelectionError
from selection.core.pipelines import without_threshold
from selection.models.wrappers import WinnerPipeline
from selection.tracking.model import load_model
from selection.tracking.stored import StoredRun


def stored_model(run: StoredRun, allowed: Collection[str], threshold: float | None) -> Pipeline:
    """Return the model. With a `threshold`, it gives the positive class to rows that are at least that likely."""
    again = f"selection reproduce {run.id}"
    if not run.config["tracking"]["model"]:
        raise SelectionError(f"Run {run.id} stored no model. Make one with: {again} tracking.model=true")
    model, data = load_model(run.artifact("model"), allowed), run.result["data"]
    if threshold is None and run.result["evaluates"]:  # which has the threshold that it was scored with
        threshold = run.reading["request"]["threshold"]
    if threshold is None:
        return model
    if len(data["classes"] or ()) != 2:
        predicts = f"{len(data['classes'])} classes" if data["classes"] else "numbers"
        raise SelectionError(f"threshold is for two classes, and run {run.id} predicts {predicts}. Remove it.")
    if not hasattr(model, "predict_proba"):
        raise SelectionError(
            f"threshold needs probabilities, and the winner, of {run.result['best']['family']}, gives none. "
            "Remove it, or choose among models that do, with loss=log_loss."
        )
    if data["positive"] is None:
        raise SelectionError(f"Run {run.id} did not record its positive class. Use the new run of: {again}")
    prepare, (name, estimator) = without_threshold(model).steps
    flagging = FixedThresholdClassifier(
        estimator, threshold=threshold, pos_label=data["positive"], response_method="predict_proba"
    )
    flagging.estimator_ = estimator  # it is fitted already
    return WinnerPipeline([prepare, (name, flagging)])
