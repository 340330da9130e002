"""The 0-1 loss, and the convex losses that lie above it."""

import numpy as np
from numpy.typing import ArrayLike


def surrogate_losses(margins: ArrayLike) -> dict[str, np.ndarray]:
    """The `zero_one`, `hinge` and `logistic` (base 2) loss of each margin y·f(x), with y in ±1."""
    z = np.asarray(margins, dtype=float)
    return {
        "zero_one": (z <= 0).astype(float),
        "hinge": np.maximum(1 - z, 0),
        "logistic": np.logaddexp(0, -z) / np.log(2),
    }
