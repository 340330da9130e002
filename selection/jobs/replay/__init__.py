"""Run a stored run again on its own config and splits, and compare the numbers, as `selection reproduce` does.

They must match bit for bit, unless the code or the machine has changed. An audit is a replay with another `engine`
setting. A difference does not count if a method that has been corrected since explains it (`compat.corrections`).
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from typing import Any

from selection import engines
from selection.base.errors import listing, notice
from selection.compat.corrections import DIVIDED_TIMES, Correction, corrections_since
from selection.compat.replays import lists_winner_first
from selection.compat.stored_runs import upgraded_config
from selection.config.plan import StoredInputs
from selection.config.validate import validate
from selection.core.result import Environment, Result
from selection.engines import refit
from selection.jobs.data_files import data_files, stored_inputs
from selection.jobs.evaluate import Request, evaluate
from selection.jobs.provenance import USER_CODE
from selection.jobs.replay.differences import Comparer
from selection.jobs.run import Job, Outcome, execute
from selection.jobs.run.tables import fold_table
from selection.report.text import SHORT_ID
from selection.tracking import names, pages
from selection.tracking.opening import open_store
from selection.tracking.stored import StoredRun

_TOLERANCE_ELSEWHERE = 1e-6  # relative: on another machine, or with other code


@dataclass(frozen=True)
class Verdict:
    """Whether a replay matched its stored run. The fields are printed as JSON."""

    of: str  # the stored run's id
    matches: bool
    tolerance: float  # relative
    fold_errors: int  # how many were compared
    difference: str | None  # the first, in words
    changed: list[str]  # such as libraries, code or the machine
    corrections: list[str]  # of our methods since the run was stored, that bear on it

    @property
    def how(self) -> str:
        return f"within a relative {self.tolerance:g}" if self.tolerance else "bit for bit"

    def text(self) -> str:
        how, causes = self.how, [each for each in self.corrections if each != DIVIDED_TIMES]
        if not self.matches:
            lines = [f"Run {self.of} is not reproduced {how}.", f"First difference: {self.difference}"]
            lines += [f"Corrected since, which can cause this: {each}." for each in causes]
        else:
            compared = "winner and subset" if causes else "winner, subset and bounds"
            compared = f"{self.fold_errors:,} fold errors, {compared}" if self.fold_errors else "test error and bounds"
            lines = [f"Run {self.of} is reproduced: its {compared} match {how}."]
            lines += [f"Corrected since, so use the new run's: {each}." for each in causes]
        if DIVIDED_TIMES in self.corrections:
            lines.append(f"Corrected since, so publish neither run, and start a new one: {DIVIDED_TIMES}.")
        if self.changed or not self.matches:
            nothing = "nothing that is recorded (data, library versions, code, machine)"
            lines.append(f"Changed: {'; '.join(self.changed) or nothing}.")
        return "\n".join(lines)


def replay(
    run: StoredRun,
    paths: dict[str, str],
    engine: str | None,
    n_jobs: int,
    tracking: dict[str, Any],
    allowed: Collection[str],
) -> tuple[Verdict, Outcome]:
    """Replay `run`. `paths` name data files that have moved, and `allowed` the modules that its config may use."""
    if run.result["evaluates"]:
        return _evaluate_again(run, paths, allowed)
    config, old = upgraded_config(run.config, run.result["format"]), run.result
    config["data"] |= data_files(run, paths)
    audit = engine not in (None, config["engine"])
    config |= {"engine": engine or config["engine"], "n_jobs": n_jobs, "dask": None, "dry_run": False}
    config["tracking"] |= tracking
    stored = stored_inputs(run, allowed)
    if audit:
        stored = replace(stored, refitted=None)
    verdict, outcome = _attempt(run, config, stored, audit, same_final_fit=True)
    if not verdict.matches and audit and engine == refit.NAME and _tighten_solvers(config, old):
        return _attempt(run, config, stored, audit, same_final_fit=False)
    return verdict, outcome


def _evaluate_again(run: StoredRun, paths: dict[str, str], allowed: Collection[str]) -> tuple[Verdict, Outcome]:
    """Replay an evaluation: score its copy of the model on its file. That shows nothing new, and is not stored."""
    request = Request(**run.reading["request"] | {"file": data_files(run, paths)["path"]})
    old, new = run.result, evaluate(run, request, allowed, {})[1]
    changed = list(_changes(old["environment"], new["environment"]))
    comparer = Comparer(_TOLERANCE_ELSEWHERE if changed else 0.0, old["baseline"]["cv_error"], same_final_fit=True)
    difference = next(iter(comparer.in_results(old, new).values()), None)
    return Verdict(run.id, difference is None, comparer.tolerance, 0, difference, changed, []), Outcome(new)


def _attempt(
    run: StoredRun, config: dict[str, Any], stored: StoredInputs, audit: bool, same_final_fit: bool
) -> tuple[Verdict, Outcome]:
    """Run the config once, and compare. Without `same_final_fit`, what depends on the final model is left out."""
    settings = validate(config, allowed=stored.allowed)
    name = f"reproduce {run.name}"
    outcome = execute(Job(settings, name, tags={names.REPRODUCES_TAG: run.id}, replays=stored))
    old, new = run.result_as_stored, outcome.result
    assert outcome.study and "best" in new
    changed = list(_changes(old["environment"], new["environment"]))
    tolerance = _TOLERANCE_ELSEWHERE if changed else 0.0
    if old["environment"]["git_commit"] != new["environment"]["git_commit"]:
        changed.append(f"git commit {old['environment']['git_commit']} → {new['environment']['git_commit']}")
    if audit:
        tolerance = max(
            tolerance, *(engines.audit_tolerance(each["engine"]) for each in old["engines"] + new["engines"])
        )
        changed.append(f"engine={settings.engine}")
    comparer = Comparer(tolerance, old["baseline"]["cv_error"], same_final_fit)
    table = run.table("fold_errors")
    # In the stored order, even if another candidate wins now.
    first = tuple(table.loc[0, ["family", "params", "features"]]) if lists_winner_first(old) else None
    in_folds = comparer.in_folds(table, fold_table(outcome.study, first))
    corrections = corrections_since(old["format"], outcome.study)
    difference, causes = _account_for(in_folds, comparer.in_results(old, new), corrections)
    if outcome.study.data.divides_a_time:
        causes.append(DIVIDED_TIMES)
    verdict = Verdict(run.id, difference is None, tolerance, len(table), difference, changed, causes)
    if outcome.link and not outcome.unstored:
        _record_verdict(verdict, str(new["run_id"]), settings.tracking.uri)
    return verdict, outcome


def _account_for(
    in_folds: str | None, in_result: dict[str, str], corrections: list[Correction]
) -> tuple[str | None, list[str]]:
    """Return the first difference that no correction excuses, if any, and the corrections that may be the cause."""
    unexplained = [text for field, text in in_result.items() if not any(each.explains(field) for each in corrections)]
    if in_folds or unexplained:
        return in_folds or unexplained[0], [each.text for each in corrections if each.changes_search]
    # Of the corrections that could explain a field, the first is the most specific.
    causes = {next(each.text for each in corrections if each.explains(field)) for field in in_result}
    return None, [each.text for each in corrections if each.text in causes]


def _record_verdict(verdict: Verdict, run_id: str, uri: str | None) -> None:
    store = open_store(uri)
    with store.translating_errors("written"):
        description = store.client.get_run(run_id).data.tags[names.DESCRIPTION_TAG]
        headline = f"{'matches' if verdict.matches else 'DOES NOT MATCH'} run {verdict.of[:SHORT_ID]} {verdict.how}"
        description = pages.replayed(description, headline, verdict.text().splitlines())
        store.log(run_id, tags={names.MATCHES_TAG: str(verdict.matches).lower(), names.DESCRIPTION_TAG: description})


def _tighten_solvers(config: dict[str, Any], result: Result) -> bool:
    """Make `config`'s solvers converge as fully as the engines did, in place. Return whether any had to change."""
    loose = []
    for used in result["engines"][: len(config["families"])]:  # a blend's comes after them
        estimator = config["families"][used["family"]]["estimator"]
        engine = engines.ENGINES.get(used["engine"])
        while engine and str(estimator.get("_target_")).endswith("Pipeline") and "steps" in estimator:
            estimator = estimator["steps"][-1][1]
        if engine and (tighter := engine.converged_options(estimator)):
            estimator |= tighter
            loose.append(used["family"])
    if loose:
        notice(
            f"Refitting {listing(loose)} may have stopped short of the engine's solution, so the audit runs again "
            "with a tighter tol. That moves the final model "
            "slightly, so its training, nested and test errors, and the bounds on them, are not compared."
        )
    return bool(loose)


def _changes(old: Environment, new: Environment) -> Iterator[str]:
    for library, version in old["versions"].items():
        if (now := new["versions"].get(library)) != version:
            yield f"the code of {library}" if version.startswith(USER_CODE) else f"{library} {version} → {now}"
    if old["code"] != new["code"]:
        yield "selection's code"
    if old["machine"] != new["machine"]:
        yield "the machine"
