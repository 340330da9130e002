"""Load a final model for `mlflow.pyfunc.load_model` and `mlflow models serve`. Stored models name this module."""

import json
import sys
from pathlib import Path
from typing import Any

import pandas as pd
from mlflow.models import Model
from mlflow.types import Schema

from selection.base.errors import SelectionError, notice
from selection.data.checks.new_rows import notices_on_new_rows
from selection.data.sent_rows import READING, read_sent_rows


def predictions(model: Any, X: Any) -> pd.DataFrame:
    """Return a table of the predictions, with each class's probability if the model gives them."""
    frame = pd.DataFrame({"prediction": model.predict(X)})
    if not hasattr(model, "predict_proba"):
        return frame
    return frame.join(
        pd.DataFrame(model.predict_proba(X), columns=[f"probability_{label}" for label in model.classes_])
    )


class Served:
    """The model as MLflow calls it. Its pipeline's first step knows the training columns' names and levels."""

    def __init__(self, model: Any, reading: dict[str, Any] | None) -> None:
        self.sklearn_model = model  # as MLflow's own wrapper calls it
        self._reading = reading

    def get_raw_model(self) -> Any:
        return self.sklearn_model

    def predict(self, data: Any, params: dict[str, Any] | None = None) -> Any:
        if isinstance(data, pd.DataFrame) and self.sklearn_model[0].names_:
            data = read_sent_rows(data, self.sklearn_model[0], self._reading)
            for text in notices_on_new_rows(self.sklearn_model[0], data):
                notice(text)
        if not (params or {}).get("probabilities"):
            return self.sklearn_model.predict(data)
        if not hasattr(self.sklearn_model, "predict_proba"):
            raise SelectionError("This model gives no probabilities. Leave out the param `probabilities`.")
        return predictions(self.sklearn_model, data)


class _OpenSchema(Schema):
    """Columns of any type, which MLflow's server reads from a CSV as text. It refuses a CSV for a plain `Schema`."""

    def pandas_types(self) -> list[Any]:
        return [object] * len(self.inputs)


def _load_pyfunc(path: str) -> Served:
    """Load a stored model for MLflow, and let that one model take CSV.

    No signature serves both ways: with column types, MLflow refuses a DataFrame's integers for a double. It does
    not hand a loader the model's description either, so that is taken from the variables of the calling function.
    """
    import mlflow.sklearn

    for described in sys._getframe(1).f_locals.values():  # noqa: SLF001
        if isinstance(described, Model) and described.signature and not described.signature.inputs.is_tensor_spec():
            described.signature.inputs = _OpenSchema(described.signature.inputs.inputs)
    file = Path(path, READING)
    return Served(mlflow.sklearn.load_model(path), json.loads(file.read_bytes()) if file.exists() else None)
