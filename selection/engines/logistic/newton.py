"""Newton's method for L2-penalised logistic regression, with two classes or many.

The objective is scikit-learn's: Σᵢ sᵢ·lossᵢ + ‖W‖² / 2C, with row weights s and unpenalised intercepts.
Two classes share one row of coefficients (one "output"); more have a row each. A margin is a linear predictor.
"""

import numpy as np

from selection.core.compiled import cholesky, compiled, decay, dot, solve_lower, solve_upper, weighted_moments

_MOST_STEPS = 200
_SETTLED = 1e-5  # convergence is quadratic, so the error after a step this small is about 1e-10
_LONG_STEP = 30.0  # in the margins: a longer step may be shortened
_SURE_DESCENT = 0.5  # a Newton step that moves no margin further than this lowers the objective


@compiled
def solve_subsets(
    train: np.ndarray,
    test: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    costs: np.ndarray,
    chosen: np.ndarray,
    start: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Fit each subset at each C. Return the held-out margins, the coefficients, and whether each fit converged.

    `train` and `test` are (columns, rows), with a last column of ones; `targets` is (outputs, rows) of
    0 and 1; `chosen` is a (subsets, columns) mask. `start` is (costs, outputs, columns), or has no
    costs, and then each C starts from the one before.
    """
    subsets, outputs = len(chosen), len(targets)
    margins = np.zeros((subsets, len(costs), outputs, test.shape[1]))
    solutions = np.zeros((subsets, len(costs), outputs, len(train)))
    converged = np.zeros((subsets, len(costs)), np.bool_)
    for s in range(subsets):
        columns = np.flatnonzero(chosen[s])
        design = train
        if len(columns) < len(train):
            design = np.empty((len(columns), train.shape[1]))
            for a in range(len(columns)):
                for i in range(train.shape[1]):
                    design[a, i] = train[columns[a], i]
        coefficients = np.zeros((outputs, len(columns)))
        for c in range(len(costs)):
            if len(start):
                for k in range(outputs):
                    for a in range(len(columns)):
                        coefficients[k, a] = start[c, k, columns[a]]
            converged[s, c] = _minimise(design, targets, weights, 1 / costs[c], coefficients)
            if not converged[s, c]:  # a poor start can saturate every probability
                coefficients[:] = 0.0
                converged[s, c] = _minimise(design, targets, weights, 1 / costs[c], coefficients)
            for k in range(outputs):
                for a in range(len(columns)):
                    solutions[s, c, k, columns[a]] = coefficients[k, a]
                    for i in range(test.shape[1]):
                        margins[s, c, k, i] += coefficients[k, a] * test[columns[a], i]
    return margins, solutions, converged


@compiled
def _minimise(
    design: np.ndarray, targets: np.ndarray, weights: np.ndarray, penalty: float, coefficients: np.ndarray
) -> bool:
    """Take Newton steps from `coefficients`, in place, and return whether they converged. `penalty` is 1/C."""
    outputs, size = coefficients.shape
    margins, change = np.empty_like(targets), np.empty_like(targets)
    probability, residual = np.empty_like(targets), np.empty_like(targets)
    scratch = np.empty((2, len(weights)))
    hessian, step = np.empty((outputs * size, outputs * size)), np.empty((outputs, size))
    flat_step, flat_change, flat_coefficients = step.ravel(), change.ravel(), coefficients.ravel()
    _linear_predictor(coefficients, design, margins)
    _evaluate(margins, targets, weights, probability, residual, scratch)
    for _ in range(_MOST_STEPS):
        for k in range(outputs):
            for a in range(size):
                penalty_gradient = penalty * coefficients[k, a] if a < size - 1 else 0.0
                step[k, a] = -dot(residual[k], design[a]) - penalty_gradient
        _fill_hessian(design, weights, probability, penalty, hessian, scratch[0])
        if not cholesky(hessian):
            return False
        solve_lower(hessian, flat_step)
        solve_upper(hessian, flat_step)
        _linear_predictor(step, design, change)
        largest_change = 0.0
        for value in flat_change:
            largest_change = max(largest_change, abs(value))
        if not np.isfinite(largest_change + dot(flat_step, flat_step)):
            return False
        # Where probabilities saturate, a full step can be so long that walking back loses every digit.
        length = (
            1.0 if largest_change <= _LONG_STEP else min(1.0, max(_LONG_STEP, np.abs(margins).max()) / largest_change)
        )
        _advance(flat_coefficients, flat_step, length)
        if largest_change < _SETTLED:
            return True
        _advance(margins.ravel(), flat_change, length)
        while True:  # the objective is convex: it has fallen if it is still falling at the step's end
            _evaluate(margins, targets, weights, probability, residual, scratch)
            slope = dot(residual.ravel(), flat_change)
            for k in range(outputs):
                slope += penalty * dot(coefficients[k, :-1], step[k, :-1])
            if slope <= 0 or length * largest_change <= _SURE_DESCENT:
                break
            _advance(flat_coefficients, flat_step, -0.3 * length)
            _advance(margins.ravel(), flat_change, -0.3 * length)
            length *= 0.7
    return False


@compiled
def _advance(values: np.ndarray, direction: np.ndarray, length: float) -> None:
    for i in range(len(values)):
        values[i] += length * direction[i]


@compiled
def _linear_predictor(coefficients: np.ndarray, design: np.ndarray, out: np.ndarray) -> None:
    for k in range(len(coefficients)):
        out[k] = 0.0
        for a in range(len(design)):
            _advance(out[k], design[a], coefficients[k, a])


@compiled
def _evaluate(
    margins: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    probability: np.ndarray,
    residual: np.ndarray,
    scratch: np.ndarray,
) -> None:
    """Fill in the probabilities and weighted residuals. With two classes, `probability` is the less likely one's."""
    outputs, rows = margins.shape
    distance, total = scratch[0], scratch[1]
    if outputs == 1:
        for i in range(rows):
            distance[i] = abs(margins[0, i])
        decay(distance, 1.0, 700.0, total)
        for i in range(rows):
            lesser = total[i] / (1 + total[i])
            probability[0, i] = lesser
            positive = margins[0, i] > 0
            wrong_side = positive != (targets[0, i] > 0)
            miss = 1 - lesser if wrong_side else lesser
            residual[0, i] = weights[i] * (-miss if targets[0, i] > 0 else miss)
        return
    total[:] = -np.inf
    for k in range(outputs):
        for i in range(rows):
            total[i] = max(total[i], margins[k, i])
    for k in range(outputs):
        for i in range(rows):
            distance[i] = total[i] - margins[k, i]
        decay(distance, 1.0, 700.0, probability[k])
    total[:] = 0.0
    for k in range(outputs):
        _advance(total, probability[k], 1.0)
    for k in range(outputs):
        for i in range(rows):
            probability[k, i] /= total[i]
            residual[k, i] = weights[i] * (probability[k, i] - targets[k, i])


@compiled
def _fill_hessian(
    design: np.ndarray,
    weights: np.ndarray,
    probability: np.ndarray,
    penalty: float,
    hessian: np.ndarray,
    row_weights: np.ndarray,
) -> None:
    outputs, size = len(probability), len(design)
    block = np.empty((size, size))
    for k in range(outputs):
        for j in range(k + 1):
            same = 1.0 if j == k else 0.0
            for i in range(len(weights)):
                row_weights[i] = weights[i] * probability[k, i] * (same - probability[j, i])
            weighted_moments(design, row_weights, block)
            for a in range(size - 1):
                block[a, a] += same * penalty
            if outputs > 1:  # adding one number to all intercepts changes nothing, so pin their sum
                block[-1, -1] += 1.0
            for a in range(size):
                for b in range(size):
                    hessian[k * size + a, j * size + b] = block[a, b]
