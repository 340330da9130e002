"""The base class of assessments. Each computes one field of a run's result, its "part", from the finished search."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

from selection.assess.scored_model import ScoredModel
from selection.assess.study import Study


@dataclass(frozen=True)
class Strictness:
    """How closely a replay, which runs a stored run again, can be expected to match it."""

    bit_for_bit: bool
    same_final_fit: bool  # false when the replay has tightened a solver's tolerance, which moves the final model


class Assessment(ABC):
    name: ClassVar[str]  # its field in `Result`, which is None where it does not apply
    uses_final_fit: ClassVar[bool] = False  # its part depends on a refitted winner
    needs_same_bits: ClassVar[bool] = False  # rounding can move its part far, so only an exact replay compares it

    @abstractmethod
    def applies(self, study: Study) -> bool:
        """Whether the run asks for this assessment, and it is valid there."""

    @abstractmethod
    def assess(self, study: Study) -> Any:
        """Return this assessment's part of the result."""

    def compared(self, part: Any, strictness: Strictness) -> dict[str, Any]:
        """Return the values in `part` that a replay must match, by the name that a difference is reported under."""
        if self.uses_final_fit and not strictness.same_final_fit:
            return {}
        if self.needs_same_bits and not strictness.bit_for_bit:
            return {}
        return {self.name: part}


class WithoutSearch(Assessment):
    """An assessment that needs only a model and its held-out rows, and so serves `selection evaluate` too."""

    @abstractmethod
    def applies(self, study: ScoredModel) -> bool: ...

    @abstractmethod
    def assess(self, study: ScoredModel) -> Any: ...


def without(entry: Any, *fields: str) -> dict[str, Any]:
    return {field: value for field, value in entry.items() if field not in fields}
