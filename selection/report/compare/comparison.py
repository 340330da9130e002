"""A comparison: ranked procedures, with the tests between them that `jobs/compare` has made."""

from dataclasses import dataclass
from functools import cached_property

from selection.base.numbers import rounded
from selection.report.compare.mean_ranks import MeanRanks, RankTest
from selection.report.compare.names import is_of_the_folds
from selection.report.compare.procedure import Procedure
from selection.report.compare.ranking import Leaderboard


@dataclass(frozen=True)
class Difference:
    """One procedure's error minus a better-ranked one's, over the seeds that they share, with its paired test."""

    procedure: Procedure
    leader: Procedure
    seeds: list[int]
    value: float
    half_width: float  # of its interval; NaN if there is none
    p: float
    p_holm: float  # allows for all pairs of the ranking
    differs: bool

    @cached_property
    def in_figures(self) -> tuple[float, float, float]:
        """The difference and its interval's ends in the figure that is quoted, such as the RMSE. Above 0 is worse."""
        start = sum(self.leader.errors[seed] for seed in self.seeds) / len(self.seeds)
        slope = self.leader.measure.slope(start, start + self.value)
        return slope * self.value, slope * (self.value - self.half_width), slope * (self.value + self.half_width)

    def texts(self, sign: float = 1) -> tuple[str, str]:
        """Return the figure, and its interval as "low to high"; with a `sign` of −1, for the reverse difference."""
        value, *ends = (sign * each for each in self.in_figures)
        width = abs(ends[1] - ends[0])
        span = " to ".join(rounded(end, width) for end in sorted(ends)) if width >= 0 else "no interval"
        return rounded(value, width), span


@dataclass(frozen=True)
class Compared:
    """Ranked procedures, and how far they differ."""

    leaderboard: Leaderboard
    delta: float  # the tests' level
    differences: dict[Procedure, Difference]  # each against the best that it can be paired with
    unpaired: dict[Procedure, str]  # for one that is in no pair: why not with the first of its ranking
    mean_ranks: MeanRanks | None
    rank_test: RankTest | None = None

    @property
    def are_rivals(self) -> bool:
        """Whether the procedures differ in more than the folds that estimate their error."""
        keys = self.leaderboard.keys
        return bool(self.differences) or not keys or not all(map(is_of_the_folds, keys))
