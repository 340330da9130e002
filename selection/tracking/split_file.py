"""A run's splits as arrays of integers, with no pickle."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from selection.core.folds import Folds
from selection.data.splits import Splits

_FACTS = ("rows", "strategy", "repeats", "stratified", "score_only")


def save_splits(splits: Splits, file: Path) -> None:
    named = {"cv": splits.folds} | ({"outer": splits.outer} if splits.outer else {})
    named |= {f"inner{fold}": folds for fold, folds in enumerate(splits.inner)}
    arrays: dict[str, Any] = {"used": splits.used, "sealed": splits.sealed}
    facts = {}
    for name, folds in named.items():
        facts[name] = {key: getattr(folds, key) for key in _FACTS} | {"training": list(folds.training)}
        arrays |= {f"{name}.held_out": folds.held_out, f"{name}.starts": folds.starts}
        arrays |= {f"{name}.training{fold}": rows for fold, rows in folds.training.items()}
    np.savez_compressed(file, facts=np.array(json.dumps(facts)), **arrays)


def load_splits(file: Path) -> Splits:
    with np.load(file, allow_pickle=False) as arrays:
        named = {
            name: Folds(
                held_out=arrays[f"{name}.held_out"],
                starts=arrays[f"{name}.starts"],
                training={fold: arrays[f"{name}.training{fold}"] for fold in facts["training"]},
                **{key: facts[key] for key in _FACTS},
            )
            for name, facts in json.loads(str(arrays["facts"])).items()
        }
        return Splits(arrays["used"], arrays["sealed"], named.pop("cv"), named.pop("outer", None), list(named.values()))
