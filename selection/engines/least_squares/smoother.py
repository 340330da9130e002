"""Cross-validate least squares on many targets at once, such as the shuffled ones of a permutation test.

Predictions are linear in the target, so one decomposition for each fold serves any number of targets.
With an orthonormal basis U of the centred training columns, a grid point predicts ȳ + C diag(f) Uᵀy. Without a
penalty, U is the Q of `factorise`, C is bR⁻¹ and f picks the leading columns. For ridge, X = U S Vᵀ, C is bV and
f is s / (s² + α).
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from selection.base import limits
from selection.core.folds import Folds
from selection.engines.base import Encoded, Engine
from selection.engines.least_squares.factorise import MOST_CONDITION, Model, factorise, leading_columns
from selection.engines.sums import full_rank_form


@dataclass(frozen=True)
class _FoldMap:
    """The linear map from one fold's centred training targets to its predictions, as two factors."""

    basis: np.ndarray  # U, (training rows, rank)
    held_out: np.ndarray  # C diag(f) for each grid point in turn, (grid × held-out rows, rank)


def linear_smoother(engine: Engine, model: Model) -> Callable[[np.ndarray], np.ndarray] | None:
    """Return a function from targets to held-out predictions; None if a fold is ill conditioned, or memory is short."""
    folds, maps, held_bytes = engine.problem.folds, [], 0
    for fold in range(len(folds)):
        if (found := _fold_map(engine.encoded(fold, keep=False), model)) is None:
            return None
        maps.append(found)
        held_bytes += found.basis.nbytes + found.held_out.nbytes
        if held_bytes > limits.CACHE_BYTES:
            return None
    return partial(_predict, folds, maps, len(model.alphas))


def _fold_map(encoded: Encoded, model: Model) -> _FoldMap | None:
    form = full_rank_form(encoded, model.penalised)
    if not form.live.any():
        return None
    design = model.design(encoded.train[:, form.live], form.test[:, form.live])
    if model.penalised:
        basis, values, axes = np.linalg.svd(design.train, full_matrices=False)
        squares = np.square(values) + np.array(model.alphas)[:, None]
        coordinates, factors = design.test @ axes.T, values / squares
        conditions = np.sqrt(squares[:, 0] / squares[:, -1])
    else:
        qr = factorise(design.train)
        basis, coordinates = qr.q, design.test[:, : qr.rank] @ qr.r_inverse
        factors, conditions = leading_columns(design.sizes, qr.rank), qr.conditions[design.sizes]
    if not (conditions < MOST_CONDITION).all():
        return None
    return _FoldMap(basis, (factors[:, None] * coordinates).reshape(-1, basis.shape[1]))


def _predict(folds: Folds, maps: list[_FoldMap], points: int, targets: np.ndarray) -> np.ndarray:
    """Return the predictions, (targets, grid, held-out rows), for `targets` of shape (targets, rows)."""
    predictions = np.empty((len(targets), points, len(folds.held_out)))
    for fold, fold_map in enumerate(maps):
        training = targets[:, folds.train(fold)]
        means = training.mean(axis=1, keepdims=True)
        predicted = means + ((training - means) @ fold_map.basis) @ fold_map.held_out.T
        predictions[:, :, folds.span(fold)] = predicted.reshape(len(targets), points, -1)
    return predictions
