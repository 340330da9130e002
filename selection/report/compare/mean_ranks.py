"""The same procedures on several data sets, summed up by their mean ranks (Demšar 2006)."""

from dataclasses import dataclass

import pandas as pd

from selection.report.compare.ranking import Leaderboard, score


@dataclass(frozen=True)
class MeanRanks:
    errors: pd.DataFrame  # (procedures, rankings) their estimates; NaN where one has none. Best first
    ranks: pd.DataFrame  # the same, in the rankings where all have one
    by_data: pd.DataFrame  # (data sets, procedures) each data set counts once, however many losses it was run with

    @classmethod
    def of(cls, leaderboard: Leaderboard) -> "MeanRanks | None":
        """Return the ranks, or None unless there are several procedures, and several data sets."""
        rankings = leaderboard.rankings
        scores = {ranking.label: {each.name: score(each) for each in ranking.ranked} for ranking in rankings}
        if len(leaderboard.data_sets) < 2 or max(map(len, scores.values())) < 2:
            return None
        errors = pd.DataFrame(scores, dtype=float).sort_index()
        ranks = errors.dropna(axis=1).rank()
        by_data = ranks.T.groupby({ranking.label: ranking.data for ranking in rankings}).mean()
        order = by_data.mean().sort_values(kind="stable").index
        return cls(errors.loc[order], ranks, by_data[order])

    @property
    def means(self) -> pd.Series:
        return self.by_data.mean()


@dataclass(frozen=True)
class RankTest:
    """Whether the mean ranks differ: by Friedman's test or, of two procedures, by the sign test."""

    p: float
    data_sets_needed: int  # to show a difference at all, even if each gave the same order
    # Of three procedures or more:
    statistic: float | None = None
    critical_difference: float | None = None  # Nemenyi's

    @property
    def name(self) -> str:
        return "Friedman test" if self.critical_difference else "sign test"
