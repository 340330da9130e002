"""The elastic-net penalty l1 ‖β‖₁ + ½ l2 ‖β‖², on a loss that is a sum over rows."""

from dataclasses import dataclass

import numpy as np

# A tiny L2 penalty, as a share of each column's sum of squares. With it, equal columns share their weight evenly.
_TIE_BREAK = 1e-8


@dataclass(frozen=True)
class Penalty:
    l1: float
    l2: float
    tie_break: float = 0.0

    @classmethod
    def as_share(cls, strength: float, l1_ratio: float, top: float, spread: float) -> "Penalty":
        """Return the penalty whose l1 is the share `strength` of `top`, the least l1 that zeroes all coefficients.

        l2 is divided by `spread`, the target's standard deviation, so that it does not depend on the target's unit.
        """
        l1 = strength * (top or 1.0)
        return cls(l1, l1 * (1 - l1_ratio) / l1_ratio / (spread or 1.0), _TIE_BREAK)

    @property
    def is_strictly_convex(self) -> bool:
        return self.l2 > 0 or self.tie_break > 0

    def ridge(self, squares: np.ndarray, free: int = 0) -> np.ndarray:
        """Return what the L2 part adds to the Hessian's diagonal: nothing for the first `free`, the intercepts."""
        ridge = self.l2 + self.tie_break * squares
        ridge[:free] = 0
        return ridge
