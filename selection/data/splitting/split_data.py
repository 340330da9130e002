"""`SplitData`: a dataset with its splits, and the facts about both that a run's result records."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from selection.base.errors import counted, listing
from selection.base.hashing import digest
from selection.core.folds import Folds, Scheme, Splits
from selection.core.result import DataFacts, FoldFacts, Per, fitted_target
from selection.core.table import Subset
from selection.data.dataset import Dataset, Rows
from selection.data.splitting.repeats import Repeats, find_repeats
from selection.data.splitting.splits import groups_overlap

_FEW_REPEATS = 0.02  # of the rows: too few to move an estimate


@dataclass(frozen=True)
class SplitData:
    """A dataset and the division of its rows into test rows and folds."""

    dataset: Dataset
    splits: Splits
    pools_rows: bool  # the loss is computed on all folds' rows at once

    @cached_property
    def used(self) -> Rows:
        """The rows on which models are selected and the final model is fitted."""
        return self.dataset.rows.take(self.splits.used)

    @cached_property
    def with_validation(self) -> Rows:
        """The `used` rows, followed by those of the validation file, if there is one."""
        return self.used if self.dataset.valid is None else self.used.followed_by(self.dataset.valid)

    @cached_property
    def test_rows(self) -> Rows | None:
        return self.dataset.rows.take(self.splits.test_rows) if len(self.splits.test_rows) else self.dataset.test

    @property
    def test_hash(self) -> str:
        """A hash that identifies the test rows, so that runs which share them can be recognized."""
        dataset = self.dataset
        if "test_path" in dataset.hashes:
            return digest(dataset.hashes["test_path"])[:32]
        assert self.test_rows is not None
        return digest(dataset.hashes["path"], np.sort(self.test_rows.numbers).astype("<i8"))[:32]

    @cached_property
    def repeats(self) -> Repeats:
        return find_repeats(self.with_validation)

    @cached_property
    def repeats_across_folds(self) -> int:
        """The number of rows that copy another; 0 if few held-out rows have a copy among their training rows."""
        rows, splits, repeats = self.with_validation, self.splits, self.repeats
        if not repeats.are_copies:
            return 0
        all_folds = [splits.folds] if splits.outer is None else [splits.folds, splits.outer]
        if all(_share_seen(folds, repeats.kinds[: folds.rows]) < _FEW_REPEATS for folds in all_folds):
            return 0
        return len(rows) - int(repeats.kinds.max() + 1)

    @cached_property
    def test_rows_seen(self) -> int:
        """The number of test rows that are copies of a training or validation row."""
        if self.test_rows is None:
            return 0
        before = len(self.with_validation)
        repeats = find_repeats(self.with_validation.followed_by(self.test_rows))
        return int(np.isin(repeats.kinds[before:], repeats.kinds[:before]).sum()) if repeats.are_copies else 0

    @property
    def divides_a_time(self) -> bool:
        """Whether a time split needlessly has equal times on both sides, as those of formats 1 and 2 could."""
        rows, splits = self.dataset.rows, self.splits
        if rows.times is None or (rows.groups is not None and groups_overlap(rows)):
            return False
        used = rows.times[splits.used]
        sides = [(used, rows.times[splits.test_rows])]
        for folds in (splits.folds, splits.outer):
            if folds and folds.scheme == Scheme.ROLLING_ORIGIN:
                sides += [(used[train], used[test]) for train, test in folds]
        return any(np.isin(later, earlier).any() for earlier, later in sides)

    def names(self, subset: Subset) -> list[str]:
        return [self.dataset.features[feature] for feature in subset]

    def describe(self, task_was_guessed: bool, positive: Any) -> DataFacts:
        """Return the result's facts about the data. `positive` is the positive class, if any."""
        dataset, splits = self.dataset, self.splits
        parts = [self.used] if self.test_rows is None or "test_path" in dataset.hashes else [self.used, self.test_rows]
        missing = 0 if dataset.schema.sparse_indices else sum(int(part.X.isna().to_numpy().sum()) for part in parts)
        facts: DataFacts = {
            "rows": sum(map(len, parts)),
            "dropped_rows": sum(dataset.dropped.values()),
            "task": dataset.task,
            "features": dataset.features,
            "source": dataset.label,
            "target": dataset.target,
            "classes": np.unique(self.used.y).tolist() if dataset.classifies else None,
            "positive": positive,
            "transform": dataset.transform,
            "weight": dataset.weight,
            "selection_rows": len(splits.used),
            "group": dataset.group,
            "groups": None if self.used.groups is None else len(pd.unique(self.used.groups)),
            "categorical": [name for name in dataset.features if dataset.schema.kinds.get(name) == "category"],
            "missing_values": missing,
            "dropped": dataset.dropped,
            "left_out": dataset.left_out,
            "guessed": dataset.guessed,
            "hashes": dataset.hashes,
            "summary": "",
        }
        facts["summary"] = _summary(facts, task_was_guessed)
        return facts

    def describe_folds(self, folds: Folds, strategy: str) -> FoldFacts:
        """Return the result's facts about the folds. Runs with the same `hash` held out the same rows and data."""
        hashes = self.dataset.hashes
        files = [hashes["path"], hashes["valid_path"] if folds.score_only else 0]
        layout = self.with_validation.numbers[: folds.rows], folds.held_out, folds.starts, *folds.training.values()
        return {
            "strategy": strategy,
            "folds": len(folds),
            "stratified": folds.stratified,
            "validation_rows": folds.score_only,
            "per": self.mean_is_per(folds),
            "hash": digest(files, self.dataset.target, *(np.asarray(part, "<i8") for part in layout))[:32],
        }

    def mean_is_per(self, folds: Folds) -> Per:
        """Return what the mean error gives equal weight to: "group" if each fold is one group, else "row"."""
        groups = self.with_validation.groups
        if groups is None or len(folds) == 1 or (self.pools_rows and not folds.scored_apart):
            return "row"
        pairs = pd.DataFrame({"fold": folds.held_out_folds, "group": groups[folds.held_out]})
        return "group" if len(pairs.drop_duplicates()) == len(folds) else "row"


def _share_seen(folds: Folds, kinds: np.ndarray) -> float:
    """Return the share of held-out rows with an equal among their fold's training rows. Equal rows share `kinds`."""
    if folds.leaves_one_out:
        return float((np.bincount(kinds)[kinds[folds.held_out]] > 1).mean())
    return sum(int(np.isin(kinds[test], kinds[train]).sum()) for train, test in folds) / len(folds.held_out)


def _summary(facts: DataFacts, task_was_guessed: bool) -> str:
    size = f"{facts['source']}: {counted(facts['rows'], 'row')}"
    if facts["dropped"]:
        reasons = ", ".join(f"{count:,} for {reason}" for reason, count in facts["dropped"].items())
        size += f" (dropped {reasons})"
    categorical = len(facts["categorical"])
    numeric = len(facts["features"]) - categorical
    parts = [size, f"{numeric:,} numeric and {counted(categorical, 'categorical column')}"]
    if facts["missing_values"]:
        parts.append(counted(facts["missing_values"], "missing value"))
    if facts["left_out"]:
        parts.append(f"left out {listing(facts['left_out'], 5)}")
    guessed = ", chosen by auto" if task_was_guessed else ""
    parts.append(f"target {fitted_target(facts)} ({facts['task']}{guessed})")
    if facts["weight"]:
        parts.append(f"weighted by {facts['weight']}")
    return "; ".join(parts)
