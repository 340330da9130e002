"""How a loss is told to a reader."""

from collections.abc import Callable
from dataclasses import dataclass


def complement(error: float) -> float:
    return 1 - error


@dataclass(frozen=True)
class Reading:
    """The figure that people quote for a loss, such as the RMSE for the squared error."""

    name: str
    of_error: Callable[[float], float] = float  # monotone, so that it carries an interval over
    is_percentage: bool = False
    in_target_units: bool = False
    metric: str | None = None  # the same figure among a result's `metrics`
    of_rows: str | None = None  # if it is a share of rows, what happened to them

    @property
    def rises_with_error(self) -> bool:
        return self.of_error(1) > self.of_error(0)
