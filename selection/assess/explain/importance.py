"""Which features matter to the winner, and in which direction, as parts of the result."""

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import connected_components

from selection.assess.base import WithoutSearch
from selection.assess.explain import on_folds
from selection.assess.probing.shuffles import Importances, Shuffles, strata_of
from selection.assess.scored_model import ScoredModel
from selection.assess.study import Study
from selection.base.errors import notice
from selection.core.estimates import best_rows
from selection.core.folds import Folds
from selection.core.result import FeatureImportance, ImportanceSource
from selection.core.table import densified

_CORRELATED = 0.7  # Spearman's, from which two features stand in for each other
_MOST_CORRELATED_ROWS, _MOST_CORRELATED_FEATURES = 1_000, 300


class Importance(WithoutSearch):
    """Each of the winner's features, with its permutation importance on the least optimistic held-out rows."""

    name = "importance"
    needs_same_bits = True  # rounding can move a shuffled row across the decision boundary

    def applies(self, study: ScoredModel) -> bool:
        return study.workload is not None

    def assess(self, study: ScoredModel) -> list[FeatureImportance] | None:
        kind = best_rows(study.parts).kind
        if kind == "test":
            study.importances = _on_test_rows(study)
        elif kind == "cv" and isinstance(study, Study):  # nested CV has measured it while it had its models
            study.importances = on_folds.importances(study)
        if study.importances is None:
            notice("The features' importance is not given: the loss is undefined, or the winner refuses shuffled rows.")
            return None
        names, directions = study.data.dataset.features, study.effects.directions
        measured = study.importances.table[["increase", "low", "high"]].itertuples()
        ignored = [(feature, 0.0, 0.0, 0.0) for feature in sorted({*study.model[0].subset} - {*study.used_features})]
        return [
            {"feature": names[at], "increase": rise, "low": low, "high": high, "direction": directions.get(names[at])}
            for at, rise, low, high in sorted([*measured, *ignored], key=lambda entry: -entry[1])
        ]


class SourceOfImportance(WithoutSearch):
    """What the importances were measured on, and which features share theirs."""

    name = "importance_source"
    needs_same_bits = True

    def applies(self, study: ScoredModel) -> bool:
        return study.importances is not None

    def assess(self, study: ScoredModel) -> ImportanceSource:
        assert study.importances
        return {
            "rows": study.importances.rows,
            "repeats": study.importances.repeats,
            "unmeasured": len(study.used_features) - len(study.importances.table),
            "correlated": _correlated(study),
        }


def _on_test_rows(study: ScoredModel) -> Importances | None:
    rows, evidence, problem = study.data.test_rows, study.evidence["test"], study.problem
    assert rows is not None and study.workload
    strata = strata_of(problem, evidence.problem.held_out_y)
    shuffles = Shuffles.drawn(study.workload, Folds.of_all(len(rows)), strata, study.seed)
    predicted = shuffles.predictions(study.model, 0, rows, problem.output, problem.classes)
    return shuffles.importances(evidence, [predicted], study.options.delta)


def _correlated(study: ScoredModel) -> list[list[str]]:
    """Return the sets of features that high rank correlations link, in the order of their importance."""
    prepare, rows = study.model[0], study.data.test_rows or study.data.used
    table = prepare.chosen_table(rows.take(np.arange(0, len(rows), 1 + len(rows) // _MOST_CORRELATED_ROWS)).X)
    column_by_name = {name: column for column, name in enumerate(study.data.names(prepare.subset))}
    listed = (each["feature"] for each in study.parts["importance"][:_MOST_CORRELATED_FEATURES])
    names = [name for name in listed if len(table.levels.get(column_by_name[name], ())) <= 2]  # more have no order
    columns = pd.DataFrame(densified(table.values[:, [column_by_name[name] for name in names]]), columns=names)
    ranks = columns.loc[:, columns.nunique() > 1].rank(pct=True).fillna(0.5)
    if len(names := list(ranks)) < 2:
        return []
    linked = np.abs(np.corrcoef(ranks, rowvar=False)) >= max(_CORRELATED, 4 / np.sqrt(table.rows))
    component = connected_components(linked, directed=False)[1]
    sets = [[names[at] for at in np.flatnonzero(component == each)] for each in range(component.max() + 1)]
    return [members for members in sets if len(members) > 1]
