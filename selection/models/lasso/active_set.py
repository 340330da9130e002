"""Minimise ½ βᵀ(G + diag ridge)β − cᵀβ + l1 ‖β‖₁ by an active-set method (Osborne, Presnell and Turlach 2000).

With the signs s of the non-zero coefficients A fixed, the minimum solves G_AA β_A = c_A − l1·s. Move
towards it; a coefficient that reaches zero on the way leaves A. At the minimum, any other whose gradient
passes l1 joins A. When none does, the solution is exact. G_AA's Cholesky factor is updated as
coefficients come and go, and so serves a whole path.

In the code, G is `gram` and c is `moment`. A is `order[:count]`, in the order of the rows of the Cholesky `factor`.
"""

import math

import numpy as np

from selection.core.compiled import compiled

_DEPENDENT = 1e-12  # a column whose pivot is a smaller share of its diagonal depends on the others
_ROUNDING = 2e-14  # the noise in a gradient, as a share of the largest moment
_TIED = 1e-9  # a gradient this close to l1, relatively, equals it
_STEPS_PER_CALL = 500  # Ctrl-C is only seen between calls
_SOLVED, _UNFINISHED, _FAILED = 0, 1, 2


class ActiveSet:
    """The solver, with its last solution. The first `free` variables have no L1 penalty. More can be added, at zero."""

    def __init__(self, gram: np.ndarray, free: int = 0) -> None:
        self.size, self.free = len(gram), free
        self._gram = np.array(gram, order="C")
        self._factor = np.empty_like(self._gram)
        self._beta, self._signs, self._gradient = np.zeros((3, self.size))
        self._order = np.arange(self.size)  # the active variables come first
        self._count = free
        self._factored_ridge: np.ndarray | None = None

    @property
    def beta(self) -> np.ndarray:
        return self._beta[: self.size]

    @property
    def gram(self) -> np.ndarray:
        return self._gram[: self.size, : self.size]

    def extend(self, rows: np.ndarray) -> None:
        """Add variables, given their rows of the enlarged G."""
        old, new = self.size, rows.shape[1]
        if new > len(self._gram):
            more = 2 * new - len(self._gram)
            self._gram, self._factor = np.pad(self._gram, (0, more)), np.pad(self._factor, (0, more))
            self._beta, self._signs = np.pad(self._beta, (0, more)), np.pad(self._signs, (0, more))
            self._gradient, self._order = np.pad(self._gradient, (0, more)), np.pad(self._order, (0, more))
        self._gram[old:new, :new] = rows
        self._gram[:old, old:new] = rows[:, :old].T
        self.size = new

    def replace_gram(self, gram: np.ndarray) -> None:
        self.gram[:] = gram
        self._factored_ridge = None

    def restart_at(self, beta: np.ndarray) -> None:
        self.beta[:] = beta
        self._signs[self.free : self.size] = np.sign(beta[self.free :])
        active = np.r_[: self.free, np.flatnonzero(self._signs)]
        self._count = len(active)
        self._order[: self._count] = active
        self._factored_ridge = None

    def minimise(self, moment: np.ndarray, l1: float, ridge: np.ndarray) -> bool:
        """Update `beta`, starting from the last solution. Return False if rounding has made the problem unsolvable."""
        known = self._factored_ridge
        if known is None or (known is not ridge and not np.array_equal(known, ridge[: len(known)])):
            for position in range(self._count):
                if not _append(self._gram, ridge, self._factor, self._order, position, self._order[position]):
                    return False
        self._factored_ridge = ridge
        state = self._gram, self._factor, self._order, self._signs, self.beta, self._gradient[: self.size]
        for _ in range(10 + self.size // 10):
            self._count, status = _minimise(*state, self._count, self.free, moment, l1, ridge)
            if status != _UNFINISHED:
                return bool(status == _SOLVED)
        return False

    def is_unique(self, l1: float) -> bool:
        """Whether the solution is surely unique without a ridge: no zero coefficient's gradient equals the penalty."""
        is_zero = self._signs[self.free : self.size] == 0
        gradient = np.abs(self._gradient[self.free : self.size][is_zero])
        return bool(is_zero.all() or gradient.max(initial=0) < l1 * (1 - _TIED))


@compiled
def _minimise(
    gram: np.ndarray,
    factor: np.ndarray,
    order: np.ndarray,
    signs: np.ndarray,
    beta: np.ndarray,
    gradient: np.ndarray,
    count: int,
    free: int,
    moment: np.ndarray,
    l1: float,
    ridge: np.ndarray,
) -> tuple[int, int]:
    """Take active-set steps in place. Return the number of active variables and the status; `gradient` is c − Gβ."""
    size, direction = len(beta), np.empty(len(beta))
    largest = l1
    for j in range(size):
        largest = max(largest, abs(moment[j]))
    threshold = l1 + _ROUNDING * largest
    for _ in range(_STEPS_PER_CALL):
        for a in range(count):
            direction[a] = moment[order[a]] - l1 * signs[order[a]]
        _forward_substitute(factor, direction, count)
        _back_substitute(factor, direction, count)
        for a in range(count):
            direction[a] -= beta[order[a]]
        leaving, _length = _advance(order, signs, beta, direction, count, 1.0)
        if leaving >= 0:
            count = _remove(factor, order, signs, count, leaving)
            continue

        for j in range(size):
            gradient[j] = moment[j]
        for a in range(count):
            row, coefficient = gram[order[a]], beta[order[a]]
            for j in range(size):
                gradient[j] -= coefficient * row[j]
        for joined in range(max(5, count // 8)):  # a few at once, the steepest first
            steepest, slope = -1, threshold
            for j in range(free, size):
                if abs(gradient[j]) > slope and signs[j] == 0:
                    steepest, slope = j, abs(gradient[j])
            if steepest < 0:
                if not joined:
                    return count, _SOLVED
                break
            sign = 1.0 if gradient[steepest] > 0 else -1.0
            if not _append(gram, ridge, factor, order, count, steepest):
                if not (joined or _swap_in(gram, ridge, factor, order, signs, beta, count, steepest, sign)):
                    return count, _FAILED
                break
            signs[steepest] = sign
            count += 1
    return count, _UNFINISHED


@compiled
def _swap_in(
    gram: np.ndarray,
    ridge: np.ndarray,
    factor: np.ndarray,
    order: np.ndarray,
    signs: np.ndarray,
    beta: np.ndarray,
    count: int,
    j: int,
    sign: float,
) -> bool:
    """Make j active though it is a combination of the active columns: trade them for it until one is zero."""
    direction = np.empty(count)
    for a in range(count):
        direction[a] = -sign * factor[count, a]  # as `_append` left it
    _back_substitute(factor, direction, count)
    leaving, length = _advance(order, signs, beta, direction, count, np.inf)
    if leaving < 0:
        return False
    count = _remove(factor, order, signs, count, leaving)
    beta[j], signs[j] = sign * length, sign
    return _append(gram, ridge, factor, order, count, j)


@compiled
def _advance(
    order: np.ndarray, signs: np.ndarray, beta: np.ndarray, direction: np.ndarray, count: int, length: float
) -> tuple[int, float]:
    """Move as far as `length`, or until a coefficient is zero. Return its position, or −1, and the length."""
    leaving = -1
    for a in range(count):
        if direction[a] * signs[order[a]] < 0 and -beta[order[a]] / direction[a] <= length:
            leaving, length = a, -beta[order[a]] / direction[a]
    for a in range(count):
        beta[order[a]] += length * direction[a]
    if leaving >= 0:
        beta[order[leaving]] = 0.0
    return leaving, length


@compiled
def _append(gram: np.ndarray, ridge: np.ndarray, factor: np.ndarray, order: np.ndarray, count: int, j: int) -> bool:
    """Give the factor a row for variable j. False if it depends on the others."""
    row = factor[count]
    for a in range(count):
        row[a] = gram[j, order[a]]
    _forward_substitute(factor, row, count)
    diagonal = gram[j, j] + ridge[j]
    pivot = diagonal
    for a in range(count):
        pivot -= row[a] * row[a]
    if not pivot > _DEPENDENT * diagonal:
        return False
    row[count], order[count] = math.sqrt(pivot), j
    return True


@compiled
def _remove(factor: np.ndarray, order: np.ndarray, signs: np.ndarray, count: int, position: int) -> int:
    """Make a variable inactive, and return the new count. Givens rotations make the factor triangular again."""
    signs[order[position]] = 0.0
    cosines, sines = np.empty(count), np.empty(count)
    for a in range(position, count - 1):
        order[a], source, row = order[a + 1], factor[a + 1], factor[a]
        for k in range(position):
            row[k] = source[k]
        carried = source[position]
        for k in range(position, a):
            row[k] = cosines[k] * carried + sines[k] * source[k + 1]
            carried = cosines[k] * source[k + 1] - sines[k] * carried
        row[a] = math.hypot(carried, source[a + 1])
        cosines[a], sines[a] = carried / row[a], source[a + 1] / row[a]
    return count - 1


@compiled
def _forward_substitute(factor: np.ndarray, vector: np.ndarray, count: int) -> None:
    for a in range(count):
        row, known = factor[a], 0.0
        for k in range(a):
            known += row[k] * vector[k]
        vector[a] = (vector[a] - known) / row[a]


@compiled
def _back_substitute(factor: np.ndarray, vector: np.ndarray, count: int) -> None:
    for a in range(count - 1, -1, -1):
        row = factor[a]
        vector[a] = solved = vector[a] / row[a]
        for k in range(a):
            vector[k] -= solved * row[k]
