"""Run a stored run again, and compare the two."""

import copy
import math
import os
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from selection.base.errors import SelectionError, listing, notice
from selection.config.validate import validate
from selection.data.files import file_hash
from selection.data.load import data_hashes
from selection.data.spec import PATH_KEYS
from selection.jobs.run import Job, Outcome, execute
from selection.report.tables import fold_table
from selection.tracking import names
from selection.tracking.split_file import load_splits
from selection.tracking.stored import StoredRun

# Relative tolerances.
ELSEWHERE = 1e-6
AUDIT = {"least_squares": 1e-8, "local": 1e-8, "refit": 1e-8, "logistic": 1e-5, "kernel": 1e-5}
_CONVERGED: dict[str, dict[str, Any]] = {
    "kernel": {"tol": 1e-6},
    "logistic": {"tol": 1e-10, "max_iter": 1000, "solver": "newton-cg"},
}
_COMPARED = ("best", "baseline", "candidates", "path", "ranking", "bootstrap", "nested", "test", "surrogates", "bounds")
_NOT_RESULTS = {"engine", "earlier_runs", "failure", "reason", "covers", "hash"}
_OF_THE_FINAL_FIT = {"training_error", "nested", "test", "surrogates", "test_set", "vc", "float64", "margin"}


@dataclass(frozen=True)
class Verdict:
    of: str
    matches: bool
    tolerance: float
    fold_errors: int
    difference: str | None
    changed: list[str]

    def text(self) -> str:
        how = f"within a relative {self.tolerance:g}" if self.tolerance else "bit for bit"
        changed = (
            f"Changed: {'; '.join(self.changed) or 'nothing that is recorded (data, library versions, code, machine)'}."
        )
        if self.matches:
            compared = f"its {self.fold_errors:,} fold errors, winner, subset and bounds"
            said = f"Run {self.of} is reproduced: {compared} match {how}."
            return f"{said}\n{changed}" if self.changed else said
        return f"Run {self.of} is not reproduced {how}.\nFirst difference: {self.difference}\n{changed}"


def replay(
    run: StoredRun,
    paths: dict[str, str],
    engine: str | None,
    n_jobs: int,
    tracking: dict[str, Any],
    allowed: Collection[str],
) -> tuple[Verdict, Outcome]:
    config, old = copy.deepcopy(run.config), run.result
    for key in PATH_KEYS:
        if config["data"][key]:
            config["data"][key] = _locate(run, key, paths.get(key))
        elif key in paths:
            raise SelectionError(f"Run {run.id} read no data.{key}, so there is no file to point to.")
    audit = engine not in (None, config["engine"])
    config |= {"engine": engine or config["engine"], "n_jobs": n_jobs, "dask": None, "dry_run": False}
    config["tracking"] |= tracking
    verdict, outcome = _attempt(run, config, allowed, audit, _NOT_RESULTS)
    if not verdict.matches and audit and engine == "refit" and _tighten(config, old):
        return _attempt(run, config, allowed, audit, _NOT_RESULTS | _OF_THE_FINAL_FIT)
    return verdict, outcome


def _attempt(
    run: StoredRun, config: dict[str, Any], allowed: Collection[str], audit: bool, ignored: set[str]
) -> tuple[Verdict, Outcome]:
    settings, old = validate(config, allowed=allowed), run.result
    if not settings.data.path and data_hashes(settings.data, settings.seed)["path"] != old["data"]["hashes"]["path"]:
        raise SelectionError(
            f"The embedded data {settings.data.source} have another hash than when run {run.id} was made."
        )
    name, splits = f"reproduce {run.run.info.run_name}", load_splits(run.artifact("splits.npz"))
    outcome = execute(Job(settings, name, tags={names.REPRODUCES_TAG: run.id}, allowed=allowed, splits=splits))
    assert outcome.findings
    new = outcome.result
    changed = list(_changes(old["environment"], new["environment"]))
    tolerance = ELSEWHERE if changed else 0.0
    if old["environment"]["git_commit"] != new["environment"]["git_commit"]:
        changed.append(f"git commit {old['environment']['git_commit']} → {new['environment']['git_commit']}")
    if audit:
        tolerance = max(tolerance, *(AUDIT[each["engine"]] for each in old["engines"] + new["engines"]))
        changed.append(f"engine={settings.engine}")
    ignored = ignored | ({"rows_needed"} if tolerance else set())  # a count near 10⁹ moves with the last digits
    comparer = _Comparer(tolerance, old["baseline"]["cv_error"], ignored)
    table = pd.read_parquet(run.artifact("tables/fold_errors.parquet"))
    difference = comparer.in_folds(table, fold_table(outcome.findings))
    difference = difference or next(comparer.within({key: old[key] for key in _COMPARED}, new, ""), None)
    if outcome.link and not outcome.unstored:
        with run.store.translating_errors("written"):
            run.store.log(new["run_id"], tags={"selection.matches": str(difference is None).lower()})
    return Verdict(run.id, difference is None, tolerance, len(table), difference, changed), outcome


def _locate(run: StoredRun, key: str, given: str | None) -> str:
    """The file with the stored hash: where it was, or as far from the store or the working folder as it was."""
    stored, store_file = run.config["data"][key], run.store.location.file
    moves = [(run.reading["store_folder"], store_file and store_file.parent), (run.reading["folder"], Path.cwd())]
    moved = [os.path.normpath(now / os.path.relpath(stored, then)) for then, now in moves if then and now]
    places = [given] if given else [*moved, stored]
    present = [place for place in places if given or Path(place).is_file()]
    if not present:
        raise SelectionError(f"Run {run.id} read {stored}, which is not there now. Point to it with data.{key}=…")
    for place in present:
        if file_hash(place, f"data.{key}") == run.result["data"]["hashes"][key]:
            return place
    raise SelectionError(
        f"The data have changed: {present[0]} has another hash than the file that run {run.id} read. "
        f"Point to the original with data.{key}=…"
    )


def _tighten(config: dict[str, Any], result: dict[str, Any]) -> bool:
    """Engines give the converged solution, which a loose refit can miss."""
    loose = []
    for each in result["engines"]:
        estimator, wanted = config["families"][each["family"]]["estimator"], _CONVERGED.get(each["engine"])
        if wanted and (
            estimator.get("tol", 1) > wanted["tol"]
            or ("solver" in wanted and estimator.get("solver", "lbfgs") == "lbfgs")
        ):
            estimator |= wanted
            loose.append(each["family"])
    if loose:
        notice(
            f"Refitting {listing(loose)} may have stopped short of the engine's solution, so the audit runs again "
            "with a tighter tol. That moves the shipped model "
            "slightly, so its training, nested and test errors, and the bounds on them, are not compared."
        )
    return bool(loose)


def _changes(old: dict[str, Any], new: dict[str, Any]) -> Iterator[str]:
    for library, version in old["versions"].items():
        if new["versions"].get(library) != version:
            yield f"{library} {version} → {new['versions'].get(library)}"
    if old["code"] != new["code"]:
        yield "selection's code"
    if old["machine"] != new["machine"]:
        yield "the machine"


@dataclass(frozen=True)
class _Comparer:
    tolerance: float
    baseline: float
    ignored: set[str]

    @property
    def floor(self) -> float:
        """Errors near 0 are rounding noise, which has no relative accuracy."""
        return self.tolerance * self.baseline * 1e-3

    def in_folds(self, old: pd.DataFrame, new: pd.DataFrame) -> str | None:
        shared, keys = min(len(old), len(new)), ["family", "params", "features", "fold"]
        before, after = old["error"].to_numpy()[:shared], new["error"].to_numpy()[:shared]
        other = np.logical_or.reduce([np.asarray(old[key][:shared]) != np.asarray(new[key][:shared]) for key in keys])
        differs = other | ~np.isclose(after, before, self.tolerance, self.floor, equal_nan=True)
        if not differs.any():
            return None if len(old) == len(new) else f"there were {len(old):,} fold errors, and now are {len(new):,}."
        at = int(differs.argmax())
        then, now = ("{} {} on {}, fold {}".format(*frame[keys].iloc[at]) for frame in (old, new))
        return (
            f"{then} was evaluated, and now {now} is."
            if other[at]
            else f"{then}: the error was {before[at]}, and now is {after[at]}."
        )

    def within(self, old: Any, new: Any, where: str) -> Iterator[str]:
        """Fields that a later version adds are not the stored run's, and are passed over."""
        if isinstance(old, dict) and isinstance(new, dict):
            for key in old:
                if key not in self.ignored or where.endswith("params"):
                    yield from self.within(old[key], new.get(key), f"{where}.{key}".lstrip("."))
        elif where == "bounds":
            by_name = [{bound["name"]: bound for bound in bounds} for bounds in (old, new)]
            yield from self.within(by_name[0], by_name[1], "bound")
        elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
            for place, (before, after) in enumerate(zip(old, new, strict=True)):
                yield from self.within(before, after, f"{where}[{place}]")
        elif old != new:
            numbers = isinstance(old, float) and isinstance(new, float)
            if not (numbers and math.isclose(old, new, rel_tol=self.tolerance, abs_tol=self.floor)):
                yield f"{where} was {old!r}, and now is {new!r}."
