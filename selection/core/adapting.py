"""Adjust a copy of a user's estimator, so that it handles categories and the positive class as our own families do."""

from typing import Any

from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder

from selection.core.losses.own import scorer_for_class
from selection.core.pipelines import column_pickers, parts


def allow_unseen_levels(model: Any) -> None:
    """Make the model's encoders accept a category that training did not have, where they would raise an error."""
    for part in list(parts(model)):
        if type(part) is OneHotEncoder and part.handle_unknown == "error":
            part.set_params(handle_unknown="ignore")
        elif type(part) is OrdinalEncoder and part.handle_unknown == "error":
            part.set_params(handle_unknown="use_encoded_value", unknown_value=-1)


def encode_passed_through(model: Any) -> None:
    """Make indicators of the categories that a ColumnTransformer would pass on as text."""

    def encoding(branch: Any) -> Any:
        if not (isinstance(branch, str) and branch == "passthrough"):
            return branch
        encoder = OneHotEncoder(drop="if_binary", handle_unknown="ignore", sparse_output=False)
        levels = "levels", encoder, make_column_selector(dtype_exclude=["number", "bool"])
        return ColumnTransformer([levels], remainder="passthrough", verbose_feature_names_out=False)

    for picker in list(column_pickers(model)):
        picker.transformers = [(name, encoding(branch), columns) for name, branch, columns in picker.transformers]
        picker.remainder = encoding(picker.remainder)


def unaimed_thresholds(model: Any) -> list[Any]:
    """Return the model's threshold classifiers that depend on which class is positive, and do not say which."""
    return [
        part
        for part in parts(model)
        if (isinstance(part, FixedThresholdClassifier) and part.pos_label is None)
        or (isinstance(part, TunedThresholdClassifierCV) and scorer_for_class(part.scoring, 1) is not None)
    ]


def aim_thresholds(model: Any, positive: Any) -> None:
    """Set the positive class of the model's `unaimed_thresholds`."""
    for part in unaimed_thresholds(model):
        if isinstance(part, FixedThresholdClassifier):
            part.set_params(pos_label=positive)
        else:
            part.set_params(scoring=scorer_for_class(part.scoring, positive))
