"""Solve ridge regression at many penalties, from one decomposition.

With XᵀX = V Λ Vᵀ, the coefficients are V (Λ + α)⁻¹ VᵀXᵀy for every α. With more columns than rows, the dual
is the smaller system: the same formula on the kernel XXᵀ and y gives a coefficient for each training row.
With row `weights`, the caller has already multiplied the centred rows and targets by √weight.
"""

import numpy as np
from scipy import linalg

from selection.core.folds import Weights
from selection.models.centring import along_intercept

MOST_CONDITION = 1e7  # of the system: a solution then loses about seven digits
_DECOMPOSITION_COST = 8  # in Cholesky factorisations


def penalised_solutions(matrix: np.ndarray, vector: np.ndarray, alphas: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return (matrix + αI)⁻¹ vector for each α, (alphas, size), and a mask of the accurate ones."""
    if not np.isfinite(matrix).all():
        return np.zeros((len(alphas), len(vector))), np.zeros(len(alphas), bool)
    if len(alphas) > _DECOMPOSITION_COST:
        values, vectors = np.linalg.eigh(matrix)
        shifted = values + alphas[:, None]
        safe = shifted[:, -1] < MOST_CONDITION * shifted[:, 0]
        if safe.any():
            solutions = (vector @ vectors / shifted) @ vectors.T
            for index in np.flatnonzero(~safe):  # columns of unlike scale hurt a factorisation less
                solutions[index], safe[index] = _by_cholesky(matrix, vector, alphas[index])
            return solutions, safe
    each = [_by_cholesky(matrix, vector, alpha) for alpha in alphas]
    return np.array([solution for solution, _ in each]), np.array([safe for _, safe in each])


def _by_cholesky(matrix: np.ndarray, vector: np.ndarray, alpha: float) -> tuple[np.ndarray, bool]:
    """Return the solution for one α, scaling the system to a unit diagonal first, and whether it is accurate."""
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
    """Return the dual coefficients, (alphas, rows), for centred rows and targets; and a mask of the accurate ones."""
    # Centring leaves the kernel singular along the intercept. y has no part there, so adding to it changes no solution.
    return penalised_solutions(kernel + kernel.diagonal().mean() * along_intercept(len(y), weights), y, alphas)


def ridge_coefficients(
    X: np.ndarray, y: np.ndarray, alphas: np.ndarray, weights: Weights = None
) -> tuple[np.ndarray, np.ndarray]:
    """Return the coefficients, (alphas, columns), for centred `X` and `y`; and a mask of the accurate ones."""
    if X.shape[1] < len(X):
        return penalised_solutions(X.T @ X, y @ X, alphas)
    dual, safe = dual_solutions(X @ X.T, y, alphas, weights)
    return dual @ X, safe
