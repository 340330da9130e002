"""Bootstrap samples of the stored held-out predictions. Nothing is fitted."""

from dataclasses import dataclass

import numpy as np

from selection.assess.evidence import Evidence
from selection.search.cv_error import resampled_counts
from selection.search.selection import Candidate

_RESAMPLES = 1000
_POOLED_RESAMPLES = 250  # each takes a pass over all rows
_MOST_CLUSTERS = 2000  # more than this are resampled in random blocks, which are as independent


@dataclass(frozen=True)
class ResampledErrors:
    in_bag: np.ndarray  # (samples, candidates), on the rows or groups drawn
    out_of_bag: np.ndarray  # the same, on the others


def resampled_errors(evidence: Evidence, candidates: list[Candidate]) -> ResampledErrors:
    """`evidence` is that of any candidate on the same folds. Rows are weighted as in `cv_error`."""
    design, random = evidence.design, np.random.default_rng(evidence.seed)
    clusters = design.cluster
    if clusters.max() >= _MOST_CLUSTERS:
        clusters = (random.permutation(clusters.max() + 1) % _MOST_CLUSTERS)[clusters]
    samples = _POOLED_RESAMPLES if evidence.terms is None else _RESAMPLES
    drawn = resampled_counts(random, clusters.max() + 1, samples)
    counts = np.vstack([drawn, drawn == 0])  # (2 × samples, clusters)
    if evidence.terms is None:
        y, predictions = evidence.problem.held_out_y, np.array([each.predictions for each in candidates])
        errors = evidence.loss.resampled(y, predictions, counts, clusters, design.row_weights)
    else:
        sums = [np.bincount(clusters, design.weights * evidence.terms_of(each.predictions)) for each in candidates]
        with np.errstate(invalid="ignore"):  # a sample may leave nothing out
            errors = counts @ np.transpose(sums) / (counts @ np.bincount(clusters, design.weights))[:, None]
    return ResampledErrors(errors[:samples], errors[samples:])
