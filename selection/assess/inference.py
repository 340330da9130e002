"""Estimates from stored held-out predictions: no function here fits a model."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from selection.search.scoring import resampled_counts, unit_of_cells
from selection.search.selection import Candidate, Selection

_RESAMPLES = 1000
_MOST_UNITS = 2000  # more rows than this are resampled in random blocks, which are as independent as rows


@dataclass(frozen=True)
class Corrected:
    error: float
    low: float
    high: float


def unit_means(losses: np.ndarray, units: np.ndarray) -> np.ndarray:
    """One loss per row or group: the mean over its cells."""
    codes = pd.factorize(units)[0]
    return np.asarray(np.bincount(codes, losses) / np.bincount(codes))


def normal_interval(values: np.ndarray, delta: float) -> tuple[float, float, float]:
    """The half-width of a 1 − δ interval for the mean, its standard error, and the two-sided p for a mean of 0."""
    if len(values) < 2:
        return np.nan, np.nan, 1.0
    mean, se = values.mean(), values.std(ddof=1) / np.sqrt(len(values))
    p = 2 * special.ndtr(-abs(mean) / se) if se > 0 else float(mean == 0)
    return float(-special.ndtri(delta / 2) * se), float(se), float(p)


def holm(p_values: list[float]) -> np.ndarray:
    """P-values adjusted so that the chance of any false finding among them stays at the level used."""
    order = np.argsort(p_values, kind="stable")
    adjusted = np.empty(len(order))
    adjusted[order] = np.minimum(1, np.maximum.accumulate(np.array(p_values)[order] * np.arange(len(order), 0, -1)))
    return adjusted


def stability(chosen: np.ndarray) -> float | None:
    """Nogueira, Sechidis and Brown's index of (folds, features) choices: 1 if they agree, about 0 if random."""
    share = chosen.mean()
    if len(chosen) < 2 or share in (0, 1):
        return None
    return float(1 - chosen.var(axis=0, ddof=1).mean() / (share * (1 - share)))


class Resampled:
    """The candidates' errors on bootstrap samples of the held-out rows, and on the rows that each left out."""

    def __init__(self, selection: Selection, candidates: list[Candidate]) -> None:
        problem, loss = selection.problem, selection.scoring.loss
        random, y = np.random.default_rng(selection.scoring.seed), problem.held_out_y
        units = pd.factorize(unit_of_cells(problem, selection.scoring.groups))[0]
        if units.max() >= _MOST_UNITS:
            units = (random.permutation(units.max() + 1) % _MOST_UNITS)[units]
        drawn = resampled_counts(random, units.max() + 1, _RESAMPLES if loss.per_row else _RESAMPLES // 4)
        weights = np.vstack([drawn, drawn == 0])
        if loss.per_row:
            sums = np.array([np.bincount(units, loss.per_row(y, each.predictions)) for each in candidates])
            with np.errstate(invalid="ignore"):
                errors = weights @ sums.T / (weights @ np.bincount(units))[:, None]
        else:
            predictions = np.array([each.predictions for each in candidates])
            parts = np.array_split(weights, min(len(weights), 1 + len(weights) * len(y) // 4_000_000))
            errors = np.vstack([loss.weighted(y, predictions, part[:, units]) for part in parts])
        self.drawn, self.left_out = np.split(errors, 2)


def bias_corrected(selection: Selection, delta: float) -> Corrected | None:
    """Choose on the rows drawn, and score on the rest (Tsamardinos, Greasidou and Borboudakis 2018).

    None after an adaptive search, whose candidates were themselves picked with every held-out row.
    """
    if selection.reach.adaptive:
        return None
    candidates = [each for each in selection.contenders() if not each.failure]
    sample, scoring, errors = Resampled(selection, candidates), selection.scoring, []
    for drawn, left_out in zip(sample.drawn, sample.left_out, strict=True):
        chosen = scoring.first_best(drawn)
        if selection.rule == "one_se" and np.isfinite(candidates[chosen].se):
            chosen = scoring.first_best(drawn, allowance=candidates[chosen].se)
        if np.isfinite(drawn[chosen] + left_out[chosen]):
            errors.append(left_out[chosen])
    if len(errors) < len(sample.drawn) / 2:
        return None
    return Corrected(float(np.mean(errors)), *np.quantile(errors, [delta / 2, 1 - delta / 2]).tolist())


def tied_with_winner(selection: Selection, delta: float) -> list[int]:
    """The positions in `selection.candidates` that a paired test at level δ cannot tell from the winner."""
    winner, problem, loss = selection.winner, selection.problem, selection.scoring.loss
    rivals = {
        place: each for place, each in enumerate(selection.candidates) if not (each.failure or each.same_as(winner))
    }
    if not rivals:
        return []
    if loss.per_row:
        y, units = problem.held_out_y, unit_of_cells(problem, selection.scoring.groups)
        own = loss.per_row(y, winner.predictions)
        gaps = (unit_means(loss.per_row(y, each.predictions) - own, units) for each in rivals.values())
        p_values = [normal_interval(gap, delta)[2] for gap in gaps]
    else:
        drawn = Resampled(selection, [winner, *rivals.values()]).drawn
        spread = np.ma.masked_invalid(drawn[:, 1:] - drawn[:, :1]).std(axis=0).filled(np.inf)
        gap = np.array([each.error - winner.error for each in rivals.values()])
        p_values = (2 * special.ndtr(-np.abs(gap) / np.maximum(spread, 1e-300))).tolist()
    return [place for place, p in zip(rivals, holm(p_values), strict=True) if p > delta]
