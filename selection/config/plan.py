"""Validated settings → a `Plan`: data, splits and a `SelectionCV`, all checked and nothing fitted."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from selection.base.errors import SelectionError, listing, notice
from selection.base.limits import LEVELS
from selection.config.families import build_family, implied_task, resolve_families
from selection.config.schema import CvSpec, FeaturesSpec, Settings
from selection.config.source import GROUPS
from selection.config.validate import validate
from selection.core.family import Family
from selection.core.folds import Strategy
from selection.core.losses import loss_named
from selection.data.dataset import Dataset, Rows
from selection.data.load import load
from selection.data.sheet import Sheet
from selection.data.spec import PATH_KEYS
from selection.data.splits import Splits, make_splits
from selection.search.estimator import Posed, SelectionCV
from selection.search.features import METHODS
from selection.search.selection import check_feasible

# The keys that each option reads.
_USES = {
    "holdout": ("fraction", "stratify"),
    "kfold": ("folds", "repeats", "stratify"),
    "group": ("folds",),
    "time": ("folds",),
    "forward": ("max_features", "keep"),
    "backward": ("max_features", "keep"),
    "mutual_info": ("max_features", "keep", "k"),
}


@dataclass(frozen=True)
class Plan:
    settings: Settings  # resolved: families, loss and paths are spelled out
    dataset: Dataset
    splits: Splits
    search: SelectionCV

    @cached_property
    def used(self) -> Rows:
        return self.dataset.rows.take(self.splits.used)

    @cached_property
    def with_validation(self) -> Rows:
        return self.used if self.dataset.valid is None else self.used.followed_by(self.dataset.valid)

    @property
    def sealed(self) -> Rows | None:
        return self.dataset.rows.take(self.splits.sealed) if len(self.splits.sealed) else self.dataset.test

    def pose(self) -> Posed:
        rows = self.with_validation
        return self.search._pose(rows.X, rows.y, rows.groups)


def make_plan(settings: Settings, allowed: Collection[str] | None = None, splits: Splits | None = None) -> Plan:
    """`allowed` and `splits` are for replaying a stored run."""
    settings = _without_unused_keys(settings)
    dataset = load(settings.data, settings.seed, implied_task(settings, allowed))
    if splits is None:
        cv, outer = (_strategy(settings.cv, "cv"), _strategy(settings.outer, "outer") if settings.outer.name else None)
        splits = make_splits(
            dataset, cv, outer, settings.test.fraction, settings.data.rows, settings.timed, settings.seed
        )
    # Of the rows that select: what the test rows hold must not decide which families compete.
    levels = (
        dataset.rows.X[name].iloc[splits.used].nunique() for name in dataset.features if name in dataset.schema.levels
    )
    columns = len(dataset.features) + sum(min(count, LEVELS) - 1 for count in levels if count > 2)
    specs = resolve_families(settings, dataset, len(splits.used), columns)
    paths = {key: str(Path(path).expanduser().absolute()) for key in PATH_KEYS if (path := getattr(settings.data, key))}
    data = settings.data.model_copy(update=paths | ({"source": None} if settings.data.path else {}))
    families = [build_family(name, spec, allowed) for name, spec in specs.items()]
    _check_task(families, dataset)
    loss = loss_named(settings.loss, dataset.classifies).name
    settings = settings.model_copy(update={"families": specs, "data": data, "loss": loss})
    validate(settings.model_dump(), allowed=allowed)  # again, now that the families are known
    search = SelectionCV(
        families,
        features=_method(settings.features, dataset),
        cv=splits.folds,
        loss=loss,
        rule=settings.rule,
        engine=settings.engine,
        n_jobs=-1 if settings.dask else settings.n_jobs,
        random_state=settings.seed,
    )
    plan = Plan(settings, dataset, splits, search)
    posed = plan.pose()
    check_feasible(posed.problem, posed.grids, posed.reach, posed.loss)
    _warn_of_folds(plan, posed)
    return plan


def _without_unused_keys(settings: Settings) -> Settings:
    changes: dict[str, Any] = {}
    for key in ("cv", "outer", "features"):
        section = getattr(settings, key)
        unused = [k for k, value in section if value is not None and k not in ("name", *_USES.get(section.name, ()))]
        for name in unused:
            notice(f"{key}.{name} is ignored, as {GROUPS[key]}={section.name or 'null'} does not use it.")
        changes[key] = section.model_copy(update=dict.fromkeys(unused))
    if settings.data.valid_path and settings.cv.name != "holdout":
        notice(f"data.valid_path is ignored, as cv={settings.cv.name} does not use it. cv=holdout does.")
        changes["data"] = settings.data.model_copy(update={"valid_path": None})
    return settings.model_copy(update=changes)


def _strategy(spec: CvSpec, key: str) -> Strategy:
    return Strategy(str(spec.name), spec.folds, spec.repeats, spec.fraction, spec.stratify, key)


def _method(spec: FeaturesSpec, dataset: Dataset) -> Any:
    if spec.name == "all":
        return None
    features = Sheet(f"{dataset.label}, among its features,", dataset.features, [], np.empty(0))
    keep = [dataset.features.index(features.find(name, "features.keep")) for name in spec.keep or ()]
    sizes = {"k": spec.k} if spec.name == "mutual_info" else {}
    return METHODS[spec.name](max_features=spec.max_features, keep=keep, **sizes)


def _check_task(families: list[Family], dataset: Dataset) -> None:
    if wrong := [family.name for family in families if is_classifier(family.estimator) != dataset.classifies]:
        if dataset.classifies:
            raise SelectionError(
                f"The target {dataset.target!r} holds classes, but {listing(wrong)} predicts numbers. "
                "Use classifiers, such as 'families=[logistic,svm]'."
            )
        raise SelectionError(
            f"The target {dataset.target!r} is continuous, but {listing(wrong)} is a classifier. "
            "Use regressors, such as 'families=[linear,lwr]', or data.task=classification if its numbers are labels."
        )


def _warn_of_folds(plan: Plan, posed: Posed) -> None:
    settings, problem = plan.settings, posed.problem
    strategies = {"cv": settings.cv.name, "cv@outer": settings.outer.name}
    for key, name in strategies.items():
        if settings.data.time and name not in (None, "time") and not (key == "cv" and plan.dataset.valid):
            notice(f"{key}={name} mixes past and future rows; {key}=time keeps the order of data.time.")
    if settings.timed:
        notice("Time-ordered rows are not independent: no guarantee applies, and intervals are likely too narrow.")
    if "time" in strategies.values() and not settings.data.time:
        notice("data.time is not set, so the rows are taken to be in time order already.")
    if posed.loss.name == "auc_error":
        if len(np.unique(problem.held_out_y)) < 2:
            raise SelectionError("The held-out rows hold one class, so auc_error is undefined. Use cv=kfold.")
        if problem.folds.leaves_one_out or (plan.splits.outer and plan.splits.outer.leaves_one_out):
            notice("Pooled AUC under leave-one-out is biased low, so auc_error is too high. cv=kfold avoids that.")
