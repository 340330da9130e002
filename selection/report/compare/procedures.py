"""The same procedures on several data sets, summed up by their mean ranks (Demšar 2006).

A procedure is a way of choosing a model: a run's settings, apart from its data and seed. A ranking is the runs
with one data set and loss.
"""

from dataclasses import dataclass

import pandas as pd

from selection.report.compare.ranking import Leaderboard, NamedResult, Ranking, differing_settings, settings_label

_NOT_OF_A_PROCEDURE = ("seed", "name", "data.path")


@dataclass(frozen=True)
class Procedures:
    errors: pd.DataFrame  # (procedures, rankings) the mean over seeds; NaN where one was not run. Best first
    ranks: pd.DataFrame  # the same, in the rankings where all were run
    mean_ranks: pd.Series  # each data set counts once, however many losses it was run with
    data_sets: int  # that the mean is over
    keys: list[str]  # the settings that make a procedure
    unequal_keys: list[str]  # others, in which the runs of one procedure differ

    @classmethod
    def of(cls, leaderboard: Leaderboard) -> "Procedures | None":
        """Return the procedures among the runs, or None unless there are several, and several data sets."""
        keys = _distinguishing_keys(leaderboard.rankings)
        if len(leaderboard.data_sets) < 2 or not keys:
            return None
        rows = [
            (_label(run, keys), ranking.label, ranking.error(run.result))
            for ranking in leaderboard.rankings
            for run in ranking.runs
        ]
        frame = pd.DataFrame(rows, columns=["procedure", "ranking", "error"])
        errors = frame.groupby(["procedure", "ranking"])["error"].mean().unstack()
        # Equal models differ by rounding, and share a rank.
        ranks = errors.dropna(axis=1).map(lambda error: float(f"{error:.9g}")).rank()
        by_data = ranks.T.groupby({ranking.label: ranking.data for ranking in leaderboard.rankings}).mean()
        means = by_data.mean().astype(float).sort_values(kind="stable")
        return cls(errors.loc[means.index], ranks, means, len(by_data), keys, _unequal_keys(leaderboard.runs, keys))

    def position(self, run: NamedResult) -> int:
        """Return the position of a run's procedure by mean rank, from 0 for the best."""
        return int(self.errors.index.get_loc(_label(run, self.keys)))


def _label(run: NamedResult, keys: list[str]) -> str:
    return settings_label({key: run.settings[key] for key in keys if key in run.settings}) or "default"


def _distinguishing_keys(rankings: list[Ranking]) -> list[str]:
    """Return just enough settings to tell the runs of each ranking apart.

    One that follows from the others is left out, since it may follow otherwise on other data: the default
    families depend on the feature method, and on the task too.
    """
    runs = [run for ranking in rankings for run in ranking.runs]

    def distinct(among: list[NamedResult], keys: list[str]) -> int:
        return len({repr([run.settings.get(key) for key in keys]) for run in among})

    def distinct_by_ranking(keys: list[str]) -> list[int]:
        return [distinct(ranking.runs, keys) for ranking in rankings]

    known = dict.fromkeys(key for run in runs for key in run.settings if key not in _NOT_OF_A_PROCEDURE)
    keys = varying = [key for key in known if max(distinct_by_ranking([key])) > 1]
    needed = distinct_by_ranking(keys)
    # Try to drop each in turn: the most deeply nested first, then those with the most values.
    for key in sorted(keys, key=lambda key: (key.count("."), distinct(runs, [key]), key == "families"), reverse=True):
        if distinct_by_ranking(others := [other for other in keys if other != key]) == needed:
            keys = others
    # A family's or a strategy's setting means nothing without its name.
    sections = {key.partition(".")[0] for key in keys}
    return [key for key in varying if key in keys or key in sections]


def _unequal_keys(runs: list[NamedResult], keys: list[str]) -> list[str]:
    """Return the settings in which runs of one procedure differ, other than those of the data, loss, seed and name."""
    by_procedure: dict[str, list[NamedResult]] = {}
    for run in runs:
        by_procedure.setdefault(_label(run, keys), []).append(run)
    differing = (key for group in by_procedure.values() for settings in differing_settings(group) for key in settings)
    of_the_data = ("data.", "loss", "seed", "name")
    return [key for key in dict.fromkeys(differing) if not key.startswith(of_the_data) and "._target_" not in key]
