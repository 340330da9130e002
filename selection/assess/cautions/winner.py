"""Cautions about the winner and its estimate.

Each check returns its warning, or None. `study.leading` names the estimate that the run reports, if it has one.
"""

import numpy as np

from selection.assess.estimates import last_value
from selection.assess.stats.inference import t_test
from selection.assess.study import Study
from selection.core.losses.base import RowLoss
from selection.core.parameters import can_go_further, magnitudes

_STILL_FALLING = 0.1  # standard errors by which the grid's last step must lower the error
_COUNT_COLUMNS = ("max_features", "n_components", "k")  # parameters that cannot exceed the number of columns
_PLAIN_WIN = 0.5  # of the baseline's error: an interval that ends below this needs no test


def no_estimate(study: Study) -> str | None:
    if study.leading:
        return None
    why = "After a search, cv_error" if study.search.procedure.method.adaptive else "By itself, cv_error"
    return f"{why} is too optimistic to report. cv@outer=kfold or test.fraction=0.2 gives an honest estimate."


def no_interval(study: Study) -> str | None:
    if not study.leading or np.isfinite(study.parts[study.leading]["high"]):
        return None
    if not np.isfinite(study.parts[study.leading]["error"]):
        return f"The held-out rows lack a class, so {study.loss.name} is undefined on them. Hold out rows of each."
    return "The held-out rows are too few, or too alike, to give an interval. Hold out more rows or groups."


def near_baseline(study: Study) -> str | None:
    """Warn unless the winner is significantly better than the best constant guess."""
    evidence, loss, delta = study.leading_evidence, study.loss, study.options.delta
    part = study.parts[study.leading] if study.leading else {"error": evidence.error}
    problem, design = evidence.problem, evidence.design
    if not np.isfinite(part["error"]):
        return None
    high = evidence.interval(delta, part["error"])[1]
    if isinstance(loss, RowLoss):
        constant = loss.baseline_losses(problem.y, problem.folds, problem.class_count, problem.weights)
        gain = design.mean(constant) - part["error"]
        p = t_test(gain, design.se(constant - evidence.terms), design.degrees_of_freedom)
        # A skewed target gives the constant's losses so wide a spread that the test alone misses a plain win.
        is_better = (gain > 0 and p <= delta) or np.fmax(high, part["error"]) < _PLAIN_WIN * design.mean(constant)
    else:
        is_better = high < problem.baseline(loss)
    if is_better:
        return None
    return (
        "The winner cannot be told from the baseline, a constant guess, or is worse. Try more rows or other features."
    )


def worse_than_last_value(study: Study) -> str | None:
    if study.leading and "last_value_error" in study.parts[study.leading]:
        error, last = study.parts[study.leading]["error"], study.parts[study.leading]["last_value_error"]
    else:
        error, last = study.selection.winner.error, last_value.on_folds(study, study.problem)
    if last is None or not last < error:
        return None
    return (
        f"Repeating the last value seen does better than the winner ({last:.4g} against {error:.4g}). "
        "If that value is known when you predict, add it as a column; if not, set cv.gap to how late it comes."
    )


def grid_edge(study: Study) -> str | None:
    """Warn if the winner has the lowest or highest value of a numeric parameter, and the error is still falling."""
    winner = study.selection.winner
    drawn = {key for one in winner.path.grid.draws or () for key in one["drawn"]}
    for key, value in winner.params.items():
        if key in drawn:  # in a randomly sampled grid, the extreme draws need not be its ends
            continue
        line = winner.along(key)  # the candidates that differ in this parameter alone
        sizes = magnitudes(key, [each.params[key] for each in line])
        if sizes is None:
            continue
        errors = dict(sorted(zip(sizes, (each.error for each in line), strict=True)))
        steps = list(errors)
        winners_size = sizes[[each.point for each in line].index(winner.point)]
        fewest = 2 if len(winner.params) == 1 else 3  # beside another parameter, two values are a switch
        if len(steps) < fewest or winners_size not in (steps[0], steps[-1]):
            continue
        is_lowest = winners_size == steps[0]
        gain = errors[steps[1] if is_lowest else steps[-2]] - winner.error
        is_falling = gain > max(_STILL_FALLING * winner.se, study.selection.scoring.rounding(winner.error))
        if _is_covered(study, key, winners_size, is_lowest):
            continue
        if is_falling and can_go_further(winner.path.grid.build(winner.point), key, winners_size, is_lowest):
            return (
                f"The winner has {key}={value:g}, at the edge of its grid, where the error is still falling. "
                f"Add {'lower' if is_lowest else 'higher'} values to families.{winner.family}.grid.{key}."
            )
    return None


def _is_covered(study: Study, key: str, edge: float, is_lowest: bool) -> bool:
    """Whether values beyond this edge of the grid would bring no new model."""
    name = key.rpartition("__")[2]
    if is_lowest:  # below degree 2 there is only the line, which is usually a family of its own
        return (name, edge) == ("degree", 2) and len(study.selection.paths) > 1
    return name in _COUNT_COLUMNS and edge >= study.encoded_training_rows.shape[1]
