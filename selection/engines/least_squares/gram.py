"""Search steps and ridge from each fold's Gram matrix.

A fold is summed up by G = XᵀX + αI and c = Xᵀy on its centred training rows, scaled to a unit
diagonal. For the base subset S, H = G_SS⁻¹ and β = H c_S.

Adding columns J: with A = H G_SJ, their coefficients are b = (G_JJ − G_JS A)⁻¹ (c_J − G_JS β), and the
base's become β − A b. Removing J gives β − H_·J H_JJ⁻¹ β_J. H is computed afresh at each step, so
rounding does not build up along a path.

The normal equations square the condition number, so a result counts only while the trace of the
inverse, which bounds it, is small.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from selection.base import limits
from selection.engines.base import Batch, Engine, HeldOut
from selection.engines.least_squares.factorise import MOST_CONDITION, Model, full_rank_form
from selection.engines.least_squares.leverage import by_width

_MOST_TRACE = 1e6


@dataclass(frozen=True)
class _Sums:
    """Some consecutive folds. A fold that lacks a column has zeros in its place."""

    folds: slice
    gram: np.ndarray  # (folds, columns, columns)
    moment: np.ndarray  # (folds, columns)
    level: np.ndarray  # (folds,) the mean of y
    tests: list[np.ndarray]  # (columns, held-out rows), centred


@dataclass(frozen=True)
class _Solutions:
    places: np.ndarray  # in the batch
    on_base: np.ndarray  # (folds, subsets, base columns)
    trace: np.ndarray  # (folds, subsets)
    added: np.ndarray | None = None  # (subsets, width) columns
    on_added: np.ndarray | None = None  # (folds, subsets, width)


class GramRoute:
    def __init__(self, engine: Engine, model: Model) -> None:
        self.engine, self.problem, self.model = engine, engine.problem, model
        table = self.problem.table
        self.owners = np.repeat(np.arange(table.features), table.widths)
        self.folds_at_once = limits.CACHE_BYTES // (8 * len(self.owners) ** 2)
        self._kept: _Sums | None = None

    def predict(self, batch: Batch, out: HeldOut) -> None:
        if not self.folds_at_once:
            return
        count = len(self.problem.folds)
        for first in range(0, count, self.folds_at_once):
            folds = slice(first, min(first + self.folds_at_once, count))
            if not out.pending[:, :, folds].any():
                continue
            if self._kept is None or self._kept.folds != folds:
                parts = [self._fold_sums(fold) for fold in range(folds.start, folds.stop)]
                gram, moment, level, tests = zip(*parts, strict=True)
                self._kept = _Sums(folds, np.array(gram), np.array(moment), np.array(level), list(tests))
            for point, alpha in enumerate(self.model.alphas):
                if batch.base is not None:
                    self._solve(self._kept, batch, alpha, point, out, 0)
                if alpha or batch.base is None:  # else the QR route is the better second try
                    for s in np.flatnonzero(out.pending[:, point, folds].any(axis=1)).tolist():
                        self._solve(self._kept, Batch([batch.subsets[s]]), alpha, point, out, s)

    def _solve(self, sums: _Sums, batch: Batch, alpha: float, point: int, out: HeldOut, offset: int) -> None:
        chosen = np.zeros(self.problem.table.features, bool)
        chosen[list(batch.subsets[0] if batch.base is None else batch.base)] = True
        base = np.flatnonzero(chosen[self.owners])
        squares = np.einsum("fii->fi", sums.gram) + alpha
        unit = np.where(squares > 0, squares, 1.0) ** -0.5  # (folds, columns)
        for found in _solutions(sums, alpha, unit, base, batch, self.owners):
            safe = found.trace < _MOST_TRACE
            if not alpha:
                safe &= found.trace * _scale_ratio(squares, base, found.added) < MOST_CONDITION**2
            self._write(sums, base, unit, found, safe, out.predictions[offset:, point], out.pending[offset:, point])

    def _write(
        self,
        sums: _Sums,
        base: np.ndarray,
        unit: np.ndarray,
        found: _Solutions,
        safe: np.ndarray,
        predictions: np.ndarray,
        pending: np.ndarray,
    ) -> None:
        folds = self.problem.folds
        done = safe & pending[found.places, sums.folds].T  # (folds, subsets)
        levels = np.broadcast_to(sums.level[:, None, None], (*safe.shape, 1))
        on_base = np.concatenate([found.on_base * unit[:, None, base], levels], axis=2)
        rows, whole = np.append(base, -1), done.all(axis=1) & (len(found.places) == len(predictions))
        if found.added is not None:
            on_added = found.on_added * unit[:, found.added]
        for f in np.flatnonzero(done.any(axis=1)).tolist():
            test, target = sums.tests[f], predictions[:, folds.cells(sums.folds.start + f)]
            predicted = np.matmul(on_base[f], test[rows], out=target if whole[f] else None)
            for k in range(found.added.shape[1]) if found.added is not None else ():
                term = test[found.added[:, k]]  # type: ignore[index]
                term *= on_added[f, :, k, None]
                predicted += term
            if not whole[f]:
                target[found.places[done[f]]] = predicted[done[f]]
        pending[found.places, sums.folds] &= ~done.T

    def _fold_sums(self, fold: int) -> tuple[np.ndarray, np.ndarray, float, np.ndarray]:
        """G, c, the mean of y, and the held-out rows with a last row of ones."""
        if self._totals and (downdated := self._downdated(fold)):
            return downdated
        encoded = self.engine.encoded(fold, keep=False)
        live, test = full_rank_form(encoded, self.model.penalised)
        within = np.arange(len(encoded.owners)) - np.searchsorted(encoded.owners, encoded.owners)
        places = (np.searchsorted(self.owners, encoded.owners) + within)[live]
        train, size, level = encoded.train[:, live], len(self.owners), encoded.y.mean()
        centre = train.mean(axis=0)
        train -= centre
        gram, moment, held_out = np.zeros((size, size)), np.zeros(size), np.zeros((size + 1, len(test)))
        gram[np.ix_(places, places)] = train.T @ train
        moment[places] = (encoded.y - level) @ train
        held_out[places], held_out[-1] = (test[:, live] - centre).T, 1
        return gram, moment, level, held_out

    @cached_property
    def _totals(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray] | None:
        """[X, y] shifted by its mean, that mean, and the sums and products over all rows."""
        table = self.problem.table
        if table.levels or table.has_missing.any() or self.problem.folds.training:
            return None
        shift = np.append(table.values.mean(axis=0), self.problem.y.mean())
        shifted = np.empty((table.rows, len(shift)))
        np.subtract(table.values, shift[:-1], out=shifted[:, :-1])
        shifted[:, -1] = self.problem.y - shift[-1]
        return shifted, shift, shifted.sum(axis=0), shifted.T @ shifted

    def _downdated(self, fold: int) -> tuple[np.ndarray, np.ndarray, float, np.ndarray] | None:
        """The training rows' own sums, as the totals less the held-out rows'; None if too much cancels."""
        assert self._totals
        shifted, shift, sums, products = self._totals
        test = shifted[self.problem.folds.test(fold)]
        rows = len(shifted) - len(test)
        mean = (sums - test.sum(axis=0)) / rows
        joint = products - test.T @ test - rows * np.outer(mean, mean)
        squares = joint.diagonal()
        if not (squares > np.maximum(0.05 * products.diagonal(), 1e-14 * rows * shift**2)).all():
            return None
        unit = np.sqrt(rows / squares[:-1]) if self.engine.grid.scale else np.ones(len(mean) - 1)
        test = np.subtract(test.T, mean[:, None], order="C")
        if self.engine.grid.scale:
            test[:-1] *= unit[:, None]
        test[-1] = 1
        return (joint[:-1, :-1] * np.outer(unit, unit), joint[-1, :-1] * unit, shift[-1] + mean[-1], test)


def _solutions(
    sums: _Sums, alpha: float, unit: np.ndarray, base: np.ndarray, batch: Batch, owners: np.ndarray
) -> Iterator[_Solutions]:
    rows = sums.gram[:, base] * unit[:, base, None] * unit[:, None, :]  # G_S·, (folds, base, columns)
    rows[:, np.arange(len(base)), base] = 1  # the penalty is part of the diagonal
    moment = sums.moment * unit
    try:
        inverse = np.linalg.inv(rows[:, :, base])
    except np.linalg.LinAlgError:
        return
    beta = (inverse @ moment[:, base, None]).mT  # (folds, 1, base)
    trace = np.abs(np.einsum("fii->fi", inverse)).sum(axis=1)[:, None]
    if batch.base is None:
        yield _Solutions(np.array([0]), beta, trace)
        return
    for places, columns in by_width(owners, batch.changed):
        shape = (len(unit), *columns.shape, len(base))  # folds, subsets, width, base
        if batch.adds:
            cross = rows[:, :, columns.ravel()].mT  # G_JS
            along, cross = (cross @ inverse).reshape(shape), cross.reshape(shape)
            own = sums.gram[:, columns[:, :, None], columns[:, None, :]]
            own *= unit[:, columns, None] * unit[:, columns[:, None, :]]
            np.einsum("fsii->fsi", own)[:] = 1
            schur = _inverses(own - _products(cross, along))
            pull = moment[:, columns] - np.einsum("fswb,fb->fsw", cross, beta[:, 0])
            on_added = np.einsum("fsvw,fsw->fsv", schur, pull)
            growth = np.einsum("fsvw,fsvw->fs", schur, np.eye(columns.shape[1]) + _products(along, along))
            on_base = beta - np.einsum("fsw,fswb->fsb", on_added, along)
            yield _Solutions(places, on_base, trace + np.abs(growth), columns, on_added)
        else:
            at = np.searchsorted(base, columns)
            own = _inverses(inverse[:, at[:, :, None], at[:, None, :]])
            removed = np.einsum("fsvw,fsw->fsv", own, beta[:, 0, at])
            on_base = beta - np.einsum("fsw,fswb->fsb", removed, inverse[:, at])
            on_base[:, np.arange(len(at))[:, None], at] = 0
            yield _Solutions(places, on_base, np.broadcast_to(trace, shape[:2]))


def _products(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return np.asarray(np.einsum("fsvb,fswb->fsvw", left, right))


def _inverses(blocks: np.ndarray) -> np.ndarray:
    """Inverses of symmetric blocks; huge, not an error, where one is singular."""
    if blocks.shape[-1] == 1:
        return 1 / np.maximum(blocks, 1e-30)
    values, vectors = np.linalg.eigh(np.nan_to_num(blocks))
    return np.asarray(vectors / np.maximum(values, 1e-30)[..., None, :] @ vectors.mT)


def _scale_ratio(squares: np.ndarray, base: np.ndarray, added: np.ndarray | None) -> np.ndarray:
    """How much worse than the unit-diagonal form the estimator's own columns are conditioned, squared."""
    live = np.where(squares > 0, squares, np.inf)
    total, least = squares[:, base].sum(axis=1)[:, None], live[:, base].min(axis=1, initial=np.inf)[:, None]
    if added is not None:
        total, least = total + squares[:, added].sum(axis=2), np.minimum(least, live[:, added].min(axis=2))
    return np.where(total > 0, total / least, np.inf)
