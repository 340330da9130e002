"""What `mlflow.pyfunc.load_model` and `mlflow models serve` make of a winner. Stored models name this module."""

from typing import Any

import pandas as pd
from mlflow.types import Schema
from mlflow.types.schema import AnyType

from selection.base.errors import SelectionError, notice
from selection.core.table import sole_by
from selection.data.checks.new_rows import treatments
from selection.data.parsing.categories import spelling_key
from selection.data.sheet import MISSING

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
        if isinstance(data, pd.DataFrame) and self.sklearn_model[0].names_:
            data = _as_a_file_is_read(data, self.sklearn_model[0])
        if not (params or {}).get("probabilities"):
            return self.sklearn_model.predict(data)
        if not hasattr(self.sklearn_model, "predict_proba"):
            raise SelectionError("This model gives no probabilities. Leave out the param `probabilities`.")
        return predictions(self.sklearn_model, data)


def _as_a_file_is_read(data: pd.DataFrame, prepare: Any) -> pd.DataFrame:
    """With the usual marks for a gap, and other spellings of a level. What it lacks or has not seen is logged."""
    data = data.copy()
    for feature, name in enumerate(prepare.names_):
        known = prepare.levels_.get(feature, [])
        if name in data and data[name].dtype.kind == "O":
            meant: dict[str, str | None] = {mark: None for mark in MISSING if mark not in known or not mark}
            texts = [cell for cell in data[name].unique() if isinstance(cell, str)]
            by_spelling = sole_by(spelling_key, known)
            meant |= {text: by_spelling.get(spelling_key(text), text) for text in set(texts) - {*known, *meant}}
            data[name] = data[name].astype(object).map(lambda cell, meant=meant: meant.get(cell, cell))
    for text in treatments(prepare, data):
        notice(text)
    return data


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
