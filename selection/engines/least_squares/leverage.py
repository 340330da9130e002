"""Leave-one-out from one fit on all rows.

Without row i, the prediction at it is yᵢ − rᵢ / (1 − hᵢ), where r is the residual of the full fit and
hᵢ = 1/m + ‖Qᵢ‖² its leverage. Both are sums over Q's columns, so each degree is a partial sum.

A search step changes the span by one orthonormal block U: the new columns' part orthogonal to Q
when adding, and Q R⁻ᵀ at the old columns when removing. Then h changes by ±‖Uᵢ‖², and r by ∓UUᵀy.

A row's "slack" is 1 − h. Columns with missing values go through `imputed_columns` or `imputed_rows`.

Ridge is least squares with the rows √α·I appended. The intercept and any rescaling of columns lie
in the span, so encoding all rows at once leaks nothing here. With weights, all this holds for the rows
scaled by √w, and the intercept's leverage is wᵢ/Σw.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from selection.base import limits
from selection.core.table import Subset
from selection.engines.base import Batch, Engine, HeldOut
from selection.engines.least_squares.factorise import MOST_CONDITION, Model, factorise, leading_columns
from selection.engines.least_squares.imputed_columns import ImputedColumns
from selection.engines.least_squares.imputed_rows import MOST_IMPUTED_ROWS, left_out_with_imputed_rows
from selection.engines.least_squares.ridge import fits_by_spectrum
from selection.engines.least_squares.updates import blocks_by_width
from selection.engines.sums import full_rank_form
from selection.models.centring import centred, intercept_leverage

_MOST_RIDGE_COLUMNS = 2_000
_MOST_RIDGE_CONDITION = 1e4  # Ridge itself solves the normal equations, and so squares it

# Rounding in 1 − h grows with the condition number, so 1 − h must be at least this multiple of it.
_LEAST_SLACK_PER_CONDITION = 1e-6
_LEAST_CONDITION = 10  # even the best conditioned fit is taken to round this much


@dataclass(frozen=True)
class _Fits:
    """Some candidates' fits on all rows."""

    residual: np.ndarray  # (candidates, rows)
    leverage: np.ndarray  # (candidates, rows), without the intercept's 1/m
    condition: np.ndarray  # (candidates,)


class LeverageRoute:
    """The route of the least-squares engine that serves leave-one-out."""

    def __init__(self, engine: Engine, model: Model) -> None:
        self.problem = engine.problem
        self.model = model
        whole = engine.whole
        live = full_rank_form(whole, model.penalised).live
        self.matrix = whole.train[:, live]
        self.owners = whole.owners[live]
        self.weights = whole.weights
        self.centred_y = centred(whole.y, self.weights).rows
        self.held_out = _as_index(self.problem.folds.held_out, len(whole.y))
        self.most_condition = _MOST_RIDGE_CONDITION if model.penalised else MOST_CONDITION

    def predict(self, batch: Batch, out: HeldOut) -> None:
        stable = np.array([self.problem.has_stable_encoding(subset) for subset in batch.subsets])
        settled = np.zeros(out.pending.shape[:2], bool)  # (subsets, grid)
        if batch.base is not None and self.model.degrees is None and stable.any() and self._can_update:
            for point in range(len(self.model.alphas)):
                settled[:, point] = self._predict_step(batch, point, out)
        for position in np.flatnonzero(stable & ~settled.all(axis=1)).tolist():
            self._predict_subset(batch, position, out)

        # Where leaving a row out changes the encoding, the fit on all rows says nothing about it.
        out.pending[~stable] = True
        if batch.base is not None and self.model.degrees is None and self._can_update:
            for point in range(len(self.model.alphas)):
                self._predict_imputed_step(batch, point, out)
        for position in np.flatnonzero(~stable & out.pending.any(axis=(1, 2))).tolist():
            self._predict_imputed_subset(batch, position, out)
        if self.problem.table.levels:
            for position, subset in enumerate(batch.subsets):
                out.pending[position] |= self.problem.alone_in_a_level(subset)

    @property
    def _can_update(self) -> bool:
        """Whether a search step can update its base's fit. Ridge appends a row for each column, so it has a limit."""
        return not self.model.penalised or len(self.owners) <= _MOST_RIDGE_COLUMNS

    def _split_off_imputed(self, subset: Subset) -> tuple[np.ndarray, ImputedColumns] | None:
        """Return the subset's complete columns and its imputed ones; None if it has none, or they cannot be served."""
        table = self.problem.table
        chosen = np.flatnonzero(np.isin(self.owners, subset))
        has_missing = table.has_missing[self.owners[chosen]]
        # A column that is constant where it is known is not among these, and has no effect.
        if not has_missing.any() or self.weights is not None:
            return None
        if any(len(table.levels.get(feature, ())) > limits.LEVELS for feature in subset):
            return None
        imputed = chosen[has_missing]
        missing = np.isnan(table.values[:, self.owners[imputed]])
        return chosen[~has_missing], ImputedColumns(self.matrix[:, imputed], missing, self.centred_y)

    def _predict_imputed_subset(self, batch: Batch, position: int, out: HeldOut) -> None:
        """Fit one subset that has missing values afresh: by its imputed columns, and then by its imputed rows."""
        subset, alphas = batch.subsets[position], np.array(self.model.alphas)
        if (split := self._split_off_imputed(subset)) is None:
            return
        complete, imputed = split
        if self.model.penalised and len(complete) and imputed.is_small(len(alphas)):
            matrix = self.matrix[:, complete]
            residuals, slack, safe = fits_by_spectrum(matrix - matrix.mean(axis=0), imputed.targets, alphas)
            left_out, is_accurate = imputed.left_out(residuals, slack, alphas)
            self._write_residuals(left_out, safe & is_accurate, out, position, slice(None))

        chosen = np.flatnonzero(np.isin(self.owners, subset))
        missing = np.isnan(self.problem.table.values[:, self.owners[chosen]])
        if missing.any(axis=1).sum() > MOST_IMPUTED_ROWS or len(chosen) >= len(missing):
            return
        for points in self._points_sharing_a_qr():
            if not out.pending[position, points].any():
                continue
            found = left_out_with_imputed_rows(self.model, points, self.matrix[:, chosen], missing, self.problem.y)
            if found is not None:
                safe = found.slack > self._least_slack(found.condition)[:, None]
                self._write_residuals(self.problem.y - found.predictions, safe, out, position, points)

    def _predict_imputed_step(self, batch: Batch, point: int, out: HeldOut) -> None:
        """Update a base that has imputed columns, for the subsets that add or remove a feature without any."""
        assert batch.base is not None
        if (split := self._split_off_imputed(batch.base)) is None or not split[1].is_small(len(batch.subsets)):
            return
        complete, imputed = split
        alpha = self.model.alphas[point]
        design = _with_penalty(self.matrix - self.matrix.mean(axis=0), alpha)
        whole = _BaseFit(design, self.centred_y, np.flatnonzero(np.isin(self.owners, batch.base)))
        if not whole.condition < self.most_condition:
            return
        partial = _BaseFit(design, imputed.targets, complete)
        stable = [index for index, each in enumerate(batch.changed) if self.problem.has_stable_encoding((each,))]
        for blocks in blocks_by_width(self.owners, [batch.changed[index] for index in stable]):
            # The fit with the means of all rows shows the conditioning, which a fold's means hardly change.
            update = _BaseFit.adding if batch.adds else _BaseFit.removing
            full_fits, fits = update(whole, blocks.columns), update(partial, blocks.columns)
            unit = 1 - 1 / len(self.matrix)
            left_out, safe = imputed.left_out(fits.residual, unit - fits.leverage, np.array([alpha]))
            safe &= unit - full_fits.leverage > self._least_slack(full_fits.condition)[:, None]
            self._write_residuals(left_out, safe, out, np.array(stable)[blocks.positions], point)

    def _write_residuals(self, left_out: np.ndarray, safe: np.ndarray, out: HeldOut, *where: Any) -> None:
        """Store predictions from held-out residuals, if safe and pending. `where` indexes subsets and grid points."""
        done = safe[:, self.held_out] & out.pending[where]
        predictions = self.problem.held_out_y - left_out[:, self.held_out]
        out.predictions[where] = np.where(done, predictions, out.predictions[where])
        out.pending[where] &= ~done

    def _predict_subset(self, batch: Batch, position: int, out: HeldOut) -> None:
        """Fit one subset afresh, at every grid point."""
        chosen = np.isin(self.owners, batch.subsets[position])
        if not chosen.any():
            return
        matrix = self.matrix if chosen.all() else self.matrix[:, chosen]
        design = self.model.design(matrix, matrix[:0], self.weights)
        is_wide = matrix.shape[1] >= len(matrix)
        if self.model.penalised and (is_wide or len(self.model.alphas) > 1):
            alphas = np.array(self.model.alphas)
            residuals, slack, safe = fits_by_spectrum(design.train, self.centred_y[None], alphas, self.weights)
            out.predictions[position] = self._left_out((residuals[:, 0] / slack)[:, self.held_out])
            out.pending[position] = ~safe[:, self.held_out]
        if is_wide:
            return
        for points in self._points_sharing_a_qr():
            if self.model.penalised and len(self.model.alphas) > 1 and not out.pending[position, points].any():
                continue
            alpha = self.model.alphas[points[0]]
            fits = _nested_fits(design.train, self.centred_y, alpha, design.sizes[points])
            self._write(fits, out, position, points)

    def _points_sharing_a_qr(self) -> list[list[int]]:
        """Group the grid points: all degrees share one factorisation, while each penalty needs its own."""
        points = list(range(len(self.model.alphas)))
        if self.model.penalised:
            return [[point] for point in points]
        return [points]

    def _predict_step(self, batch: Batch, point: int, out: HeldOut) -> np.ndarray:
        """Update the base's fit for each subset. Returns a mask of the subsets that this settled."""
        assert batch.base is not None
        settled = np.zeros(len(batch.subsets), bool)
        design = _with_penalty(centred(self.matrix, self.weights).rows, self.model.alphas[point])
        base = _BaseFit(design, self.centred_y, np.flatnonzero(np.isin(self.owners, batch.base)))
        if len(base.columns) and not base.condition < self.most_condition:
            return settled
        update = base.adding if batch.adds else base.removing
        for blocks in blocks_by_width(self.owners, batch.changed):
            fits = update(blocks.columns)
            self._write(fits, out, blocks.positions, point)
            settled[blocks.positions] = fits.condition < self.most_condition
        return settled

    def _write(self, fits: _Fits, out: HeldOut, positions: int | np.ndarray, points: int | list[int]) -> None:
        """Predict each row as if it were left out. The arrays of `fits` are overwritten, to save copies."""
        slack = np.subtract(1 - intercept_leverage(len(self.matrix), self.weights), fits.leverage, out=fits.leverage)
        slack = slack[:, self.held_out]
        residual = fits.residual[:, self.held_out]
        residual /= slack
        out.predictions[positions, points] = self._left_out(residual)
        safe = slack > self._least_slack(fits.condition)[:, None]
        out.pending[positions, points] = ~safe

    def _left_out(self, residual: np.ndarray) -> np.ndarray:
        """Return the predictions, written over the held-out rows' residuals."""
        if self.weights is not None:
            residual /= np.sqrt(self.weights[self.held_out])
        return np.asarray(np.subtract(self.problem.held_out_y, residual, out=residual))

    def _least_slack(self, condition: np.ndarray) -> np.ndarray:
        """Return the least safe slack: without a row, the condition grows by up to 1/√slack, rounding by 1/slack."""
        for_condition = np.square(condition / self.most_condition)
        for_rounding = np.maximum(condition, _LEAST_CONDITION) * _LEAST_SLACK_PER_CONDITION
        return np.asarray(np.maximum(for_condition, for_rounding))


def _nested_fits(design: np.ndarray, y: np.ndarray, alpha: float, sizes: np.ndarray) -> _Fits:
    """Return, for each of `sizes`, the fit on that many leading columns."""
    qr = factorise(_with_penalty(design, alpha))
    q = qr.q[: len(y)]  # without the penalty's rows
    used = leading_columns(sizes, qr.rank).astype(float)  # (candidates, rank)
    residual = y - (used * (y @ q)) @ q.T
    leverage = used @ np.square(q, out=q).T
    return _Fits(residual, leverage, qr.conditions[sizes])


class _BaseFit:
    """The fit of a search step's base, to `y` or to each row of it. `design` has every column, and a penalty's rows."""

    def __init__(self, design: np.ndarray, y: np.ndarray, columns: np.ndarray) -> None:
        self.design = design
        self.y = y
        self.columns = columns
        self.qr = factorise(design[:, columns])
        self.condition = self.qr.conditions[-1]
        q = self.qr.q[: y.shape[-1]]
        self.residual = y - (y @ q) @ q.T
        self.leverage = np.square(q).sum(axis=1)

    def adding(self, columns: np.ndarray) -> _Fits:
        """Return the fits of the base with each block added. `columns` is (candidates, width)."""
        q, r_inverse = self.qr.q, self.qr.r_inverse
        width = columns.shape[1]
        added = self.design[:, columns.ravel()]
        along_q = q.T @ added
        orthogonal = added - q @ along_q
        orthogonal -= q @ (q.T @ orthogonal)  # a second pass restores orthogonality
        svd = np.linalg.svd(_stacked(orthogonal, width), full_matrices=False)

        # The condition number is at most ‖R‖ ‖R⁻¹‖, in the Frobenius norm, and each gains a block of columns.
        squared_norm = np.square(self.design[:, self.columns]).sum() + _squared_norms(added, width)
        least_singular_value = svd.S[:, -1]
        growth = (width + _squared_norms(r_inverse @ along_q, width)) / least_singular_value**2
        squared_inverse_norm = np.square(r_inverse).sum() + growth
        return self._updated(svd.U, sign=1, condition=np.sqrt(squared_norm * squared_inverse_norm))

    def removing(self, columns: np.ndarray) -> _Fits:
        """Return the fits of the base with each block removed. `columns` is (candidates, width)."""
        candidates, width = columns.shape
        in_base = np.searchsorted(self.columns, columns.ravel())
        lost = self.qr.q @ self.qr.r_inverse[in_base].T  # orthogonal to every column that stays
        svd = np.linalg.svd(_stacked(lost, width), full_matrices=False)
        return self._updated(svd.U, sign=-1, condition=np.full(candidates, self.condition))

    def _updated(self, u: np.ndarray, sign: int, condition: np.ndarray) -> _Fits:
        """Return the fits whose span gains (`sign` 1) or loses (−1) the orthonormal columns of each of `u`."""
        u = u[:, : self.y.shape[-1]]  # (candidates, rows, width)
        effects = np.atleast_2d(self.y) @ u  # yᵀU
        residual = self.residual - sign * (effects @ u.mT).reshape(len(u), *self.y.shape)
        leverage = self.leverage + sign * np.square(u).sum(axis=2)
        return _Fits(residual, leverage, condition)


def _as_index(held_out: np.ndarray, rows: int) -> slice | np.ndarray:
    """Return `held_out`, as a slice if it is all rows in order, since indexing by a slice makes no copy."""
    if np.array_equal(held_out, np.arange(rows)):
        return slice(rows)
    return held_out


def _with_penalty(design: np.ndarray, alpha: float) -> np.ndarray:
    if not alpha:
        return design
    return np.vstack([design, np.sqrt(alpha) * np.eye(design.shape[1])])


def _stacked(blocks: np.ndarray, width: int) -> np.ndarray:
    """Reshape blocks that lie side by side, (rows, candidates × width), to (candidates, rows, width)."""
    return blocks.T.reshape(-1, width, len(blocks)).mT


def _squared_norms(blocks: np.ndarray, width: int) -> np.ndarray:
    """Return the squared Frobenius norm of each of some blocks that lie side by side."""
    return np.asarray(np.square(blocks).sum(axis=0).reshape(-1, width).sum(axis=1))
