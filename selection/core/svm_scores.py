"""Remove the solver's noise from an SVM's decision scores, so that a loss such as AUC can rank them.

On discrete data many rows have the same score in theory, such as all that lie on the margin. The solver
leaves them apart by its tolerance, in an order that means nothing. So for a loss that ranks, an SVM is
solved tightly, and its held-out scores are rounded, to tie those that differ only by the remaining noise.
"""

from typing import Any

import numpy as np
from sklearn.svm import SVC, NuSVC

from selection.core.pipelines import last_step

# The solver's tolerance, and the step that scores are rounded to. A step is a power of two, so that ±1 and
# the simple fractions lie far from where rounding turns.
_RBF = 1e-6, 2.0**-13
_OTHER_KERNELS = 1e-4, 2.0**-10  # their matrices are singular, and libsvm can cycle for ever at a tighter tolerance
_MOST_TIED = 8  # the most distinct scores that one step may tie, away from the margin


def final_svm(model: Any) -> Any:
    """Return the SVM that gives the model's scores, or None."""
    model = last_step(model)
    return model if isinstance(model, SVC | NuSVC) else None


def solve_tightly(model: Any) -> None:
    if (svm := final_svm(model)) is not None:
        tolerance, _ = _precision(svm.kernel)
        svm.set_params(tol=min(svm.tol, tolerance))


def without_solver_noise(scores: np.ndarray, kernel: Any) -> np.ndarray:
    """Return one model's scores rounded to the kernel's step, with those on the margin set to exactly ±1."""
    tolerance, step = _precision(kernel)
    scores = np.where(np.abs(np.abs(scores) - 1) < 10 * tolerance, np.sign(scores), scores)
    steps = np.round(np.unique(scores) / step)
    # Scores bunch where C is tiny or the kernel narrow, and their order is then real.
    if kernel == "rbf" and np.unique(steps, return_counts=True)[1].max() > _MOST_TIED:
        return scores
    return np.asarray(np.round(scores / step) * step)


def _precision(kernel: Any) -> tuple[float, float]:
    return _RBF if kernel == "rbf" else _OTHER_KERNELS
