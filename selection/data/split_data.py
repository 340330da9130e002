"""A dataset together with its splits, and how a result describes them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from selection.base.errors import counted, listing
from selection.base.hashing import digest
from selection.core.folds import Folds, Splits
from selection.core.result import DataFacts, FoldFacts
from selection.core.table import Subset
from selection.data.dataset import Dataset, Rows


@dataclass(frozen=True)
class SplitData:
    dataset: Dataset
    splits: Splits

    @cached_property
    def used(self) -> Rows:
        """The rows that select and fit."""
        return self.dataset.rows.take(self.splits.used)

    @cached_property
    def with_validation(self) -> Rows:
        return self.used if self.dataset.valid is None else self.used.followed_by(self.dataset.valid)

    @cached_property
    def sealed(self) -> Rows | None:
        return self.dataset.rows.take(self.splits.sealed) if len(self.splits.sealed) else self.dataset.test

    @property
    def sealed_hash(self) -> str:
        """The same for the same test rows."""
        dataset = self.dataset
        if dataset.test is not None:
            return digest(dataset.hashes["test_path"])[:32]
        return digest(dataset.hashes["path"], np.sort(dataset.rows.numbers[self.splits.sealed]).astype("<i8"))[:32]

    def names(self, subset: Subset) -> list[str]:
        return [self.dataset.features[feature] for feature in subset]

    def describe(self, task_was_guessed: bool) -> DataFacts:
        dataset, splits = self.dataset, self.splits
        facts: DataFacts = {
            "rows": len(splits.used) + len(splits.sealed),
            "dropped_rows": sum(dataset.dropped.values()),
            "task": dataset.task,
            "features": dataset.features,
            "source": dataset.label,
            "target": dataset.target,
            "classes": np.unique(self.used.y).tolist() if dataset.classifies else None,
            "selection_rows": len(splits.used),
            "categorical": [name for name in dataset.features if dataset.schema.kinds.get(name) == "category"],
            "missing_values": 0 if dataset.schema.sparse_indices else int(self.used.X.isna().to_numpy().sum()),
            "dropped": dataset.dropped,
            "left_out": dataset.left_out,
            "guessed": dataset.guessed,
            "hashes": dataset.hashes,
            "summary": "",
        }
        facts["summary"] = _summary(facts, task_was_guessed)
        return facts

    def describe_folds(self, folds: Folds, strategy: str) -> FoldFacts:
        """Runs with the same `hash` held out the same rows of the same data."""
        hashes = self.dataset.hashes
        files = [hashes["path"], hashes["valid_path"] if folds.score_only else 0]
        layout = self.with_validation.numbers[: folds.rows], folds.held_out, folds.starts, *folds.training.values()
        return {
            "strategy": strategy,
            "folds": len(folds),
            "stratified": folds.stratified,
            "validation_rows": folds.score_only,
            "hash": digest(files, self.dataset.target, *(np.asarray(part, "<i8") for part in layout))[:32],
        }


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
    parts.append(f"target {facts['target']} ({facts['task']}{guessed})")
    return "; ".join(parts)
