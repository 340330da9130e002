"""Save and load a run's splits as `splits.npz`, with no pickle, so that a replay meets the same folds.

Each set of folds has a name: `cv`, and for nested CV `outer`, `inner0`, `inner1` and so on. Its row indices are the
arrays `NAME.…`, and its other fields are JSON in the array `facts`. `used` holds the rows that select and fit.
"""

import json
from pathlib import Path
from typing import Any

import numpy as np

from selection.core.folds import Folds, Scheme, Splits

_TEST_ROWS = "sealed"  # the name that stored files have for them


def save_splits(splits: Splits, file: Path) -> None:
    named = {"cv": splits.folds} | ({"outer": splits.outer} if splits.outer else {})
    named |= {f"inner{fold}": folds for fold, folds in enumerate(splits.inner)}
    arrays: dict[str, Any] = {"used": splits.used, _TEST_ROWS: splits.test_rows}
    facts = {}
    for name, folds in named.items():
        facts[name] = {
            "rows": folds.rows,
            "strategy": folds.scheme,
            "repeats": folds.repeats,
            "stratified": folds.stratified,
            "score_only": folds.score_only,
            "scored_apart": folds.scored_apart,
            "window": folds.window,
            "training": list(folds.training),
        }
        arrays |= {f"{name}.held_out": folds.held_out, f"{name}.starts": folds.starts}
        arrays |= {f"{name}.training{fold}": rows for fold, rows in folds.training.items()}
    np.savez_compressed(file, facts=np.array(json.dumps(facts)), **arrays)


def load_splits(file: Path) -> Splits:
    with np.load(file, allow_pickle=False) as arrays:
        named = {
            name: Folds(
                rows=facts["rows"],
                held_out=arrays[f"{name}.held_out"],
                starts=arrays[f"{name}.starts"],
                training={fold: arrays[f"{name}.training{fold}"] for fold in facts["training"]},
                scheme=Scheme(facts["strategy"]),
                repeats=facts["repeats"],
                stratified=facts["stratified"],
                score_only=facts["score_only"],
                scored_apart=facts.get("scored_apart", False),
                window=facts.get("window"),
            )
            for name, facts in json.loads(str(arrays["facts"])).items()
        }
        return Splits(
            arrays["used"], arrays[_TEST_ROWS], named.pop("cv"), named.pop("outer", None), list(named.values())
        )
