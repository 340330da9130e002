"""A caution for columns that all but determine the target, as one that is made from it, or after it, does.

A column is a suspect if a small tree on it alone is nearly perfect; or if the winner is, and needs that column. The
suspects are a leak if the winner is worse without them, and far from perfect. If not, the task is simply easy.
"""

import numpy as np
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from selection.assess.cautions.trial import is_worse, winner_again
from selection.assess.probing.shuffles import Shuffles
from selection.assess.screen import ranked_target, sampled_rows
from selection.assess.study import Study
from selection.base.errors import listing
from selection.core.folds import Folds
from selection.core.table import densified
from selection.data.parsing.bad_columns import override

_SCREENED = 0.3  # von Neumann's ratio, above which no tree is tried
_LEAVES, _LEAF_ROWS = 16, 5
_LEFT_BY_A_TREE = 0.03  # of the constant's error
_NEARLY_PERFECT = 0.005  # of the baseline: where the winner's interval must end
_SHUFFLED_ROWS, _MOST_SHUFFLED = 300, 300
_FEW = 10  # columns. More that each give the target away are measurements of one thing
_FAR_WORSE = 4  # times the error, which is twice the RMSE


def leak(study: Study) -> str | None:
    order, unexplained = study.screen
    screened = order[unexplained < _SCREENED][: _FEW + 1].tolist()
    suspects = {feature for feature in screened if _determines_target(study, feature)} or _needed_parts(study)
    winner = study.selection.winner
    if suspects.isdisjoint(winner.subset) or len(suspects) > min(_FEW, study.problem.table.features - 1):
        return None
    others = [feature for feature in dict.fromkeys([*winner.subset, *order.tolist()]) if feature not in suspects]
    kept = others[: study.search.procedure.method.widest(study.search.space)]
    trial = winner_again(study, study.problem, tuple(sorted(kept)))
    with_them = min(winner.error, _LEFT_BY_A_TREE * study.scoring.baseline)  # by the winner, or the tree
    if trial and not (is_worse(study, trial) and trial.error > _FAR_WORSE * with_them):
        return None
    names = study.data.names(tuple(sorted(suspects)))
    verb, them, they_are = ("determines", "it", "it is") if len(names) == 1 else ("determine", "them", "they are")
    roughly = "roughly " if len(kept) < len(others) else ""  # as the screen stands in for the feature method
    without = f"{roughly}{study.figure(trial.error)} without" if trial else "it cannot be fitted without"
    return (
        f"{listing(map(repr, names), _FEW)} all but {verb} the target: the cross-validated {study.reading.name} of "
        f"{winner.family} is {study.figure(winner.error)} with {them}, and {without}. If {they_are} made from the "
        f"target, or not known when you predict, set {override('drop', names, study.options.data)}."
    )


def _determines_target(study: Study, feature: int) -> bool:
    """Whether a small tree on this column leaves hardly any of a constant's error."""
    problem = study.problem
    rows = sampled_rows(problem, study.seed)
    y = ranked_target(problem)[rows]
    # By rank, so that a missing value is one like any other.
    x = np.unique(densified(problem.table.values[:, [feature]][rows]), return_inverse=True)[1].reshape(-1, 1)
    kind = DecisionTreeClassifier if problem.class_count else DecisionTreeRegressor
    score = kind(max_leaf_nodes=_LEAVES, min_samples_leaf=_LEAF_ROWS).fit(x, y).score(x, y)
    constant = np.bincount(y).max() / len(y) if problem.class_count else 0  # its accuracy, or its R²
    return bool(1 - score < _LEFT_BY_A_TREE * (1 - constant))


def _needed_parts(study: Study) -> set[int]:
    """Return, if the winner is nearly perfect, the features whose shuffling would end that, such as a sum's parts."""
    problem, evidence = study.problem, study.evidence["cv"]
    limit = _NEARLY_PERFECT * study.scoring.baseline
    is_nearly_perfect = 0 <= np.fmax(evidence.error, evidence.interval(study.options.delta)[1]) < limit
    if not is_nearly_perfect or len(study.used_features) > _MOST_SHUFFLED:
        return set()
    rows, used = sampled_rows(problem, study.seed, _SHUFFLED_ROWS), study.used_features
    shuffles = Shuffles(used, Folds.of_all(len(problem.y)), rows, np.ones(len(rows)), np.roll(rows, 1)[None])
    predicted = shuffles.predictions(study.model, 0, study.data.with_validation, problem.output, problem.classes)
    errors = [] if predicted is None else [study.loss.error(problem.y[rows], each) for (each,) in predicted[1:]]
    return {used[place] for place, error in enumerate(errors) if error > limit}
