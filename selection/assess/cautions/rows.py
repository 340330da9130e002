"""Cautions about the rows: repeats, order, groups, classes and outliers.

Each check returns its warning, or None. The "leading evidence" is the held-out predictions behind the reported error.
"""

import numpy as np
from scipy import stats

from selection.assess.evidence import Evidence
from selection.assess.scored_model import ScoredModel
from selection.assess.study import Study
from selection.base.errors import counted, listing
from selection.base.numbers import short_percent
from selection.core.folds import Scheme
from selection.core.losses.base import RowLoss, class_shares

_FEW_GROUPS = 10
_RARE = 0.2  # of the share that each class would have if all were equal
_FEW_ROWS = 15  # a tail is heavy if half of the loss is in so few rows, and in at most `_SMALL_SHARE` of them
_FEW_MERGED_FOLDS = 5  # of the rarest class's rows or groups, where only folds that hold every class are scored
_SMALL_SHARE = 0.07  # of normal residuals, it takes about 12% to carry half of the squared error
_SKEWED = 1.25  # a target's skewness
_SKEWED_AMOUNT = 0.5  # the same, of a positive target whose sd is over half its mean, as that of incomes is
_FEW_VALUES = 10  # a target with no more is a scale, which has no tail


def repeated_rows(study: Study) -> str | None:
    repeats, rows = study.data.repeats_across_folds, len(study.data.with_validation)
    if not repeats:
        return None
    fix = "cv.keep_repeats_together=true keeps them in one fold"
    if study.data.dataset.valid is not None:
        fix = "keep one of each, in the training file or the validation file"
    return (
        f"{repeats:,} of {rows:,} rows repeat another, and a model is rewarded for remembering them. "
        f"If they are copies, {fix}."
    )


def test_rows_seen(study: ScoredModel) -> str | None:
    seen, test_rows = study.test_rows_seen, study.data.test_rows
    if not seen or test_rows is None:
        return None
    fix = "cv.keep_repeats_together=true keeps them on one side"
    if study.data.dataset.test is not None:
        fix = "flag them alike" if study.data.dataset.test_is_flagged else "remove them from one of the files"
    return (
        f"{seen:,} of {len(test_rows):,} test rows also occur in training, which flatters the test error and voids "
        f"its guarantee. If they are copies, {fix}."
    )


def one_class_folds(study: Study) -> str | None:
    """Warn if a loss that ranks scores, such as 1 − AUC, is pooled over folds of which some hold one class."""
    if study.loss.needs != "score":
        return None
    for evidence in study.evidence.values():
        folds = evidence.problem.folds
        classes_held = np.count_nonzero(folds.class_counts(evidence.problem.y), axis=1)
        if len(folds) > 1 and evidence.problem.folds_scored_apart is None and classes_held.min() < 2:
            return (
                f"Some folds hold one class, so the pooled {study.loss.name} can be far off. "
                "Use larger folds, or loss=balanced_error."
            )
    return None


def dependent_rows(study: ScoredModel) -> str | None:
    if study.options.time_ordered:
        return (
            "Time-ordered rows are not independent: no guarantee applies, and the interval holds only while the "
            "future is like the past. Check the model again when later rows come in."
        )
    if study.options.dependence:
        return f"The interval may be too narrow, as {study.options.dependence}. Check the model on other rows."
    return None


def few_groups(study: ScoredModel) -> str | None:
    evidence = study.leading_evidence
    if evidence.problem.groups is None or round(evidence.independent_units) >= _FEW_GROUPS:
        return None
    groups, effective = len(np.unique(evidence.problem.held_out_units)), round(evidence.independent_units)
    uneven = f", so unequal that they count as {effective}" if effective < groups else ""
    fix = "Collect more groups"
    if len(evidence.problem.folds) == 1:
        fix = "Cross-validation scores every group, where one split scores few"
    return f"The estimate rests on {counted(groups, 'group')}{uneven}, and a new group may differ from all. {fix}."


def single_row_groups(study: Study) -> str | None:
    groups = study.data.used.groups
    if groups is None or study.data.dataset.groups_are_repeats or len(set(groups.tolist())) < len(groups):
        return None
    return "Every group has one row, so nothing is kept together. Set data.group to a column that related rows share."


def heavy_tail(study: ScoredModel) -> str | None:
    """Warn if very few held-out rows carry half of an unbounded loss, and name them."""
    loss = study.loss
    if not isinstance(loss, RowLoss) or loss.ceiling(study.problem.class_count):
        return None
    # The few test rows may lack the tail that the many others show.
    for evidence in filter(None, (study.leading_evidence, study.evidence.get("cv"))):
        if evidence.error <= study.scoring.rounding(0):
            continue
        rows, row_of_term = np.unique(evidence.problem.folds.held_out, return_inverse=True)
        share_of_loss = np.bincount(row_of_term, evidence.design.weights * evidence.terms) / evidence.error
        worst = np.argsort(-share_of_loss, kind="stable")
        count = int(np.searchsorted(share_of_loss[worst].cumsum(), 0.5)) + 1
        if count <= min(_FEW_ROWS, _SMALL_SHARE * len(rows)):
            numbers = listing(study.file_rows(evidence)[rows[worst[:count]]], 3)
            where = f"{'row' if count == 1 else 'rows'} {numbers}{_of_which_file(study, evidence)}"
            other = f", or use loss={loss.sturdier}" if loss.sturdier else ""
            return (
                f"Half of the loss comes from {count:,} of {len(rows):,} held-out rows ({where}), so the true "
                f"error may {'lie above the interval' if study.leading else 'be higher still'}. Check such rows{other}."
            )
    return None


def skewed_target(study: Study) -> str | None:
    """Warn of a target whose long tail a sample is likely to lack, so that no held-out row shows it."""
    y, is_exact = study.problem.y, study.selection.winner.error <= study.scoring.rounding(0)
    if not study.loss.feels_skew or is_exact or not is_skewed(y):
        return None
    skewness = stats.skew(y)
    can_take_log = skewness > 0 and y.min() > 0 and not study.data.dataset.transform
    return (
        f"The target is skewed (skewness {skewness:.1f}), so rows more extreme than these may raise the true error "
        f"above its estimate. Use {'data.transform=log or ' if can_take_log else ''}loss={study.loss.sturdier}."
    )


def is_skewed(y: np.ndarray) -> bool:
    if len(np.unique(y)) <= _FEW_VALUES:
        return False
    # A sample that lacks the tail also lacks most of its skewness, but keeps its wide spread.
    limit = _SKEWED_AMOUNT if y.min() > 0 and y.std() > y.mean() / 2 else _SKEWED
    return bool(abs(stats.skew(y)) > max(limit, 2 * np.sqrt(6 / len(y))))


def _of_which_file(study: ScoredModel, evidence: Evidence) -> str:
    if evidence is study.evidence.get("test"):
        return " of the test file" if "test_path" in study.data.dataset.hashes else ""
    return " of the validation file" if evidence.problem.folds.score_only else ""


def class_too_rare(study: Study) -> str | None:
    """Warn if a class has too few rows or groups to be held out in every fold."""
    problem = study.problem
    if problem.classes is None:
        return None
    units = np.arange(len(problem.y)) if problem.groups is None else problem.groups
    counts = np.bincount(np.unique(np.column_stack([problem.y, units]), axis=0)[:, 0])
    folds = len(problem.folds) // problem.folds.repeats if problem.folds.scheme == Scheme.K_FOLD else 2
    rarest, count = int(counts.argmin()), int(counts.min())
    name, size = str(problem.classes[rarest]), counted(count, "row" if problem.groups is None else "group")
    if problem.folds.scored_apart and count < _FEW_MERGED_FOLDS:  # so few folds can hold it
        return f"The class {name!r} is too rare to be split: it has {size}. Merge it with another or drop it."
    if count < folds:
        fewer = f", or set cv.folds={count}" if count > 1 else ""
        return f"The class {name!r} is too rare to be split: it has {size}. Merge it with another or drop it{fewer}."
    if absent := sorted(set(range(len(counts))) - set(np.unique(problem.held_out_y).tolist())):
        names = listing(repr(str(problem.classes[code])) for code in absent)
        return f"The class {names} is too rare to be split: no held-out row has it. Use cv=kfold, or merge it."
    return None


def rare_class(study: ScoredModel) -> str | None:
    """Warn if a class is so rare that the loss hardly notices a model that never predicts it."""
    problem = study.problem
    if problem.classes is None or not study.loss.hides_rare_classes:
        return None
    shares = class_shares(problem.y, problem.class_count, problem.weights)
    if shares.min() >= _RARE / len(shares):
        return None
    effect = "so a model that never finds it can still win"
    if (only := study.only_class_predicted) is not None:
        effect = f"and the winner only ever predicts {only!r}"
    return (
        f"The class {str(problem.classes[shares.argmin()])!r} is rare ({short_percent(shares.min())} of rows), "
        f"{effect}. loss=balanced_error or loss=auc_error weighs it fairly."
    )
