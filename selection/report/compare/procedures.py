"""The same procedures on several data sets, summed up by their mean ranks (Demšar 2006)."""

from dataclasses import dataclass

import pandas as pd

from selection.report.compare.ranking import Entrant, League, Standings, differing_settings, settings_label

_NO_PART_OF_IT = ("seed", "name", "data.path")


@dataclass(frozen=True)
class Procedures:
    errors: pd.DataFrame  # (procedures, leagues) the mean over seeds; NaN where one was not run. Best first
    ranks: pd.DataFrame  # the same, in the leagues where all were run
    mean_ranks: pd.Series  # each data set counts once, however many losses it was run with
    data_sets: int  # that the mean is over
    keys: list[str]  # the settings that make a procedure
    unequal_keys: list[str]  # others, in which the runs of one procedure differ

    @classmethod
    def of(cls, standings: Standings) -> "Procedures | None":
        """None unless several procedures met on several data sets."""
        keys = _telling_keys(standings.leagues)
        if len(standings.data_sets) < 2 or not keys:
            return None
        cells = [
            (_label(entrant, keys), league.label, league.error(entrant.result))
            for league in standings.leagues
            for entrant in league.entrants
        ]
        runs = pd.DataFrame(cells, columns=["procedure", "league", "error"])
        errors = runs.groupby(["procedure", "league"])["error"].mean().unstack()
        # Equal models differ by rounding, and share a rank.
        ranks = errors.dropna(axis=1).map(lambda error: float(f"{error:.9g}")).rank()
        by_data = ranks.T.groupby({league.label: league.data for league in standings.leagues}).mean()
        means = by_data.mean().astype(float).sort_values(kind="stable")
        return cls(errors.loc[means.index], ranks, means, len(by_data), keys, _unequal_keys(standings.entrants, keys))

    def place(self, entrant: Entrant) -> int:
        """Of its procedure, from the best."""
        return int(self.errors.index.get_loc(_label(entrant, self.keys)))


def _label(entrant: Entrant, keys: list[str]) -> str:
    return settings_label({key: entrant.settings[key] for key in keys if key in entrant.settings}) or "default"


def _telling_keys(leagues: list[League]) -> list[str]:
    """The fewest settings that tell the runs of each league apart.

    One that follows from the others is left out, since it may follow otherwise on other data: the default
    families depend on the feature method, and on the task too.
    """
    entrants = [entrant for league in leagues for entrant in league.entrants]

    def kinds(among: list[Entrant], keys: list[str]) -> int:
        return len({repr([entrant.settings.get(key) for key in keys]) for entrant in among})

    def kinds_by_league(keys: list[str]) -> list[int]:
        return [kinds(league.entrants, keys) for league in leagues]

    known = dict.fromkeys(key for entrant in entrants for key in entrant.settings if key not in _NO_PART_OF_IT)
    keys = varying = [key for key in known if max(kinds_by_league([key])) > 1]
    needed = kinds_by_league(keys)
    for key in sorted(keys, key=lambda key: (key.count("."), kinds(entrants, [key]), key == "families"), reverse=True):
        if kinds_by_league(others := [other for other in keys if other != key]) == needed:
            keys = others
    # A family's or a strategy's setting means nothing without its name.
    sections = {key.partition(".")[0] for key in keys}
    return [key for key in varying if key in keys or key in sections]


def _unequal_keys(entrants: list[Entrant], keys: list[str]) -> list[str]:
    by_procedure: dict[str, list[Entrant]] = {}
    for entrant in entrants:
        by_procedure.setdefault(_label(entrant, keys), []).append(entrant)
    differing = (key for own in by_procedure.values() for settings in differing_settings(own) for key in settings)
    of_the_data = ("data.", "loss", "seed", "name")
    return [key for key in dict.fromkeys(differing) if not key.startswith(of_the_data) and "._target_" not in key]
