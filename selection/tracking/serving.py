"""What `mlflow.pyfunc.load_model` and `mlflow models serve` make of a winner. Stored models name this module."""

from typing import Any

import pandas as pd
from mlflow.types import Schema
from mlflow.types.schema import AnyType

from selection.base.errors import SelectionError

_typed_columns = Schema.pandas_types


def predictions(model: Any, X: Any) -> pd.DataFrame:
    """With each class's probability, where the model gives them."""
    frame = pd.DataFrame({"prediction": model.predict(X)})
    if not hasattr(model, "predict_proba"):
        return frame
    return frame.join(
        pd.DataFrame(model.predict_proba(X), columns=[f"probability_{label}" for label in model.classes_])
    )


class Served:
    def __init__(self, model: Any) -> None:
        self.sklearn_model = model  # as MLflow's own wrapper calls it

    def get_raw_model(self) -> Any:
        return self.sklearn_model

    def predict(self, data: Any, params: dict[str, Any] | None = None) -> Any:
        if not (params or {}).get("probabilities"):
            return self.sklearn_model.predict(data)
        if not hasattr(self.sklearn_model, "predict_proba"):
            raise SelectionError("This model gives no probabilities. Leave out the param `probabilities`.")
        return predictions(self.sklearn_model, data)


def _load_pyfunc(path: str) -> Served:
    import mlflow.sklearn

    Schema.pandas_types = _csv_types
    return Served(mlflow.sklearn.load_model(path))


def _csv_types(schema: Schema) -> list[Any]:
    """The types that MLflow's server reads a CSV with: text where a signature leaves them open, which it would refuse.

    No signature serves both ways. With types, MLflow refuses a DataFrame's integers for a double; and it has no hook.
    """
    if not schema.is_tensor_spec() and all(isinstance(column.type, AnyType) for column in schema.inputs):
        return [object] * len(schema.inputs)
    return list(_typed_columns(schema))
