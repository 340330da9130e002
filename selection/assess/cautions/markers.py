"""Find the column that may mark repeated subjects, without a fit.

A marker has many values that repeat, and the target differs between them with no smooth trend, as it would for an
amount. So does a category, such as a district. But a subject's rows are also about as many as another's, or agree in
other columns, such as age, or nearly agree in the target. Coarse columns that go together can be a marker jointly.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import stats

from selection.assess.screen import ranked_target
from selection.assess.study import Study
from selection.core.problem import Problem

_MOST_FEATURES = 30  # the most telling
_MOST_COARSE = 8
_MOST_CLASSES = 10  # the commonest
_COVARIATES = 3
_FEWEST_VALUES = 13  # fewer are categories, such as months
_FEWEST_EFFECTIVE = 8
_LEAST_ROWS_EACH, _LEAST_ROWS_JOINTLY = 1.5, 4
_BY_CHANCE = 0.001
_LEAST_ROUGH = 0.25  # of the variance between the values: the part that their neighbours do not explain
_EVEN = 0.7  # effective values, as a share of all
_CONSTANT = 0.8  # how far a subject's rows agree in a column (Cohen's κ), or in the target (its explained variance)
_LEAST_TRAITS = 2  # constant columns. One may be just a wider category, as a city is for a district
_TIED = 1.25  # times the best. Of such markers, the one with the most values mixes the fewest subjects
_LINKED = 0.05  # κ, from which a coarse column joins others


@dataclass(frozen=True, eq=False)
class Marker:
    """The rows' values in one column, or in several together."""

    names: tuple[str, ...]
    codes: np.ndarray  # of each row, from 0, in the order of the values
    is_ordered: bool

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.codes)

    @property
    def effective_values(self) -> float:
        """The number of equally frequent values that would repeat as often."""
        return float(len(self.codes) ** 2 / np.square(self.sizes).sum())

    def means(self, variables: np.ndarray) -> np.ndarray:
        """Return the means (variables, values) of an array (variables, rows)."""
        return np.asarray(np.array([np.bincount(self.codes, each) for each in variables]) / self.sizes)

    def variance_within(self, variables: np.ndarray) -> float:
        residuals = variables - self.means(variables)[:, self.codes]
        return float(np.square(residuals).sum() / (len(self.codes) - len(self.sizes)))

    def joined(self, other: "Marker") -> "Marker":
        return Marker(self.names + other.names, pd.factorize(self.codes * len(other.sizes) + other.codes)[0], False)

    def agreement_in(self, other: "Marker") -> float:
        """Return Cohen's κ: how often two rows with one value agree in the other column too, beyond chance."""
        both, own, others = (each.sizes @ (each.sizes - 1.0) for each in (self.joined(other), self, other))
        by_chance = others / (len(self.codes) * (len(self.codes) - 1))
        return float((both / own - by_chance) / (1 - by_chance)) if own else 0.0


def likeliest_marker(study: Study) -> tuple[Marker, list[str]] | None:
    """Return the likeliest marker, if any, and the names of the other columns that are constant within its values."""
    columns = _repeating_columns(study)
    if found := _likeliest(study, columns, columns):
        return found
    coarse = [column for column in columns if len(column.sizes) < _FEWEST_VALUES][:_MOST_COARSE]
    # Enough columns together always give small groups, in which further columns agree. So neither is a sign here.
    chains = (_chain(column, coarse) for column in coarse)
    return _likeliest(study, [chain for chain in chains if chain.sizes.mean() >= _LEAST_ROWS_JOINTLY], [])


def _likeliest(study: Study, markers: list[Marker], columns: list[Marker]) -> tuple[Marker, list[str]] | None:
    if not (markers := list(filter(_has_enough_values, markers))):
        return None
    target = _as_numbers(study.problem)
    covariates = stats.rankdata(np.nan_to_num(study.problem.table.values[:, study.screen[0][:_COVARIATES]]), axis=0)
    # How unsure a value's mean is: least for whole subjects, and more for both their parts and their mixtures.
    unsure = {each: _noise_if_rough(each, target, covariates.T) * len(each.sizes) for each in markers}
    markers = list(filter(unsure.get, markers))
    tied_up_to = _TIED * min(map(unsure.__getitem__, markers), default=0)
    for marker in sorted(markers, key=lambda each: (max(unsure[each], tied_up_to), -len(each.sizes))):
        others = (each for each in columns if each.names[0] not in marker.names)
        along = [each.names[0] for each in others if marker.agreement_in(each) > _CONSTANT]
        is_even = marker.effective_values >= _EVEN * len(marker.sizes)
        if (
            len(along) >= _LEAST_TRAITS
            or is_even
            or marker.variance_within(target) < (1 - _CONSTANT) * target.var(axis=1).sum()
        ):
            return marker, along
    return None


def _repeating_columns(study: Study) -> list[Marker]:
    """Return those whose values repeat, of the columns without a role, such as a dropped id, and of the features."""
    data, table = study.data, study.problem.table
    unused = data.dataset.unused.reindex(data.used.numbers)
    found = [(name, column.to_numpy(float), column.dtype == float) for name, column in unused.items()]
    for feature in sorted(study.screen[0][:_MOST_FEATURES]):
        found.append((data.dataset.features[feature], table.values[:, feature], feature not in table.levels))
    return [
        Marker((name,), np.unique(values, return_inverse=True)[1], is_ordered)
        for name, values, is_ordered in found
        if 1 < len(np.unique(values)) <= len(values) / _LEAST_ROWS_EACH
    ]


def _chain(marker: Marker, coarse: list[Marker]) -> Marker:
    """Return a coarse column joined with those that go with it, as the traits of the same few people do."""
    for column in coarse:
        if column.names[0] not in marker.names and marker.agreement_in(column) > _LINKED:
            marker = marker.joined(column)
    return marker


def _has_enough_values(marker: Marker) -> bool:
    are_many = len(marker.sizes) >= _FEWEST_VALUES and marker.effective_values >= _FEWEST_EFFECTIVE
    return are_many and marker.sizes.mean() >= _LEAST_ROWS_EACH


def _as_numbers(problem: Problem) -> np.ndarray:
    """Return the target as (variables, rows): its ranks, or its classes' indicators."""
    if not problem.class_count:
        return ranked_target(problem)[None]
    return np.asarray(problem.y == np.argsort(-np.bincount(problem.y))[:_MOST_CLASSES, None], dtype=float)


def _noise_if_rough(marker: Marker, target: np.ndarray, covariates: np.ndarray) -> float:
    """Return the target's variance within the marker's values; or 0 unless an F test finds them roughly different.

    The `covariates`' slopes within the values are taken out first, as a strong one, such as time, would hide the rest.
    """
    sizes, rows = marker.sizes, len(marker.codes)
    varying = covariates - marker.means(covariates)[:, marker.codes]
    target = target - np.linalg.lstsq(varying @ varying.T, varying @ target.T)[0].T @ covariates
    means = marker.means(target)
    between = (np.square(means - target.mean(axis=1, keepdims=True)) @ sizes).sum() / (len(sizes) - 1)
    within = marker.variance_within(target) + 1e-12 * target.var()
    rough, freedom = between, len(sizes) - 1.0
    if marker.is_ordered:  # second differences remove a smooth trend, and are worth about half as many free terms
        variances = np.convolve(1 / sizes, [1, 4, 1], "valid")
        rough, freedom = (np.square(np.diff(means, 2)).sum(axis=0) / variances).mean(), freedom / 2
    if rough - within <= _LEAST_ROUGH * (between - within) or not between > within:
        return 0
    return float(within) if stats.f.sf(rough / within, freedom, rows - len(sizes)) < _BY_CHANCE else 0
