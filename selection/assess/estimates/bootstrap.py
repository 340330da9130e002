"""The bootstrap bias correction (after Tsamardinos, Greasidou and Borboudakis 2018).

The winner's cross-validation error is optimistic, as it was picked for being low. So the choice is repeated on
bootstrap samples of the held-out predictions, and scored on the rows that each leaves out. Nothing is refitted.
"""

from dataclasses import dataclass

import numpy as np

from selection.assess.base import Assessment
from selection.assess.evidence import Evidence
from selection.assess.study import Study
from selection.core.result import Bootstrap
from selection.search.cv_error import resampled_counts
from selection.search.selection import Candidate

_RESAMPLES = 1000
_POOLED_RESAMPLES = 250  # for a loss that is no mean over rows, such as 1 − AUC: each takes a pass over all rows
_MOST_CLUSTERS = 2000  # more rows or groups than this are resampled in random blocks, which are as independent


class BiasCorrection(Assessment):
    """The winner's cross-validation error plus its estimated optimism, with an interval."""

    name = "bootstrap"

    def applies(self, study: Study) -> bool:
        # An adaptive search picked the candidates themselves with every held-out row.
        return study.options.bootstrap and not study.search.procedure.method.adaptive

    def assess(self, study: Study) -> Bootstrap | None:
        optimism = _optimism(study)
        if optimism is None:
            return None
        evidence = study.evidence["cv"]
        error = study.selection.winner.error + optimism
        if study.selection.winner.error >= 0:  # a user's loss may be negative
            error = max(error, 0.0)
        if study.loss.is_share:
            error = min(error, 1.0)
        low, high = evidence.interval(study.options.delta, error)
        return {"error": error, "low": low, "high": high}


def _optimism(study: Study) -> float | None:
    """Return how much worse the samples' choices do out of bag than the winner. None if too few can be scored."""
    selection = study.selection
    # A candidate that has a huge loss on one row would win the samples that omit the row, and then be scored on it.
    rivals = [each for each in selection.contenders() if study.is_close_to_winner(each)]
    if len(rivals) == 1 and len(study.evidence["cv"].design.shares) > 1:
        return 0.0
    winner = next(index for index, each in enumerate(rivals) if each.same_as(selection.winner))
    samples = resampled_errors(study.evidence["cv"], rivals)
    excesses = []
    for in_bag, out_of_bag in zip(samples.in_bag, samples.out_of_bag, strict=True):
        chosen = selection.choose(rivals, in_bag)
        if np.isfinite(in_bag[chosen] + out_of_bag[chosen]):
            excesses.append(out_of_bag[chosen] - out_of_bag[winner])
    return float(np.mean(excesses)) if len(excesses) > 0.4 * len(samples.in_bag) else None


@dataclass(frozen=True)
class ResampledErrors:
    in_bag: np.ndarray  # (samples, candidates), on the rows or groups drawn
    out_of_bag: np.ndarray  # the same, on the others


def resampled_errors(evidence: Evidence, candidates: list[Candidate]) -> ResampledErrors:
    """Return the candidates' errors on bootstrap samples. `evidence` is that of any candidate on the same folds."""
    design, random = evidence.design, np.random.default_rng(evidence.seed)
    clusters = design.cluster
    if clusters.max() >= _MOST_CLUSTERS:
        clusters = (random.permutation(clusters.max() + 1) % _MOST_CLUSTERS)[clusters]
    samples = _POOLED_RESAMPLES if evidence.terms is None else _RESAMPLES
    drawn = resampled_counts(random, clusters.max() + 1, samples)
    counts = np.vstack([drawn, drawn == 0])  # (2 × samples, clusters)
    if evidence.terms is None:  # the error is no mean of per-row or per-fold terms
        y, predictions = evidence.problem.held_out_y, np.array([each.predictions for each in candidates])
        errors = evidence.loss.resampled(y, predictions, counts, clusters, design.row_weights)
    else:
        sums = [np.bincount(clusters, design.weights * evidence.terms_of(each.predictions)) for each in candidates]
        with np.errstate(invalid="ignore"):  # a sample may leave nothing out
            errors = counts @ np.transpose(sums) / (counts @ np.bincount(clusters, design.weights))[:, None]
    return ResampledErrors(errors[:samples], errors[samples:])
