"""Ridge regression at many penalties, from one decomposition.

With XᵀX = V Λ Vᵀ, the coefficients are V (Λ + α)⁻¹ VᵀXᵀy for every α. With more columns than rows, the dual
is the smaller system: the same formula on the kernel XXᵀ and y gives a weight for each training row.
"""

import numpy as np
from scipy import linalg

from selection.core.folds import Weights
from selection.models.centring import along_intercept

MOST_CONDITION = 1e7  # of the system, and so about the digits that a solution loses
_DECOMPOSITION_COST = 8  # in Cholesky factorisations


def penalised_solutions(matrix: np.ndarray, vector: np.ndarray, alphas: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(matrix + αI)⁻¹ vector, (alphas, size); and where that is accurate."""
    if not np.isfinite(matrix).all():
        return np.zeros((len(alphas), len(vector))), np.zeros(len(alphas), bool)
    if len(alphas) > _DECOMPOSITION_COST:
        values, vectors = np.linalg.eigh(matrix)
        shifted = values + alphas[:, None]
        if (safe := shifted[:, -1] < MOST_CONDITION * shifted[:, 0]).any():
            solutions = (vector @ vectors / shifted) @ vectors.T
            for place in np.flatnonzero(~safe):  # columns of unlike scale hurt a factorisation less
                solutions[place], safe[place] = _by_cholesky(matrix, vector, alphas[place])
            return solutions, safe
    each = [_by_cholesky(matrix, vector, alpha) for alpha in alphas]
    return np.array([solution for solution, _ in each]), np.array([safe for _, safe in each])


def _by_cholesky(matrix: np.ndarray, vector: np.ndarray, alpha: float) -> tuple[np.ndarray, bool]:
    scaling = (matrix.diagonal() + alpha) ** -0.5
    system = matrix * scaling * scaling[:, None]
    np.fill_diagonal(system, 1)
    norm = float(np.abs(system).sum(axis=0).max())
    factor, failed = linalg.lapack.dpotrf(system.T, overwrite_a=True, clean=False)
    if failed:
        return np.zeros(len(vector)), False
    solution = linalg.lapack.dpotrs(factor, vector * scaling)[0] * scaling
    # The 1-norm's condition number is some ten times the usual one.
    return solution, bool(linalg.lapack.dpocon(factor, norm)[0] * 10 * MOST_CONDITION > 1)


def dual_solutions(
    kernel: np.ndarray, y: np.ndarray, alphas: np.ndarray, weights: Weights = None
) -> tuple[np.ndarray, np.ndarray]:
    """For centred rows and targets. Centring leaves the kernel singular along 1, where y has nothing, so lift that."""
    return penalised_solutions(kernel + kernel.diagonal().mean() * along_intercept(len(y), weights), y, alphas)


def ridge_coefficients(
    X: np.ndarray, y: np.ndarray, alphas: np.ndarray, weights: Weights = None
) -> tuple[np.ndarray, np.ndarray]:
    """For centred `X` and `y`: (alphas, columns), and where they are accurate."""
    if X.shape[1] < len(X):
        return penalised_solutions(X.T @ X, y @ X, alphas)
    dual, safe = dual_solutions(X @ X.T, y, alphas, weights)
    return dual @ X, safe
