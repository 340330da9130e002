"""The documented method in plain scikit-learn, SciPy and NumPy. Nothing here imports the product."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import stats
from sklearn import metrics
from sklearn import model_selection as ms
from sklearn.base import clone
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.svm import SVC

POOLED = "balanced_error", "auc_error"
METRICS = {
    "squared_error": metrics.mean_squared_error,
    "absolute_error": metrics.mean_absolute_error,
    "zero_one": metrics.zero_one_loss,
    "log_loss": metrics.log_loss,
    "brier": metrics.brier_score_loss,
    "balanced_error": lambda y, labels: 1 - metrics.balanced_accuracy_score(y, labels),
    "auc_error": lambda y, scores: 1 - metrics.roc_auc_score(y, scores),
}


def ridge(alpha):
    return Ridge(alpha)


def logistic(C):
    return LogisticRegression(C=C, solver="newton-cg", tol=1e-10)


def svm(kernel, C=1):
    return SVC(kernel=kernel, C=C)


def knn(neighbours):
    return KNeighborsRegressor(neighbours)


def knn_classifier(neighbours):
    return KNeighborsClassifier(neighbours)


def best_constant(loss):
    strategies = {"squared_error": "mean", "absolute_error": "median"}
    return DummyRegressor(strategy=strategies[loss]) if loss in strategies else DummyClassifier(strategy="prior")


def k_fold(sample, folds, stratified=False, seed=0):
    if sample.groups is None:
        kind = ms.StratifiedKFold if stratified else ms.KFold
    else:
        kind = ms.StratifiedGroupKFold if stratified else ms.GroupKFold
    return list(kind(folds, shuffle=True, random_state=seed).split(sample.X, sample.y, sample.groups))


def hold_out(sample, fraction):
    kind = ms.ShuffleSplit if sample.groups is None else ms.GroupShuffleSplit
    return list(kind(1, test_size=fraction, random_state=0).split(sample.X, groups=sample.groups))


def split_off_test_rows(sample, fraction):
    """The rows that select, and the split that fits on them and scores the test rows."""
    [(used, tested)] = hold_out(sample, fraction)
    return sample.take(np.sort(used)), [(np.sort(used), np.sort(tested))]


def fit_and_predict(model, X, y, new, loss):
    """What the loss needs of a model that is fitted on standardised columns."""
    mean, sd = X.mean(axis=0), X.std(axis=0)
    return output(clone(model).fit((X - mean) / sd, y), (new - mean) / sd, loss)


def output(model, X, loss):
    if loss in ("log_loss", "brier"):
        return model.predict_proba(X)
    if loss == "auc_error":
        return model.decision_function(X) if hasattr(model, "decision_function") else model.predict_proba(X)[:, 1]
    return model.predict(X)


@dataclass
class Scored:
    """Held-out predictions. Each array has one entry for each held-out row of each fold."""

    loss: str
    y: np.ndarray
    predicted: np.ndarray
    fold: np.ndarray
    unit: np.ndarray  # the row's group, or else the row

    @cached_property
    def losses(self):
        if self.loss == "zero_one":
            return (self.predicted != self.y).astype(float)
        if self.loss == "brier":
            classes = self.predicted.shape[1]
            return np.square(self.predicted - np.eye(classes)[self.y]).sum(axis=1) / (2 if classes == 2 else 1)
        if self.loss == "log_loss":
            return -np.log(self.predicted[np.arange(len(self.y)), self.y])
        return np.abs(self.predicted - self.y) ** {"absolute_error": 1, "squared_error": 2}[self.loss]

    @cached_property
    def fold_errors(self):
        folds = (self.fold == fold for fold in np.unique(self.fold))
        if self.loss in POOLED:
            return np.array([METRICS[self.loss](self.y[rows], self.predicted[rows]) for rows in folds])
        return np.array([self.losses[rows].mean() for rows in folds])

    @cached_property
    def error(self):
        return METRICS[self.loss](self.y, self.predicted) if self.loss in POOLED else self.fold_errors.mean()

    @cached_property
    def se(self):
        if self.loss in POOLED:
            return np.nanstd(self.weighted_errors(self.resamples()), ddof=1)
        return stats.sem(self.fold_errors) if self.fold.any() else self.jackknife_se(self.losses)

    def unit_losses(self, cap=np.inf):
        return pd.Series(np.minimum(self.losses, cap)).groupby(self.unit).mean().to_numpy()

    def unit_terms(self, cap=np.inf):
        """Each unit's summed loss over the mean unit's rows; and by how much the largest unit is larger."""
        losses = pd.Series(np.minimum(self.losses, cap)).groupby(self.unit)
        return losses.sum().to_numpy() / losses.size().mean(), losses.size().max() / losses.size().mean()

    @property
    def weights(self):
        return 1 / np.bincount(self.fold)[self.fold]

    def jackknife_se(self, values):
        """From leaving out each row or group in turn."""
        kept = [self.unit != unit for unit in np.unique(self.unit)]
        without = np.array([np.average(values[rows], weights=self.weights[rows]) for rows in kept])
        shifts = without - np.average(values, weights=self.weights)
        return np.sqrt((len(kept) - 1) / len(kept) * np.square(shifts).sum())

    def corrected_se(self, values):
        """For k folds; a single one is taken to be the test rows."""
        k = self.fold.max() + 1
        if k == 1:
            return self.jackknife_se(values)
        by_fold = stats.sem(pd.Series(values).groupby(self.fold).mean())
        return max(self.jackknife_se(values), by_fold) * np.sqrt(1 + k / (k - 1))

    @property
    def effective_units(self):
        shares = pd.Series(self.weights).groupby(self.unit).sum()
        return shares.sum() ** 2 / np.square(shares).sum()

    def interval(self, estimate, delta):
        """For squared error."""
        se, units, k = self.corrected_se(self.losses), self.effective_units, self.fold.max() + 1
        overlap = k / (k - 1) if k > 1 else 0
        variation = units * (se / self.error) ** 2 / (1 + overlap)
        shrunk = ((units - 1) * variation + 20 * 2) / (units + 19)
        student = (stats.t.isf(delta / 2, (units + 20) / 10) / stats.norm.isf(delta / 2)) ** 2
        factor = max(1 + overlap * min(1, max(0.5, 10 / np.sqrt(units))), student)
        freedom = 2 * units / max(factor * variation, shrunk)
        return tuple(estimate * freedom / stats.chi2.ppf([1 - delta / 2, delta / 2], freedom))

    def paired_p(self, other):
        t = abs(other.error - self.error) / self.corrected_se(other.losses - self.losses)
        return 2 * stats.t.sf(t, self.effective_units - 1)

    def resamples(self, count=10_000):
        """How often each entry is drawn when whole units are drawn with replacement."""
        units, places = np.unique(self.unit, return_inverse=True)
        chances = np.full(len(units), 1 / len(units))
        return np.random.RandomState(2024).multinomial(len(units), chances, count)[:, places].astype(float)

    def weighted_errors(self, weights):
        """The error under each row of weights; NaN where it is undefined. Pooled losses need two classes."""
        with np.errstate(invalid="ignore"):
            if self.loss not in POOLED:
                return weights @ (self.weights * self.losses) / (weights @ self.weights)
            no, yes = (self.predicted[self.y == label] for label in (0, 1))
            of_no, of_yes = (weights[:, self.y == label] for label in (0, 1))
            of_no, of_yes = (each / each.sum(axis=1, keepdims=True) for each in (of_no, of_yes))
        if self.loss == "balanced_error":
            return (of_no @ (no != 0) + of_yes @ (yes != 1)) / 2
        misordered = np.heaviside(no[:, None] - yes, 0.5)
        return (of_no @ misordered * of_yes).sum(axis=1)


def cross_validate(model, sample, splits, loss="squared_error", features=None):
    return cross_validate_choice(lambda _: (model, features), sample, splits, loss)


def cross_validate_choice(choose, sample, splits, loss="squared_error"):
    """`choose` gives a model and its features from a fold's training rows."""
    predicted = []
    for train, test in splits:
        model, features = choose(sample.take(train))
        X = sample.columns(features)
        predicted.append(fit_and_predict(model, X[train], sample.y[train], X[test], loss))
    rows = np.concatenate([test for _, test in splits])
    fold = np.concatenate([np.full(len(test), place) for place, (_, test) in enumerate(splits)])
    unit = rows if sample.groups is None else sample.groups[rows]
    return Scored(loss, sample.y[rows], np.concatenate(predicted), fold, unit)


def baseline(sample, splits, loss="squared_error"):
    return cross_validate(best_constant(loss), sample, splits, loss).error


def training_error(model, sample, loss="squared_error", features=None):
    X = sample.columns(features)
    return METRICS[loss](sample.y, fit_and_predict(model, X, sample.y, X, loss))


def first_best(scored):
    least = min(each.error for each in scored)
    return next(place for place, each in enumerate(scored) if each.error <= least * (1 + 1e-9))


@dataclass
class Step:
    features: list
    changed: str | None
    point: int  # the best model's place in the grid
    scored: Scored


def best_point(grid, sample, splits, features=None, changed=None, loss="squared_error"):
    scored = [cross_validate(model, sample, splits, loss, features) for model in grid]
    point = first_best(scored)
    return Step(features, changed, point, scored[point])


def best_step(steps):
    return steps[first_best([step.scored for step in steps])]


def greedy_path(grid, sample, splits, start, moves):
    """The steps that add to an empty `start`, or remove from a full one."""
    path, current = [], set(start)
    for _ in range(moves):
        options = [name for name in sample.names if (name in current) == bool(start)]
        path.append(best_step([best_point(grid, sample, splits, sorted(current ^ {name}), name) for name in options]))
        current = set(path[-1].features)
    return path


def deciles(values):
    edges = np.sort(values)[[tenth * (len(values) - 1) // 10 for tenth in range(1, 10)]]
    return np.digitize(values, edges, right=True)


def bits(sample):
    """Each column's mutual information with the target, highest first."""
    target = deciles(sample.y) if sample.y.dtype == float else sample.y
    shared = [metrics.mutual_info_score(deciles(column), target) / np.log(2) for column in sample.X.T]
    return dict(sorted(zip(sample.names, shared, strict=True), key=lambda pair: -round(pair[1], 12)))


def top_features(sample, k):
    return sorted(list(bits(sample))[:k])


def betting_limit(losses, cap, delta):
    """The least mean on a fine grid against which the gambler's wealth ever reaches 1/δ."""
    means = np.linspace(0, 1, 100_001)
    wealth, ruled_out = np.ones(len(means)), np.zeros(len(means), bool)
    total, squares = 0.5, 0.25
    for seen, x in enumerate(np.minimum(losses, cap) / cap, start=1):
        stake = min(1, np.sqrt(2 * np.log(1 / delta) / (len(losses) * squares / seen)))
        wealth *= 1 + stake * (means - x)
        ruled_out |= wealth >= 1 / delta
        wealth[ruled_out] = 1
        total += x
        squares += (x - total / (seen + 1)) ** 2
    return cap * means[ruled_out].min(initial=1)


def holm(p_values):
    adjusted, floor = {}, 0
    for rejected, place in enumerate(np.argsort(p_values)):
        floor = adjusted[place] = max(floor, min(1, (len(p_values) - rejected) * p_values[place]))
    return np.array([adjusted[place] for place in range(len(p_values))])
