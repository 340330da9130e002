"""The filter that ranks features by their univariate F statistic."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import stats
from sklearn.feature_selection import f_classif, f_regression

from selection.base.section import Count, Texts, config_key
from selection.core.table import FeatureTable, densified
from selection.search.methods.filter import Filter, Sizes

_PERFECT = 1e15  # stands in for an infinite F
_BLOCK_ENTRIES = 4_000_000  # rows × columns made dense at once


@dataclass
class FTest(Filter):
    """Take the features with the highest F statistic, ranked inside each fold.

    It sees only a linear trend, or a difference in the classes' means, but needs far fewer rows than `MutualInfo`.
    The scores are scikit-learn's `f_regression` or `f_classif`, with missing values filled by the mean. A categorical
    feature gets the F at which a numeric one would have its p-value.

    Parameters
    ----------
    k : int or list of int, optional
        The subset sizes that compete, those in `keep` included. The default is 1, 2, 3, 5, 10, 20, 50, … and all.
    max_features : int, optional
        The largest size. A larger `k` counts as this one.
    keep : list of str or int, optional
        Names or positions of the features that are in every subset.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import LinearRegression
    >>> from selection import Family, FTest, SelectionCV
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> SelectionCV([Family(LinearRegression())], features=FTest(k=3)).fit(X, y).best_features_
    ['bmi', 'bp', 's5']
    """

    name = "f_test"
    score_name = "f"

    k: int | Sequence[int] | None = config_key(Sizes)
    max_features: int | None = config_key(Count)
    keep: Sequence[str | int] | None = config_key(Texts)

    def in_words(self) -> str:
        return self._with_sizes("the F statistic of each by itself")

    def scores(self, table: FeatureTable, y: np.ndarray, regression: bool) -> np.ndarray:
        values = table.values.tocsc() if table.is_sparse else table.values
        step = max(1, _BLOCK_ENTRIES // table.rows)
        blocks = (densified(values[:, first : first + step]) for first in range(0, table.features, step))
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.simplefilter("ignore")  # of constant columns, which score 0
            scores = np.concatenate([_of_numbers(block, y, regression) for block in blocks])
            for feature in table.levels:
                scores[feature] = _of_category(values[:, feature], y, regression)
        # Only rounding in a perfect fit makes it negative.
        return np.minimum(np.abs(np.nan_to_num(scores, nan=0.0)), _PERFECT)


def _of_numbers(block: np.ndarray, y: np.ndarray, regression: bool) -> np.ndarray:
    """Return the F of each numeric column, and 0 for a constant one."""
    centred = np.nan_to_num(block - np.nanmean(block, axis=0))  # or scikit-learn's sums of squares cancel
    scores = (f_regression if regression else f_classif)(centred, y)[0]
    return np.where(np.nanmax(block, axis=0) > np.nanmin(block, axis=0), scores, 0.0)


def _of_category(codes: np.ndarray, y: np.ndarray, regression: bool) -> float:
    """Return the F at which a numeric feature has this category's p-value, by ANOVA or a chi-squared test."""
    levels = len(np.unique(codes))
    classes = 2 if regression else len(np.unique(y))  # a slope has the degrees of freedom of two classes
    if min(levels, classes) < 2:
        return 0.0
    if regression:
        (f,), (p,) = f_classif((y - y.mean())[:, None], codes)
        chi_squared = f * (levels - 1)
    else:
        test = stats.chi2_contingency(stats.contingency.crosstab(codes, y).count, correction=False)
        chi_squared, p = test.statistic, test.pvalue
    between, within = classes - 1, len(y) - classes  # a numeric feature's degrees of freedom
    unexplained = stats.beta.ppf(p, within / 2, between / 2)  # exact far into the tail, where `f.isf` is not
    if p > 0 and unexplained > 0:
        return float((1 - unexplained) / unexplained * within / between)
    if regression:  # past the least p-value that a float holds, the levels' count hardly matters
        return float(chi_squared)
    share = chi_squared / (len(y) * (min(levels, classes) - 1))  # Cramér's V², as the share of variance explained
    return float(share / (1 - share) * within / between) if share < 1 else _PERFECT
