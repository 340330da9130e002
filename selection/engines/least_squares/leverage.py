"""Leave-one-out from one fit on all rows.

Without row i, the prediction at it is yᵢ − rᵢ / (1 − hᵢ), where r is the residual of the full fit and
hᵢ = 1/m + ‖Qᵢ‖² its leverage. Both are sums over Q's columns, so each degree is a partial sum.

A search step changes the span by one orthonormal block U: the new columns' part orthogonal to Q
when adding, and Q R⁻ᵀ at the old columns when removing. Then h changes by ±‖Uᵢ‖², and r by ∓UUᵀy.

Ridge is least squares with the rows √α·I appended. The intercept and any rescaling of columns lie
in the span, so encoding all rows at once leaks nothing here.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from selection.engines.base import Batch, Engine, HeldOut
from selection.engines.least_squares.factorise import MOST_CONDITION, Model, factorise, full_rank_form

_MOST_RIDGE_CONDITION = 1e4  # Ridge itself solves the normal equations, and so squares it


def by_width(owners: np.ndarray, changed: Sequence[int]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Group a step's features by their number of columns: (places in the step, (features, width) columns)."""
    first, last = np.searchsorted(owners, changed), np.searchsorted(owners, changed, side="right")
    widths = last - first
    for width in np.unique(widths[widths > 0]):
        places = np.flatnonzero(widths == width)
        yield places, first[places, None] + np.arange(width)


class LeverageRoute:
    def __init__(self, engine: Engine, model: Model) -> None:
        self.problem, self.model = engine.problem, model
        whole = engine.whole
        live, _ = full_rank_form(whole, model.penalised)
        self.matrix, self.owners = whole.train[:, live], whole.owners[live]
        self.centred_y = whole.y - whole.y.mean()
        held_out = self.problem.folds.held_out
        self.rows = slice(len(whole.y)) if np.array_equal(held_out, np.arange(len(whole.y))) else held_out
        self.limit = _MOST_RIDGE_CONDITION if model.penalised else MOST_CONDITION

    def predict(self, batch: Batch, out: HeldOut) -> None:
        steady = np.array([self.problem.has_stable_encoding(subset) for subset in batch.subsets])
        untried = np.ones(out.pending.shape[:2], bool)
        if batch.base is not None and self.model.degrees is None and steady.any():
            for point, alpha in enumerate(self.model.alphas):
                untried[:, point] = ~self._step(batch, alpha, point, out)
        for s in np.flatnonzero(steady & untried.any(axis=1)).tolist():
            self._subset(np.isin(self.owners, batch.subsets[s]), s, out)
        out.pending[~steady] = True
        if self.problem.table.levels:
            for s, subset in enumerate(batch.subsets):
                out.pending[s] |= self.problem.alone_in_a_level(subset)

    def _subset(self, columns: np.ndarray, s: int, out: HeldOut) -> None:
        if not columns.any():
            return
        matrix = self.matrix if columns.all() else self.matrix[:, columns]
        design, _, sizes = self.model.designs(matrix, matrix[:0])
        each = [[point] for point in range(len(sizes))] if self.model.penalised else [list(range(len(sizes)))]
        for points in each:
            q, _, conditions = factorise(_with_penalty(design, self.model.alphas[points[0]]))
            q = q[: len(design)]
            used = (np.arange(q.shape[1]) < sizes[points, None]).astype(float)  # (points, columns)
            residual = self.centred_y - (used * (self.centred_y @ q)) @ q.T
            leverage = used @ np.square(q, out=q).T
            predicted, unsafe = self._left_out(residual, leverage, conditions[sizes[points]])
            out.predictions[s, points], out.pending[s, points] = predicted, unsafe

    def _step(self, batch: Batch, alpha: float, point: int, out: HeldOut) -> np.ndarray:
        """Update the base's fit for each subset. Returns the subsets that this settled."""
        settled = np.zeros(len(batch.subsets), bool)
        rows = len(self.matrix)
        design = _with_penalty(self.matrix - self.matrix.mean(axis=0), alpha)
        base = np.flatnonzero(np.isin(self.owners, batch.base or ()))
        q, inverse, conditions = factorise(design[:, base])
        if len(base) and not conditions[-1] < self.limit:
            return settled
        y = self.centred_y
        residual, leverage = y - q[:rows] @ (y @ q[:rows]), np.square(q[:rows]).sum(axis=1)
        for places, columns in by_width(self.owners, batch.changed):
            if batch.adds:
                added = design[:, columns.ravel()]
                along = q.T @ added
                block = added - q @ along
                block -= q @ (q.T @ block)  # a second pass restores orthogonality
            else:
                block = q @ inverse[np.searchsorted(base, columns.ravel())].T
            u, lengths, _ = np.linalg.svd(block.T.reshape(*columns.shape, -1).mT, full_matrices=False)
            condition = np.full(len(places), conditions[-1])
            if batch.adds:
                norm = np.square(design[:, base]).sum() + _per_block(added, columns)
                growth = (columns.shape[1] + _per_block(inverse @ along, columns)) / lengths[:, -1] ** 2
                condition = np.sqrt(norm * (np.square(inverse).sum() + growth))
            u, sign = u[:, :rows], 1 if batch.adds else -1  # (features, rows, width)
            new_residual = residual - sign * (u @ (y @ u)[:, :, None])[:, :, 0]
            predicted, unsafe = self._left_out(new_residual, leverage + sign * np.square(u).sum(2), condition)
            out.predictions[places, point], out.pending[places, point] = predicted, unsafe
            settled[places] = condition < self.limit
        return settled

    def _left_out(
        self, residual: np.ndarray, leverage: np.ndarray, condition: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Predictions, and where they are unsafe. Overwrites its (candidates, rows) arguments."""
        slack = np.subtract(1 - 1 / len(self.matrix), leverage, out=leverage)[:, self.rows]
        # Leaving a row out raises the condition number by up to 1/√slack, and rounding by 1/slack.
        least = np.maximum(np.square(condition / self.limit), np.maximum(condition, 10) * 1e-6)
        residual = residual[:, self.rows]
        residual /= slack
        return np.subtract(self.problem.held_out_y, residual, out=residual), ~(slack > least[:, None])


def _with_penalty(design: np.ndarray, alpha: float) -> np.ndarray:
    return np.vstack([design, np.sqrt(alpha) * np.eye(design.shape[1])]) if alpha else design


def _per_block(matrix: np.ndarray, columns: np.ndarray) -> np.ndarray:
    return np.asarray(np.square(matrix).sum(axis=0).reshape(columns.shape).sum(axis=1))
