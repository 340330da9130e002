"""The data sets that need no file: those bundled with scikit-learn, and seeded synthetic ones."""

import hashlib

import numpy as np
import pandas as pd
import pyarrow as pa

from selection.data.sheet import Sheet

TARGET = "target"
SEEDED = ("sine", "noise", "two_classes")  # each seed draws other rows
_REGRESSIONS = ("sine", "diabetes")


def task_of(source: str) -> str:
    return "regression" if source in _REGRESSIONS else "classification"


def embedded_sheet(source: str, seed: int) -> tuple[Sheet, str]:
    """Return the data set named `source` as a `Sheet`, and the hash of its values."""
    frame = _frame(source, np.random.RandomState(seed))  # the one NumPy stream that never changes
    digest = hashlib.sha256(frame.to_numpy(dtype=float).tobytes()).hexdigest()
    columns = [pa.array(column) for _, column in frame.items()]
    return Sheet(source, list(frame.columns), columns, 1 + np.arange(len(frame))), digest


def _frame(source: str, random: np.random.RandomState) -> pd.DataFrame:
    y: np.ndarray
    if source == "sine":
        X = random.uniform(-3, 3, (300, 1))
        y = np.sin(2 * X[:, 0]) + random.normal(0, 0.3, len(X))
    elif source == "noise":
        X, y = random.normal(size=(60, 2000)), np.arange(60) % 2
    elif source == "two_classes":
        X = random.normal(size=(20_000, 5))
        y = (X @ [3, -2, 1, 0, 0] + random.logistic(size=len(X)) > 0).astype(int)
    else:
        from sklearn import datasets

        return getattr(datasets, f"load_{source}")(as_frame=True).frame
    names = ["x"] if X.shape[1] == 1 else [f"x{index + 1}" for index in range(X.shape[1])]
    # Rounded, so that the last bit of another machine's sine or logarithm cannot change the hash.
    return pd.DataFrame(np.column_stack([X, y]).round(6), columns=[*names, TARGET])
