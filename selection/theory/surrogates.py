"""The 0-1 loss, and the convex losses that lie above it."""

import numpy as np
from numpy.typing import ArrayLike


def surrogate_losses(margins: ArrayLike) -> dict[str, np.ndarray]:
    """Return the 0-1, hinge and logistic loss of each margin.

    At the margin z, the 0-1 loss is 1 if z ≤ 0 and else 0. The hinge loss is max(1 − z, 0), and the
    logistic loss is log₂(1 + exp(−z)), in base 2 so that it too lies above the 0-1 loss.

    Parameters
    ----------
    margins : array-like
        The margins z = y·f(x), with y in ±1.

    Returns
    -------
    dict of str to ndarray
        The `zero_one`, `hinge` and `logistic` losses, each in the shape of `margins`.

    Examples
    --------
    >>> from selection.theory import surrogate_losses
    >>> losses = surrogate_losses([-1, 0, 2])
    >>> losses["zero_one"].tolist()
    [1.0, 1.0, 0.0]
    >>> losses["hinge"].tolist()
    [2.0, 1.0, 0.0]
    >>> losses["logistic"].round(2).tolist()
    [1.89, 1.0, 0.18]
    """
    z = np.asarray(margins, dtype=float)
    return {
        "zero_one": (z <= 0).astype(float),
        "hinge": np.maximum(1 - z, 0),
        "logistic": np.logaddexp(0, -z) / np.log(2),
    }
