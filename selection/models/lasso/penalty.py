"""The penalty l1 ‖β‖₁ + ½ l2 ‖β‖², on a loss that is a sum over rows."""

from dataclasses import dataclass

import numpy as np

# Of each column's sum of squares. It makes equal columns share their weight, where a lasso could pick any.
_TIE_BREAK = 1e-8


@dataclass(frozen=True)
class Penalty:
    l1: float
    l2: float
    tie_break: float = 0.0

    @classmethod
    def as_share(cls, strength: float, l1_ratio: float, top: float, spread: float) -> "Penalty":
        """`top` is the least l1 at which all coefficients are zero. The targets' `spread` takes their unit from l2."""
        l1 = strength * (top or 1.0)
        return cls(l1, l1 * (1 - l1_ratio) / l1_ratio / (spread or 1.0), _TIE_BREAK)

    @property
    def is_strictly_convex(self) -> bool:
        return self.l2 > 0 or self.tie_break > 0

    def ridge(self, squares: np.ndarray, free: int = 0) -> np.ndarray:
        """What it adds to the Hessian's diagonal. The first `free` variables are intercepts."""
        ridge = self.l2 + self.tie_break * squares
        ridge[:free] = 0
        return ridge
