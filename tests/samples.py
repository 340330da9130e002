"""Small seeded data sets, and runs on them that tests share."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import pandas as pd
from helpers import untracked


@dataclass(frozen=True, eq=False)
class Sample:
    X: np.ndarray
    y: np.ndarray
    groups: np.ndarray | None = None

    def __len__(self):
        return len(self.y)

    @property
    def names(self):
        return [f"x{place}" for place in range(self.X.shape[1])]

    def columns(self, names):
        return self.X if names is None else self.X[:, [self.names.index(name) for name in names]]

    def take(self, rows):
        return Sample(self.X[rows], self.y[rows], None if self.groups is None else self.groups[rows])

    def write(self, file="sample.csv"):
        """Save the rows, and give the overrides that read them."""
        frame = pd.DataFrame(self.X, columns=self.names).assign(y=self.y)
        if self.groups is None:
            frame.to_csv(file, index=False)
            return [f"data.path={file}", "data.target=y"]
        frame.assign(subject=self.groups).to_csv(file, index=False)
        return [f"data.path={file}", "data.target=y", "data.group=subject"]


@cache
def numbers(rows=62, weights=(0.6, 0, 1.5, 0.3), groups=None, seed=0):
    """A linear target with noise. Groups differ in size, and the rows of one are alike."""
    random = np.random.default_rng(seed)
    draws, members = random.normal(size=(rows, len(weights) + 1)), None
    if groups:
        members = random.permutation(np.append(np.arange(groups), random.integers(groups, size=rows - groups)))
        draws = 0.4 * draws + random.normal(size=(groups, len(weights) + 1))[members]
    X, noise = draws[:, :-1], draws[:, -1]
    return Sample(X.round(6), (5 + X @ weights + noise).round(6), members)


@cache
def classes(rows=90, shares=(0.6,), **options):
    """The same target, cut into classes at these quantiles."""
    sample = numbers(rows, **options)
    return replace(sample, y=np.digitize(sample.y, np.quantile(sample.y, shares)))


@cache
def run_on(sample, *settings):
    """An untracked run's result. It is shared, so leave it unchanged."""
    return untracked(*sample.write(), *" ".join(settings).split())


def grid(family, key, values):
    return f"families=[{family}] families.{family}.grid.{key}=[{','.join(map(str, values))}]"


def ridges(*alphas):
    return grid("ridge", "alpha", alphas)


def logistics(*Cs):
    return grid("logistic", "C", Cs)
