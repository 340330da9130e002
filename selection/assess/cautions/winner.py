"""Cautions about the winner and its estimate.

Each check returns its warning, or None. `study.leading` names the estimate that the run reports, if it has one.
"""

import numpy as np

from selection.assess.estimates import last_value
from selection.assess.scored_model import ScoredModel
from selection.assess.stats.inference import t_test
from selection.assess.study import Study
from selection.core.losses.base import RowLoss
from selection.core.parameters import can_go_further, magnitudes

_STILL_FALLING = 0.1  # standard errors by which the grid's last step must lower the error
_COUNT_COLUMNS = ("max_features", "n_components", "k")  # parameters that cannot exceed the number of columns
_PLAIN_WIN = 0.5  # of the baseline's error: an interval that ends below this needs no test
_GOOD_AUC = 0.7


def no_estimate(study: Study) -> str | None:
    if study.leading:
        return None
    why = "After a search, cv_error" if study.search.procedure.method.adaptive else "By itself, cv_error"
    return f"{why} is too optimistic to report. cv@outer=kfold or test.fraction=0.2 gives an honest estimate."


def no_interval(study: ScoredModel) -> str | None:
    if not study.leading or np.isfinite(study.parts[study.leading]["high"]):
        return None
    if not np.isfinite(study.parts[study.leading]["error"]):
        return f"The held-out rows lack a class, so {study.loss.name} is undefined on them. Hold out rows of each."
    return "The held-out rows are too few, or too alike, to give an interval. Hold out more rows or groups."


def near_baseline(study: ScoredModel) -> str | None:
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
        is_better = np.fmax(high, part["error"]) < problem.baseline(loss)
    if is_better:
        return None
    finding = "The winner cannot be told from the baseline, a constant guess, or is worse."
    if (only := study.only_class_predicted) is not None:
        finding = f"The winner only ever predicts {only!r}, so it does no better than the baseline, a constant guess."
    if loss.needs == "label" and _ranks_well(study):
        return (
            f"{finding} Yet it ranks the rows well (AUC {study.parts['metrics']['auc']:.2f}), which the "
            f"{study.reading.name} hides. Choose and report by loss=auc_error or loss=log_loss."
        )
    if "test_path" in study.data.dataset.hashes:
        finding += " Check that the test rows have the training rows' codes and units."
    return f"{finding} Try more {'groups' if study.data.dataset.group else 'rows'} or other features."


def _ranks_well(study: ScoredModel) -> bool:
    """Whether the AUC is good, and beyond chance by Mann and Whitney's test of the rarest class against the rest."""
    evidence = study.leading_evidence
    counts = np.unique(evidence.problem.held_out_y, return_counts=True)[1] / evidence.design.repeats
    if (auc := study.parts["metrics"].get("auc")) is None or len(counts) < 2:
        return False
    se = np.sqrt((counts.sum() + 1) / (12 * counts.min() * (counts.sum() - counts.min())))
    return bool(auc >= max(_GOOD_AUC, 0.5 + 3 * se))


def worse_than_last_value(study: ScoredModel) -> str | None:
    if study.leading and "last_value_error" in study.parts[study.leading]:
        error, last = study.parts[study.leading]["error"], study.parts[study.leading]["last_value_error"]
    else:
        error, last = study.evidence["cv"].error, last_value.on_folds(study, study.problem)
    if last is None or not last < error:
        return None
    figures = f"{study.reading.name} {study.figure(last)} against {study.figure(error)}"
    return (
        f"Repeating the last value seen does better than the winner ({figures}). "
        "If you know that value when you predict, add it as a column; if not, set cv.gap to its delay in rows."
    )


def columns_moved(study: Study) -> str | None:
    """Warn of a family whose ColumnTransformer failed on the columns as they are, and was given encoded ones."""
    for grid in (path.grid for path in study.selection.paths):
        if grid.picks_columns and grid.encode and "encode" in grid.left_to_it:
            return (
                f"The ColumnTransformer of {grid.name} failed on the file's columns, and was given encoded ones. Its "
                "positions then count indicators, so it may be another model than you meant. Send each category to an "
                f"encoder, or set families.{grid.name}.encode=true if its positions are those of the indicators."
            )
    return None


def grid_edge(study: Study) -> str | None:
    """Warn if the winner has the lowest or highest value of a numeric parameter, and the error is still falling."""
    winner = study.selection.winner
    if 0 <= winner.error <= study.scoring.rounding(0):  # it can fall no further
        return None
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
        is_falling = gain > max(_STILL_FALLING * winner.se, study.scoring.rounding(winner.error))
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
