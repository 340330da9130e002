"""Get a fitted model's outputs on some rows: predicted numbers or classes, probabilities, and decision scores."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from selection.core.losses.base import Output


def model_output(model: Any, X: Any, output: Output, classes: np.ndarray | None) -> np.ndarray:
    """Return one kind of output as floats, with classes coded by their positions in `classes`."""
    if classes is None:
        return np.asarray(model.predict(X), dtype=float).reshape(X.shape[0])
    if output == "label":
        return np.asarray(pd.Index(classes).get_indexer(np.ravel(model.predict(X))), dtype=float)
    if output == "score" and hasattr(model, "decision_function"):
        return np.asarray(model.decision_function(X), dtype=float).reshape(X.shape[0])
    probability = np.zeros((X.shape[0], len(classes)))  # a class absent from training gets 0
    probability[:, pd.Index(classes).get_indexer(model.classes_)] = model.predict_proba(X)
    return probability[:, 1] if output == "score" else probability


def reported_outputs(model: Any, classes: int) -> list[Output]:
    """Return the kinds of output that metrics and stored predictions take from a model, which need not be fitted."""
    if not classes:
        return ["value"]
    if hasattr(model, "predict_proba"):
        return ["label", "probability"]
    return ["label", "score"] if classes == 2 and hasattr(model, "decision_function") else ["label"]


@dataclass(frozen=True)
class Outputs:
    """All the outputs of one model on some rows."""

    point: np.ndarray  # the predicted numbers, or class codes
    probability: np.ndarray | None = None  # (rows, classes)
    score: np.ndarray | None = None  # for two classes, where there are no probabilities

    @classmethod
    def named(cls, found: dict[Output, np.ndarray]) -> "Outputs":
        """Return the outputs given by their kinds, without probabilities or scores that are not all finite."""
        usable = {output: values for output, values in found.items() if np.isfinite(values).all()}
        point = found["label"] if "label" in found else found["value"]
        return cls(point, usable.get("probability"), None if "probability" in usable else usable.get("score"))

    @classmethod
    def of(cls, model: Any, X: Any, classes: np.ndarray | None, known: dict[Output, np.ndarray]) -> "Outputs":
        """Return a model's outputs on X. The model is not asked again for those that are `known`."""
        point, *others = reported_outputs(model, 0 if classes is None else len(classes))
        found = {point: known[point] if point in known else model_output(model, X, point, classes)}
        for output in others:
            with suppress(Exception):  # the loss may not need it, and then the candidate must not fail for it
                found[output] = known[output] if output in known else model_output(model, X, output, classes)
        return cls.named(found)

    @classmethod
    def joined(cls, parts: list["Outputs"]) -> "Outputs":
        """Return the parts' rows one after another, with the kinds of output that every part has."""

        def concatenated(arrays: list[Any]) -> np.ndarray | None:
            return None if any(each is None for each in arrays) else np.concatenate(arrays)

        point = np.concatenate([part.point for part in parts])
        probability = concatenated([part.probability for part in parts])
        if probability is not None or any(part.ranking is None or part.ranking.ndim > 1 for part in parts):
            return cls(point, probability)
        return cls(point, score=concatenated([part.ranking for part in parts]))

    @property
    def ranking(self) -> np.ndarray | None:
        """What a loss such as AUC ranks the rows by: a score for two classes, or else each class's probability."""
        if self.probability is None:
            return self.score
        return self.probability[:, 1] if self.probability.shape[1] == 2 else self.probability
